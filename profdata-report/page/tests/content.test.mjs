// What the page says about functions, labels, changes and its inputs.

import assert from "node:assert/strict";
import { test } from "node:test";
import { golden, grouped, open, profdata, shown, stacks, write } from "./support.mjs";

/** V8's profile of two anonymous functions in one file. */
function closures() {
  const node = (id, functionName, lineNumber, children = []) => ({
    id,
    children,
    callFrame: {
      functionName,
      url: id > 1 ? "app.js" : "",
      lineNumber,
      columnNumber: 0,
      scriptId: "1",
    },
  });
  const nodes = [
    node(1, "(root)", -1, [2]),
    node(2, "main", 0, [3, 4]),
    node(3, "", 1),
    node(4, "", 2),
  ];
  const times = { startTime: 0, endTime: 4000, timeDeltas: [0, 1000, 1000, 1000] };
  write("app.js", "function main() {\n  first(() => 1);\n  second(() => 2);\n}\n");
  return write("app.cpuprofile", JSON.stringify({ nodes, samples: [3, 3, 3, 4], ...times }));
}

/** A speedscope file with a profile for each thread. */
function threads(weights) {
  const frames = [{ name: "run" }, ...weights.map((_, at) => ({ name: `job${at}` }))];
  const profiles = weights.map((weight, at) => ({
    type: "sampled",
    name: `t${at}`,
    unit: "none",
    startValue: 0,
    endValue: weight,
    samples: [[0, at + 1]],
    weights: [weight],
  }));
  const $schema = "https://www.speedscope.app/file-format-schema.json";
  return write("threads.json", JSON.stringify({ $schema, shared: { frames }, profiles }));
}

const rowsOfShow = (...args) =>
  shown(...args).rows.map((row) => [
    row.key[0],
    ...[row.values, row.inclusive].map((values) => grouped(Object.values(values)[0])),
  ]);

test("functions have their file and line", async (t) => {
  const { tab, texts, rows, click } = await open(t, ["render", closures()]);
  await click(".flame div", "main");
  assert.deepEqual(await texts(".detail .place"), ["app.js:1"]);
  await tab.click("#calls");
  const expected = ["(anonymous) (app.js:2)", "(anonymous) (app.js:3)"];
  assert.deepEqual(
    (await rows()).map((row) => row[0]),
    [...expected, "main"],
  );
  assert.deepEqual(
    (await rows(".callees")).map((row) => row[0]),
    expected,
  );
  assert.deepEqual(await texts(".table .place"), ["app.js:2", "app.js:3", "app.js:1"]);
});

test("one step from a frame or a row opens the source", async (t) => {
  const { tab, texts, click, back } = await open(t, ["render", closures(), "--source", "."]);
  const showsSource = async () => assert.match((await texts("main"))[0], /function main\(\) \{/);
  await tab.focus("#frame-1");
  await tab.keyboard.down("Control");
  await tab.keyboard.press("Enter");
  await tab.keyboard.up("Control");
  await showsSource();
  await back();
  await click("button", "Functions");
  await click(".place button", "app.js:1");
  await showsSource();
});

test("a label of samples selects what --where does", async (t) => {
  const { tab, texts, rows } = await open(t, ["render", threads([7, 30])], "#view=table");
  assert.deepEqual(await texts("#where option"), ["All labels", "thread=t1", "thread=t0"]);
  await tab.select("#where", "thread=t0");
  assert.deepEqual(await texts("dd"), ["7"]);
  assert.deepEqual(await rows(), rowsOfShow("threads.json", "--where", "thread=t0"));
});

test("a label of runs selects what --where does", async (t) => {
  const light = write("light", "main;scan 20\n");
  profdata("pack", stacks(), "-o", "hosts", "--label", "host=a", "--label", "os=x");
  profdata("pack", light, light, "--append", "hosts", "--label", "host=b", "--label", "os=x");
  const { tab, texts, rows, click } = await open(t, ["render", "hosts"], "#where=host%3Db");
  assert.equal(await tab.title(), "stacks · os=x");
  assert.deepEqual(await texts("#where option"), ["All labels", "host=a", "host=b"]);
  assert.deepEqual((await texts(".flame div")).sort(), ["all", "main", "scan"]);
  await click("button", "Functions");
  assert.deepEqual(await rows(), rowsOfShow("hosts", "--where", "host=b"));
  await tab.click("#view-runs");
  assert.deepEqual(await texts("main > .filter"), [
    "This view shows the whole profile, not only host=b.",
  ]);
});

test("the page says when labels are left out", async (t) => {
  const { texts } = await open(t, [
    "render",
    threads(Array.from({ length: 90 }, (_, at) => at + 1)),
  ]);
  assert.deepEqual((await texts("#where option")).slice(1, 3), ["thread=t89", "thread=t88"]);
  assert.match((await texts(".switches .note"))[0], /heaviest 40 of 90 labels/);
});

const changed = () =>
  write("changed", "main;parse;scan 6000\nmain;eval 500\nmain;jit;scan 13500\n");

test("a diff can be filtered to what is new and what is gone", async (t) => {
  const { texts, rows, click } = await open(t, ["diff", stacks(), changed()]);
  await click(".segments button", "New");
  assert.deepEqual((await texts(".flame div")).sort(), ["all", "jit", "main", "scan"]);
  await click("button", "Functions");
  assert.deepEqual(
    (await rows()).map((row) => row[0]),
    ["jit"],
  );
  await click(".segments button", "Gone");
  assert.deepEqual(
    (await rows()).map((row) => row[0]),
    ["idle"],
  );
});

test("a diff of shares gives base, head and change as measured", async (t) => {
  const { tab, texts, rows, click } = await open(t, ["diff", stacks(), changed(), "--normalize"]);
  assert.equal(await tab.title(), "What changed in stacks");
  assert.deepEqual((await texts("dd")).slice(0, 2), ["10,000", "20,000"]);
  await click(".flame div", "parse");
  const change = "3,000 → 6,000 (+3,000, +100.0%)";
  assert.deepEqual(await texts(".detail b"), [`${change}, share 30.0% → 30.0%`]);
  await tab.hover("#frame-0");
  assert.match(await tab.$eval("#frame-0", (frame) => frame.title), /^10,000 → 20,000 /);
  await tab.click("#calls");
  assert.deepEqual(await rows(".callers"), [["main", change]]);
  assert.deepEqual(await texts(".measured"), ["self 0 → 0 (0%)", `inclusive ${change}`]);
});

test("a diff lists every line whose coverage changed", async (t) => {
  const odd = Array.from({ length: 3000 }, (_, at) => 2 * at + 1);
  const lcov = (hits) =>
    write(
      `${hits}.info`,
      `SF:a.c\n${odd.map((line) => `DA:${line},${hits}\n`).join("")}end_of_record\n`,
    );
  const { rows } = await open(t, ["diff", lcov(0), lcov(1)]);
  assert.equal((await rows())[0][1], odd.join(", "));
});

test("a heap's value types are not functions", async (t) => {
  const { texts, rows, click } = await open(t, ["render", golden("heap-flame-allocated")]);
  const types = await texts(".flame .type");
  await click("button", "Types");
  const ofTypes = await rows();
  assert.deepEqual(
    ofTypes.map((row) => row[0]),
    types,
  );
  await click("button", "Functions");
  const functions = await rows();
  assert.ok(functions.every((row) => !types.includes(row[0])));
  assert.equal(functions[0][1], ofTypes[0][1], "the function that allocated has the bytes");
});

test("a counter says that it is a maximum or a minimum", async (t) => {
  const { rows } = await open(t, ["render", golden("counters")]);
  const marked = profdata("show", golden("counters")).match(/\S+ \((max|min)\)/g);
  const names = (await rows()).map((row) => row[0]);
  assert.ok(marked.every((text) => names.some((name) => name.endsWith(text))));
});

test("the overview has a section for each mode, and the title names them", async (t) => {
  const { tab, texts, click } = await open(t, ["render", golden("all-modes")]);
  assert.match(await tab.title(), /^[a-z-]+, [a-z-]+, [a-z-]+ and 11 more/);
  assert.deepEqual(await texts("main h2"), (await texts("nav button")).slice(1));
  assert.ok((await texts(".preview td.name")).includes("sort"));
  await click("main h2 button", "time-flame");
  assert.ok((await texts(".flame div")).includes("sort"));
});
