import puppeteer from "puppeteer-core";

/** Headless Chromium, driven over a pipe. */
export function launch() {
  const asRoot = process.getuid?.() === 0 ? ["--no-sandbox"] : [];
  return puppeteer.launch({
    executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium",
    pipe: true,
    defaultViewport: { width: 1280, height: 800 },
    args: ["--disable-gpu", "--disable-quic", "--disable-component-update", ...asRoot],
  });
}
