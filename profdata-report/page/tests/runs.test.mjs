// The views of a pack's runs, and a page of inputs that do not merge.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { test } from "node:test";
import { golden, grouped, open, profdata, shown, write } from "./support.mjs";

const stacks = () => write("stacks", "main;parse;scan 3000\nmain;eval;scan 1500\nidle 5500\n");

/** Twelve commits of two runs each. `scan` takes half as long again from the seventh on. */
function nightly(key) {
  for (let commit = 1; commit <= 12; commit++) {
    const runs = [0, 1].map((run) => {
      const noise = (7 * commit + 13 * run) % 20;
      const scan = (commit < 7 ? 4000 : 6000) + noise;
      const others = [..."abcdef"].map((name) => `main;${name} ${3000 - noise}\n`).join("");
      return write(`run${run}`, `main;scan ${scan}\nmain;scan;a 1000\n${others}`);
    });
    profdata("pack", ...runs, commit > 1 ? "--append" : "-o", key, "--label", `${key}=c${commit}`);
  }
  return key;
}
const commits = nightly("commit");

test("a pack shows how a function spreads over its runs", async (t) => {
  const light = write("light", "main;parse;scan 20\n");
  profdata("pack", stacks(), light, "-o", "pack", "--label", "host=a");
  const { tab, rows } = await open(t, ["render", "pack"], "#view=runs");
  assert.deepEqual(await rows(), [
    ["stacks host=a", "10,000"],
    ["light host=a", "20"],
  ]);
  await tab.select("#series", "parse");
  const blamed = JSON.parse(profdata("blame", "parse", "pack", "--json")).runs;
  assert.deepEqual(
    (await rows()).map((row) => row[1]),
    blamed.map((run) => grouped(run.value)),
  );
});

test("runs can be grouped by a label", async (t) => {
  profdata("pack", stacks(), write("half", "main 5000\n"), "-o", "hosts", "--label", "host=a");
  profdata("pack", "half", "--append", "hosts", "--label", "host=b");
  const { tab, rows } = await open(t, ["render", "hosts"], "#view=runs");
  await tab.select("#by", "host");
  assert.deepEqual(await rows(), [
    ["a (2 runs)", "7,500"],
    ["b (1 run)", "5,000"],
  ]);
});

test("the runs give a function's inclusive values in the picked metric", async (t) => {
  const file = golden("time-flame");
  const { rows, texts } = await open(
    t,
    ["render", file, file],
    "#view=runs&fn=sort&metric=samples",
  );
  const { values, inclusive } = shown(file).rows.find((row) => row.key[0] === "sort");
  assert.notEqual(values.samples, inclusive.samples);
  assert.equal((await rows())[0][1], grouped(inclusive.samples));
  assert.equal((await texts("th"))[1], "inclusive samples");
});

test("the runs of a summary tell self time from inclusive time", async (t) => {
  const file = golden("time-summary");
  const { key, values } = shown(file).rows.find((it) => it.values.inclusive_time > it.values.time);
  const hash = `#${new URLSearchParams({ view: "runs", fn: key[0] })}`;
  const { tab, rows, click } = await open(t, ["render", file, file], hash);
  const spelled = (value) =>
    tab.evaluate((steps) => spell(page.sections[0].metrics[0], steps), value);
  assert.equal((await rows())[0][1], await spelled(values.inclusive_time));
  await click("main button", "self");
  assert.equal((await rows())[0][1], await spelled(values.time));
});

test("a history marks what the command finds, and charts each change", async (t) => {
  const { tab, texts, rows, click } = await open(t, ["render", commits]);
  await click("button", "History");
  const { changes } = JSON.parse(profdata("history", commits, "--by", "commit", "--json"));
  assert.deepEqual([changes[0].at, changes[0].key], ["c7", ["scan"]]);
  assert.deepEqual(
    await texts(".changes td.place"),
    changes.map((change) => change.at),
  );
  assert.deepEqual(await texts("button.mark"), ["c7"]);

  await tab.select("#series", "scan");
  await click("main button", "self");
  assert.equal((await tab.$$(".timeline .level")).length, 2);
  const byCommit = () => rows(".table:not(.changes)");
  assert.deepEqual((await byCommit()).slice(5, 7), [
    ["c6", "4,009"],
    ["c7", "6,006"],
  ]);
  await click("main button", "inclusive");
  assert.deepEqual((await byCommit())[6], ["c7", "7,006"]);
});

test("a page opens on a history that was asked for, by any label", async (t) => {
  const builds = nightly("build");
  assert.ok(!(await (await open(t, ["render", builds])).texts("button")).includes("History"));
  for (const command of ["render", "history"]) {
    const { texts } = await open(t, [command, builds, "--by", "build"]);
    assert.match((await texts(".history h2"))[0], /over 12 values of build, in 24 runs/);
  }
});

test("inputs that do not merge are sections of one page", async (t) => {
  const inputs = ["coverage", "time-flame", "heap-flame-retained", "time-flame"].map(golden);
  const { texts } = await open(t, ["render", ...inputs]);
  assert.deepEqual(await texts("nav button"), ["Time", "Memory", "Coverage", "Overview"]);
  assert.ok((await texts(".facts bdi")).includes(`${2 * shown(inputs[1]).runs} runs`));
});

test("axe finds nothing serious in the runs or the history", async (t) => {
  const axe = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");
  for (const hash of [
    "runs&theme=light",
    "runs&theme=dark",
    "history&theme=light",
    "history&theme=dark",
  ]) {
    const { tab } = await open(t, ["render", commits], `#fn=scan&view=${hash}`);
    await tab.setViewport({ width: 380, height: 700 });
    assert.ok(await tab.evaluate(() => document.documentElement.scrollWidth <= innerWidth), hash);
    await tab.evaluate(axe);
    const { violations } = await tab.evaluate(() => axe.run("main", { preload: false }));
    const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
    assert.deepEqual(
      serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
      [],
      hash,
    );
  }
});
