// What holds for every view: it is accessible, and it works in a notebook.

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import axe from "axe-core";
import { browser, folder, golden, open, profdata, stacks, write } from "./support.mjs";

/** Runs in the page: visits each view, and what its first row opens, in both themes. */
async function seriousFaults() {
  const ids = (selector) => [...document.querySelectorAll(selector)].map((each) => each.id);
  const press = (id) => document.getElementById(id).click();
  const faults = [];
  const check = async () => {
    for (const options of [{}, { runOnly: ["color-contrast", "link-in-text-block"] }]) {
      const { violations } = await window.axe.run({ ...options, resultTypes: ["violations"] });
      for (const { id, impact, nodes } of violations)
        if (["serious", "critical"].includes(impact))
          faults.push(`${location.hash}: ${id}: ${nodes[0].html}`);
      press("theme");
    }
  };
  /** Presses each of some buttons, if there are any, and goes on from there. */
  const each = async (selector, next) => {
    const found = ids(selector);
    if (!found.length) await next();
    for (const id of found) await (press(id), next());
  };
  const checkView = async () => {
    await check();
    for (const row of ids("main td button").slice(0, 1)) await (press(row), check());
  };
  await each("nav button", () =>
    each(".toolbar:not([hidden]) [id^=mode-]", () =>
      each(".toolbar:not([hidden]) [id^=view-]", checkView),
    ),
  );
  return faults;
}

const goldens = readdirSync(dirname(golden("none"))).map((file) => basename(file, ".bin"));
const pages = {
  ...Object.fromEntries(goldens.map((name) => [name, () => ["render", golden(name)]])),
  "a diff": () => ["diff", stacks(), write("head", "main;parse;scan 6000\nmain;jit 500\n")],
};
for (const [name, args] of Object.entries(pages)) {
  test(`axe finds nothing serious in ${name}`, async (t) => {
    const { tab } = await open(t, args());
    await tab.evaluate(axe.source);
    assert.deepEqual(await tab.evaluate(seriousFaults), []);
  });
}

test("the page works in a notebook's sandboxed frame", async (t) => {
  profdata("render", stacks(), "--html", "inner.html");
  const inner = readFileSync(join(folder, "inner.html"), "utf8");
  const srcdoc = inner.replaceAll("&", "&amp;").replaceAll('"', "&quot;");
  const iframe = `<iframe sandbox="allow-scripts" width="900" height="600" srcdoc="${srcdoc}">`;
  write("notebook.html", `<!doctype html><meta charset="utf-8">${iframe}</iframe>`);
  const [tab, faults] = [await browser.newPage(), []];
  t.after(() => tab.close());
  tab.on("pageerror", (error) => faults.push(error.message));
  await tab.goto(pathToFileURL(join(folder, "notebook.html")).href);
  const frame = await (await tab.$("iframe")).contentFrame();
  const press = (selector) => frame.$eval(selector, (found) => found.click());
  await frame.waitForSelector(".flame");
  await press("#frame-2");
  await press("#calls");
  assert.equal(await frame.$eval("aside h2", (heading) => heading.textContent), "main");
  await frame.$eval("#search", (box) => ((box.value = "scan"), box.oninput()));
  assert.equal((await frame.$$(".table tbody tr")).length, 1);
  assert.deepEqual(faults, []);
});
