// Opens flame graphs that are SVG files, and uses them.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { browser, folder, golden, open, profdata, project, write } from "./support.mjs";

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

test("a narrow frame keeps the function's name, and search takes any text", async (t) => {
  write("go", "main;github.com/some/long/path/regexp.(*Regexp).Match 8\nmain;other 92\n");
  const { tab } = await openSvg(t, ["render", "go"]);
  const labels = await tab.$$eval("#frames text", (all) => all.map((each) => each.textContent));
  assert.ok(labels.includes("Match"), labels.join());
  for (const [text, result] of [
    ["(*Regexp)", "Matched: 8.0%"],
    ["(", "Matched: 8.0%"],
    ["[x", "No match"],
  ]) {
    await tab.evaluate((text) => (reset_search(), (searching = 0), search(text)), text);
    assert.equal(await tab.$eval("#matched", (found) => found.textContent), result);
  }
});

test("the SVG has the page's colours and legend", async (t) => {
  const input = join(project, "testdata/real/go-heap.pb.gz");
  const { tab } = await openSvg(t, ["render", input]);
  const page = await open(t, ["render", input]);
  const legend = await page.tab.$$eval(".key", (keys) =>
    keys.map((key) => [key.textContent, key.firstChild.style.backgroundColor]),
  );
  assert.equal(legend.length, 2);
  const [text, fills] = await tab.evaluate(() => [
    document.querySelector("#subtitle").textContent,
    [...document.querySelectorAll("#subtitle tspan")].map((each) => getComputedStyle(each).fill),
  ]);
  for (const [name, color] of legend) assert.ok(text.includes(name) && fills.includes(color), name);
});

test("tooltips give times in readable units", async (t) => {
  const { tab } = await openSvg(t, ["render", golden("time-flame")]);
  const tooltips = await tab.$$eval("#frames title", (all) => all.map((it) => it.textContent));
  // The function is recursive, so it has several frames.
  assert.match(tooltips.join("\n"), /^sort \(3\.07 s, [\d.]+%\)$/m);
});

test("a diff's tooltips give what was measured, also when shares are compared", async (t) => {
  const sides = [write("base", "a 1000\nb 3000\n"), write("head", "a 1500\nb 500\n")];
  const args = ["diff", ...sides, "--from", "starlark", "--mode", "time-flame"];
  const measured = "base 1 s, head 1.5 s, change +500 ms";
  assert.equal((await (await openSvg(t, args)).boxes()).a.tooltip, `a [+50.0%] (${measured})`);
  const { boxes } = await openSvg(t, [...args, "--normalize"]);
  assert.equal((await boxes()).a.tooltip, `a [+200.0%] (${measured}; share 25.00% → 75.00%)`);
});
