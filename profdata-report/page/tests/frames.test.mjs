// What a flame graph draws: its widths, colours, labels and matches.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { open, project, stacks, write } from "./support.mjs";

const real = join(project, "testdata/real");
/** Runs in the page: the frames in one row of the graph, from the left. */
const framesInRow = (row) =>
  [...document.querySelectorAll(".flame div")]
    .filter(({ style }) => style.top === `${20 * row}px`)
    .map(({ style, textContent }) => ({
      name: textContent,
      left: parseFloat(style.left),
      width: parseFloat(style.width),
      color: style.backgroundColor,
    }))
    .sort((a, b) => a.left - b.left);

/** Runs in the page: for each section and metric, how much of the width Bottom-up's first row has. */
function firstRowWidths() {
  return page.sections.flatMap((section) =>
    (section.flame ? section.metrics : []).flatMap(({ name }) => {
      go({ mode: sectionId(section), view: "bottom-up", metric: name });
      const row = [...document.querySelectorAll(".flame div")].filter(
        ({ style }) => style.top === "20px",
      );
      const width = row.reduce((sum, { style }) => sum + parseFloat(style.width), 0);
      return document.querySelector(".flame") ? [[`${section.mode}: ${name}`, width]] : [];
    }),
  );
}

test("the first row of Bottom-up spans the whole width in every real profile", async (t) => {
  let graphs = 0;
  for (const file of readdirSync(real)) {
    await t.test(file, async (t) => {
      const { tab } = await open(t, ["render", join(real, file)]);
      for (const [name, width] of await tab.evaluate(firstRowWidths)) {
        assert.ok(Math.abs(width - 100) < 0.2, `${name} spans ${width}%`);
        graphs++;
      }
    });
  }
  assert.ok(graphs > 40, `${graphs} graphs`);
});

test("Bottom-up is sorted by the chosen metric, and what is too small is one named frame", async (t) => {
  const small = Array.from({ length: 500 }, (_, at) => `fn=f${at}\n1 1 1\n`).join("");
  write(
    "two.out",
    `# callgrind format\nevents: A B\nfl=a.c\nfn=x\n1 1000 500\nfn=y\n1 500 1000\n${small}`,
  );
  const { tab, click } = await open(t, ["render", "two.out"], "#view=bottom-up");
  for (const [metric, order] of Object.entries({ A: ["x", "y"], B: ["y", "x"] })) {
    await click(".segments button", metric);
    assert.deepEqual(
      (await tab.evaluate(framesInRow, 1)).map(({ name, width }) => [name, width]),
      [
        [order[0], 50],
        [order[1], 25],
        ["(smaller frames)", 25],
      ],
    );
  }
});

test("matches are stepped through, keep the graph's shape, and are counted in the zoom too", async (t) => {
  const { tab, texts, click } = await open(t, ["render", stacks()]);
  const shape = async () =>
    (await tab.evaluate(framesInRow, 2)).map(({ name, left, width }) => [name, left, width]);
  const before = await shape();
  await tab.type("#search", "scan");
  assert.deepEqual(await shape(), before);
  for (const [step, detail] of [
    ["next", "3,000 (30.0%)"],
    ["next", "1,500 (15.0%)"],
    ["previous", "3,000 (30.0%)"],
  ]) {
    await tab.click(`#match-${step}`);
    assert.deepEqual(await texts(".detail"), [`${detail} scan`]);
  }
  await click(".flame div", "main");
  assert.deepEqual(await texts(".matched"), ["90.0% of this frame matched, and 45.0% of all"]);
  assert.deepEqual(await texts(".flame .caller"), ["all"]);
});

test("a match that is too narrow to draw is still marked", async (t) => {
  const { tab } = await open(
    t,
    ["render", write("rare", "main;wide 9999\nmain;a;rare 1\n")],
    "#q=rare",
  );
  assert.ok((await tab.$eval(".flame .match", (frame) => frame.offsetWidth)) >= 1);
});

test("colours tell whose code a frame is, as the legend says", async (t) => {
  const names = [
    "app.run",
    "get (/venv/site-packages/x.py:3)",
    "runtime.gcDrain",
    "do_syscall_64_[k]",
  ];
  const { tab, texts } = await open(t, [
    "render",
    write("kinds", names.map((name) => `${name} 1\n`).join("")),
  ]);
  assert.deepEqual(await texts(".key"), ["own code", "libraries", "runtime", "kernel"]);
  assert.equal(new Set((await tab.evaluate(framesInRow, 1)).map(({ color }) => color)).size, 4);
});

test("a narrow frame keeps the function's name", async (t) => {
  write("go", "github.com/some/long/path/regexp.(*Regexp).Match 6\nother 94\n");
  const { texts } = await open(t, ["render", "go"]);
  assert.deepEqual(await texts(".flame div"), ["all", "Match", "other"]);
});
