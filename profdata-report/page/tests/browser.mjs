import puppeteer from "puppeteer-core";

/** Headless Chromium or, with `PAGE_BROWSER=firefox`, Firefox. */
export function launch() {
  const defaultViewport = { width: 1280, height: 800 };
  if (process.env.PAGE_BROWSER === "firefox") {
    const executablePath = process.env.FIREFOX ?? "/usr/bin/firefox-esr";
    return puppeteer.launch({ browser: "firefox", executablePath, defaultViewport });
  }
  const asRoot = process.getuid?.() === 0 ? ["--no-sandbox"] : [];
  return puppeteer.launch({
    executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium",
    pipe: true,
    defaultViewport,
    args: ["--disable-gpu", "--disable-quic", "--disable-component-update", ...asRoot],
  });
}
