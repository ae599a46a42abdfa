// What the browser tests share. Needs `cargo build` first.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { launch } from "./browser.mjs";

export const project = fileURLToPath(new URL("../../..", import.meta.url));
export const binary = process.env.PROFDATA_BINARY ?? join(project, "target/debug/profdata");
export const golden = (name) => join(project, `testdata/golden/v1/${name}.bin`);
export const folder = mkdtempSync(join(tmpdir(), "profdata-page-"));
export const browser = await launch();
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

export const profdata = (...args) =>
  execFileSync(binary, args, { cwd: folder, encoding: "utf8", maxBuffer: 1 << 28 });
export const shown = (...args) => JSON.parse(profdata("show", "--json", ...args)).profiles[0];
export const write = (name, text) => (writeFileSync(join(folder, name), text), name);
export const grouped = (number) => number.toLocaleString("en");

export const stacks = () =>
  write("stacks", "main;parse;scan 3000\nmain;eval;eval;scan 1500\nmain;eval 500\nidle 5000\n");

/** Opens the report that a command writes. Any console error or request fails the test. */
export async function open(t, args, hash = "", status = 0) {
  const written = spawnSync(binary, [...args, "--html", "report.html"], {
    cwd: folder,
    maxBuffer: 1 << 28,
  });
  assert.equal(written.status, status, String(written.stderr));
  const [tab, url, faults] = [
    await browser.newPage(),
    pathToFileURL(join(folder, "report.html")).href,
    [],
  ];
  tab.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  tab.on("pageerror", (error) => faults.push(error.message));
  tab.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
  t.after(async () => {
    await tab.close();
    assert.deepEqual(faults, []);
  });
  await tab.goto(url + hash);
  const texts = (selector) =>
    tab.$$eval(selector, (found) => found.map((each) => each.textContent));
  const rows = (table = ".table") =>
    tab.$$eval(`${table} tr:has(td)`, (found) =>
      found.map((row) =>
        [...row.querySelectorAll(".name, .value")].map((cell) =>
          [...cell.childNodes]
            .filter((part) => part.className !== "place")
            .map((part) => part.textContent)
            .join(""),
        ),
      ),
    );
  const click = async (selector, text) => {
    const index = (await texts(selector)).indexOf(text);
    assert.notEqual(index, -1, `there is no ${selector} that says ${text}`);
    await (await tab.$$(selector))[index].click();
  };
  const back = () =>
    tab.evaluate(
      () =>
        new Promise(
          (done) => (addEventListener("popstate", () => done(), { once: true }), history.back()),
        ),
    );
  const isInView = (selector) =>
    tab.$eval(selector, (found) => {
      const { left, top, height } = found.getBoundingClientRect();
      return found.contains(document.elementFromPoint(left + 2, top + height / 2));
    });
  return { tab, texts, rows, click, back, isInView, faults };
}
