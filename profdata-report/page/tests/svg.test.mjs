// Opens flame graphs that are SVG files, and uses them.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { browser, folder, golden, profdata, write } from "./support.mjs";

async function openSvg(t, args) {
  profdata(...args, "--flame", "flame.svg");
  const [tab, faults] = [await browser.newPage(), []];
  tab.on("pageerror", (error) => faults.push(error.message));
  t.after(async () => {
    await tab.close();
    assert.deepEqual(faults, []);
  });
  await tab.goto(pathToFileURL(join(folder, "flame.svg")).href);
  await tab.waitForFunction(() => document.querySelector("#frames").getAttribute("width") > 1180);
  /** The frames that are not hidden, by name. */
  const boxes = async () =>
    Object.fromEntries(
      await tab.evaluate(() =>
        [...document.querySelectorAll("#frames > g:not(.hide)")].map((frame) => {
          const { x, y, width } = frame.querySelector("rect").getBoundingClientRect();
          const tooltip = frame.querySelector("title").textContent;
          return [tooltip.split(" ")[0], { x, y, width, tooltip }];
        }),
      ),
    );
  return { tab, boxes };
}

for (const depth of [3, 300]) {
  test(`a graph of depth ${depth} opens on its root, and zooms and searches`, async (t) => {
    const tower = Array.from({ length: depth }, (_, at) => `f${at}`).join(";");
    write("deep", `main;${tower} 10\nmain;work;scan 60\nmain;scan 30\n`);
    const { tab, boxes } = await openSvg(t, ["render", "deep"]);
    const { all, work } = await boxes();
    assert.ok(all.y < 400 && work.y < 400);

    await tab.evaluate(() => search("^scan"));
    const matched = await tab.evaluate(() => {
      const text = document.querySelector("#matched");
      return [text.textContent, text.getBoundingClientRect().y < 400];
    });
    assert.deepEqual(matched, ["Matched: 90.0%", true]);

    await tab.mouse.click(work.x + 20, work.y + 5);
    const zoomed = await boxes();
    assert.deepEqual(Object.keys(zoomed).sort(), ["all", "main", "scan", "work"]);
    // Firefox counts the outline of the frame under the pointer.
    assert.ok(Math.abs(zoomed.work.width - all.width) < 2);
  });
}

test("tooltips give times in readable units", async (t) => {
  const { boxes } = await openSvg(t, ["render", golden("time-flame")]);
  assert.match((await boxes()).sort.tooltip, /^sort \(3\.07 s, [\d.]+%\)$/);
});

test("a diff's tooltips give what was measured, also when shares are compared", async (t) => {
  const sides = [write("base", "a 1000\nb 3000\n"), write("head", "a 1500\nb 500\n")];
  const args = ["diff", ...sides, "--from", "starlark", "--mode", "time-flame"];
  const measured = "base 1 s, head 1.5 s, change +500 ms";
  assert.equal((await (await openSvg(t, args)).boxes()).a.tooltip, `a [+50.0%] (${measured})`);
  const { boxes } = await openSvg(t, [...args, "--normalize"]);
  assert.equal((await boxes()).a.tooltip, `a [+200.0%] (${measured}; share 25.00% → 75.00%)`);
});
