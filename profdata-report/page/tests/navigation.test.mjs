// History, scrolling, search and the keyboard.

import assert from "node:assert/strict";
import { test } from "node:test";
import { golden, open, stacks, write } from "./support.mjs";

const lines = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join("");
const manyCallers = () =>
  write(
    "callers",
    lines(300, (at) => `main;f${at};leaf ${1000 - at}\n`),
  );
const focused = (tab) => tab.evaluate(() => document.activeElement.id);

test("Back undoes a search in one step", async (t) => {
  const { tab, rows, click, back } = await open(t, ["render", stacks()]);
  await click("button", "Functions");
  await tab.type("#search", "parse");
  assert.equal((await rows()).length, 1);
  await back();
  assert.equal((await rows()).length, 5);
  assert.equal(await tab.$eval("#search", (box) => box.value), "");
});

test("search follows to the next view, and the sort does not", async (t) => {
  const hash = "#mode=heap-summary-allocated&sort=0&q=list";
  const { tab, rows, click, back } = await open(t, ["render", golden("all-modes")], hash);
  await click("button", "By type");
  assert.equal(await tab.$eval("#search", (box) => box.value), "list");
  assert.equal((await rows()).length, 1);
  assert.equal(await tab.$eval("[aria-sort]", (cell) => cell.ariaSort), "descending");
  await back();
  assert.equal(await tab.$eval("[aria-sort]", (cell) => cell.ariaSort), "ascending");
});

test("Back returns to the scroll position", async (t) => {
  const { tab, back } = await open(t, ["render", manyCallers()], "#view=table");
  await tab.evaluate(() => (scrollTo(0, 900), document.getElementById("view-flame").click()));
  assert.equal(await tab.evaluate(() => scrollY), 0);
  await back();
  assert.equal(await tab.evaluate(() => scrollY), 900);
});

test("search matches text, and patterns by choice", async (t) => {
  const { tab, texts } = await open(t, ["render", write("lua", "c;[C] 1\nc;calc 3\n")]);
  await tab.type("#search", "[C]");
  assert.deepEqual(await texts(".matched"), ["25.0% matched"]);
  await tab.click("#pattern");
  assert.deepEqual(await texts(".matched"), ["100.0% matched"]);
  await tab.focus("#search");
  await tab.keyboard.type("(");
  assert.deepEqual(await texts("[role=status]"), ["Not a pattern; matched as text"]);
});

test("a link to a deep zoom opens with the frame in view", async (t) => {
  const deep = write("deep", `${lines(200, (at) => `f${at};`)}leaf 1\n`);
  const { texts, isInView } = await open(t, ["render", deep], "#zoom=150");
  assert.deepEqual(await texts(".target"), ["f149"]);
  assert.ok(await isInView(".target"));
});

test("the graph is drawn again for a new width", async (t) => {
  const { tab, texts } = await open(t, ["render", write("thin", "wide 96\nthin 4\n")]);
  assert.ok((await texts(".flame div")).includes("thin"));
  await tab.setViewport({ width: 500, height: 700 });
  await tab.waitForFunction(() => !document.querySelector(".flame").textContent.includes("thin"));
});

test("on a narrow screen the callers and their row are in view, Escape closes them, and the rest open", async (t) => {
  const { tab, rows, click, isInView } = await open(t, ["render", manyCallers()], "#view=table");
  await tab.setViewport({ width: 380, height: 700 });
  await tab.waitForFunction(() => innerWidth === 380);
  await click("td button", "f80");
  assert.ok(await isInView(".callers td"));
  assert.ok(await isInView(".chosen td"));
  await tab.keyboard.press("Escape");
  assert.equal(await tab.$("aside"), null);
  await click("td button", "f80");
  await click(".callees button", "leaf");
  assert.equal((await rows(".callers")).length, 25);
  await click("button", "and 275 more");
  assert.equal((await rows(".callers")).length, 300);
});

test("a table is a few Tab presses away, and is one tab stop", async (t) => {
  const { tab, texts } = await open(t, ["render", manyCallers()], "#view=table");
  const stops = [];
  while (stops.length < 8 && !stops.at(-1)?.startsWith("more")) {
    await tab.keyboard.press("Tab");
    stops.push(await focused(tab));
  }
  assert.deepEqual(stops.slice(-3), ["pattern", "sort-Functions-2", "more-Functions"]);
  await tab.focus("#sort-Functions-2");
  for (const key of ["ArrowDown", "Enter"]) await tab.keyboard.press(key);
  assert.deepEqual(await texts("aside h2"), ["leaf"]);
  for (const key of ["Tab", "Tab"]) await tab.keyboard.press(key);
  assert.ok(await tab.evaluate(() => !!document.activeElement.closest("aside")));
});

test("numbers in keys sort as numbers", async (t) => {
  const profile = write("numbered", "a.c:10 3\na.c:9 2\na.c:100 1\n");
  const { rows, click } = await open(t, ["render", profile], "#view=table");
  await click("th button", "function");
  assert.deepEqual(
    (await rows()).map((row) => row[0]),
    ["a.c:9", "a.c:10", "a.c:100"],
  );
});

test("a long name can be seen whole", async (t) => {
  const name = lines(800, (at) => `part${at}_`);
  const { tab, texts, rows, click } = await open(t, ["render", write("long", `${name} 1\n`)]);
  await tab.hover("#frame-1");
  assert.deepEqual(await texts(".detail bdi"), [name]);
  assert.ok(await tab.$eval(".detail", (text) => text.scrollWidth <= text.clientWidth));
  await click("button", "Functions");
  assert.equal((await rows())[0][0], name);
});
