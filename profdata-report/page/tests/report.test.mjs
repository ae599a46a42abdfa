// Opens reports in a browser and uses them. Needs `cargo build` first.

import assert from "node:assert/strict";
import { test } from "node:test";
import { golden, grouped, open, profdata, shown, stacks, write } from "./support.mjs";

test("a flame graph zooms, searches and keeps its view in the URL", async (t) => {
  const { tab, texts, click, back } = await open(t, ["render", stacks()]);
  assert.deepEqual(await texts("dd"), [grouped(shown("stacks").metrics[0].total)]);
  await click(".flame div", "parse");
  const zoomed = await tab.evaluate(() => location.hash);
  assert.match(zoomed, /zoom=/);
  await tab.evaluate(() => setTimeout(() => location.reload()) && (document.body.id = "old"));
  await tab.waitForSelector("body:not(#old) .flame");
  assert.deepEqual((await texts(".flame div")).sort(), ["all", "main", "parse", "scan"]);
  assert.deepEqual(await texts(".detail"), ["3,000 (30.0%) parse"]);
  await back();
  await tab.click("#pattern");
  await tab.keyboard.type("/sc.n|eval");
  assert.deepEqual(await texts(".matched"), ["50.0% matched"]);

  await click("button", "Bottom-up");
  await click(".flame div", "scan");
  assert.deepEqual(await texts(".detail"), ["4,500 (45.0%) scan"]);
  assert.deepEqual((await texts(".flame div")).sort(), [
    "all",
    "eval",
    "eval",
    "main",
    "main",
    "parse",
    "scan",
  ]);
});

test("a flame graph works by keyboard", async (t) => {
  const { tab, texts } = await open(t, ["render", stacks()]);
  while (!(await tab.evaluate(() => document.activeElement.id)).startsWith("frame"))
    await tab.keyboard.press("Tab");
  for (const key of ["ArrowDown", "ArrowRight", "Enter", "ArrowDown"])
    await tab.keyboard.press(key);
  assert.deepEqual(await texts(".detail"), ["2,000 (20.0%) eval"]);
  assert.ok(!(await texts(".flame div")).includes("idle"));
  await tab.keyboard.press("Escape");
  assert.ok((await texts(".flame div")).includes("idle"));
});

test("the function table has the numbers of show, sorts, filters and lists calls", async (t) => {
  const { tab, rows, click } = await open(t, ["render", stacks()], "#view=table");
  const expected = shown("stacks").rows.map((row) => [
    row.key[0],
    grouped(row.values.samples),
    grouped(row.inclusive.samples),
  ]);
  assert.deepEqual(await rows(), expected);
  await click("th button", "function");
  assert.deepEqual(await rows(), expected.toSorted());
  await click("td button", "eval");
  assert.deepEqual(await rows(".callers"), [["main", "2,000"]]);
  assert.deepEqual(await rows(".callees"), [["scan", "1,500"]]);
  await tab.type("#search", "PARS");
  assert.deepEqual(await rows(), [["parse", "0", "3,000"]]);
});

test("the metric can be switched", async (t) => {
  const { rows, click } = await open(t, ["render", golden("time-flame")], "#view=table");
  assert.deepEqual((await rows())[1], ["sort", "70 ms", "3.07 s"]);
  await click(".segments button", "samples");
  const { key, values, inclusive } = shown(golden("time-flame")).rows[1];
  assert.deepEqual((await rows())[1], [
    key[0],
    grouped(values.samples),
    grouped(inclusive.samples),
  ]);
});

test("every view of every mode opens, and fits a narrow window", async (t) => {
  const { tab, texts, click } = await open(t, ["render", golden("all-modes")]);
  await tab.setViewport({ width: 380, height: 700 });
  const choices = async (selector) => ((await texts(selector)).length ? texts(selector) : [null]);
  let seen = 0;
  for (const name of (await texts("nav button")).slice(0, -1)) {
    await click("nav button", name);
    for (const part of await choices("[id^=mode-]")) {
      if (part) await click("[id^=mode-]", part);
      seen++;
      for (const view of await choices("[id^=view-]")) {
        if (view) await click("[id^=view-]", view);
        const place = `${name}: ${part}: ${view}`;
        assert.doesNotMatch((await texts("main"))[0], /NaN|undefined|^$/, place);
        assert.ok(
          await tab.evaluate(() => document.documentElement.scrollWidth <= innerWidth),
          place,
        );
      }
    }
  }
  assert.equal(seen, 13);
});

test("tables, pairs, counters and heaps show their numbers", async (t) => {
  const { texts, rows, click } = await open(t, ["render", golden("all-modes")], "#mode=bytecode");
  const expected = shown(golden("bytecode")).rows.map(({ key, values }) => [
    key[0],
    key[1] ?? "",
    grouped(values.count),
  ]);
  assert.deepEqual(await rows(), expected);
  await click(".segments button", "Pairs");
  assert.deepEqual((await texts(".hot")).sort(), ["13", "87"]);
  await click("nav button", "Counters");
  assert.deepEqual((await rows()).slice(0, 3), [
    ["hit rate", "90.0%"],
    ["hits", "900"],
    ["misses", "100"],
  ]);
  await click("nav button", "Memory");
  await click(".segments button", "Allocated, summary");
  await click(".segments button", "By type");
  assert.deepEqual(await rows(), [["list", "96 B", "3"]]);
});

test("a diff shows both sides and what vanished", async (t) => {
  const head = write("head", "main;parse;scan 6000\nmain;eval 500\n");
  const { texts, rows, click } = await open(t, ["diff", stacks(), head]);
  await click(".flame div", "idle");
  assert.deepEqual(await texts(".detail"), ["5,000 → 0 (gone) idle"]);
  await click("button", "Functions");
  const expected = JSON.parse(profdata("diff", "stacks", head, "--json")).profiles[0].rows;
  assert.deepEqual(
    (await rows()).map((row) => row.slice(0, 3)),
    expected.map((row) => [row.key[0], grouped(row.base), grouped(row.head)]),
  );
});

test("names and labels stay text", async (t) => {
  const names = [
    "</script><script>alert(1)</script>",
    `<img src=x onerror="alert('2')">`,
    "<!--&amp",
    "שלום(a)",
  ];
  write(
    "odd",
    [...names, "a\u001b[2J\u202eb"].map((name, index) => `${name} ${9 - index}\n`).join(""),
  );
  profdata("pack", "odd", "odd", "-o", "odd.bin", "--label", `k=${names[1]}`);
  const { tab, texts, rows, click } = await open(t, ["render", "odd.bin", "--title", names[0]]);
  const expected = [...names, "a\\u{1b}[2J\\u{202e}b"];
  assert.deepEqual((await texts(".flame div")).sort(), [...expected, "all"].sort());
  await click("button", "Functions");
  assert.deepEqual(
    (await rows()).map((row) => row[0]),
    expected,
  );
  assert.deepEqual(
    [await tab.title(), (await texts(".facts bdi"))[1]],
    [names[0], `k=${names[1]}`],
  );
  assert.equal((await tab.$$("img, script")).length, 2);
});

test("the page's policy allows no other script", async (t) => {
  const { tab, texts, faults } = await open(t, ["render", stacks()]);
  assert.match(await tab.$eval("[http-equiv]", (meta) => meta.content), /^default-src 'none';/);
  await tab.evaluate(() =>
    document.body.append(
      Object.assign(document.createElement("script"), { text: "document.body.remove()" }),
    ),
  );
  assert.deepEqual(await texts("h1"), ["stacks"]);
  // Only some browsers report the refusal to the console.
  for (const fault of faults.splice(0)) assert.match(fault, /Content.Security.Policy/);
});

test("a large profile says what is left out", async (t) => {
  write(
    "wide",
    Array.from({ length: 50_000 }, (_, index) => `main;f${index} ${1 + (index % 7)}\n`).join(""),
  );
  const { texts, click } = await open(t, ["render", "wide", "--hide", "^f0$"]);
  assert.match((await texts(".note")).join(), /Left out: 25,001 frames/);
  assert.match((await texts(".filter"))[0], /removed 1 function/);
  await click("button", "Functions");
  assert.match(
    (await texts(".note")).join(),
    /Left out: the 10,000 rows with the least samples, which hold 6\.4%/,
  );
});
