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

test("search finds a row by its file, and by its name as the terminal prints it", async (t) => {
  for (const [query, count] of [
    ["app.js", 3],
    ["main (app.js:1)", 1],
    ["ma…in", 1],
    ["lib.js", 0],
  ]) {
    const hash = `#${new URLSearchParams({ view: "table", q: query })}`;
    assert.equal((await (await open(t, ["render", closures()], hash)).rows()).length, count, query);
  }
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
  assert.equal(await tab.title(), "hosts · os=x");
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
  assert.equal(await tab.title(), "stacks → changed");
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

test("a page is named after its input, has plain tabs, and opens on the hottest code", async (t) => {
  const { tab, texts, click } = await open(t, ["render", golden("all-modes")]);
  assert.equal(await tab.title(), "all-modes.bin");
  const tabs = ["Time", "Stacks", "Memory", "Lines", "Coverage", "Opcodes", "Counters", "Overview"];
  assert.deepEqual(await texts("nav button"), tabs);
  assert.equal((await texts(".lead button"))[0], shown(golden("time-flame")).rows[0].key[0]);
  await click(".lead button", "sort");
  assert.match((await texts(".table .note"))[0], /^Self is .* Inclusive adds/);
  await click("nav button", "Overview");
  assert.equal((await texts("main h2")).length, 13);
  await click("main h2 button", "Time: call stacks");
  assert.ok((await texts(".flame div")).includes("sort"));
});

test("a function's panel has its costs and its callers' shares, and leads to its frames", async (t) => {
  const { tab, texts } = await open(t, ["render", stacks()], "#view=table&fn=scan");
  assert.deepEqual(await texts("aside dd"), ["4,500 45.0%", "4,500 45.0%"]);
  assert.deepEqual(await texts(".callers .share"), ["66.7%", "33.3%"]);
  await tab.click("#frames");
  assert.deepEqual(await texts(".flame .match"), ["scan", "scan"]);
});

test("a picked thread is kept, or said to be ignored, in every section", async (t) => {
  const args = ["render", threads([7, 30]), golden("counters"), golden("coverage")];
  const { texts, click } = await open(t, args, "#where=thread%3Dt0");
  const notice = "This view shows the whole profile, not only thread=t0.";
  assert.deepEqual([await texts("dd"), await texts(".filter")], [["7"], []]);
  for (const name of ["Coverage", "Counters"]) {
    await click("nav button", name);
    assert.deepEqual(await texts("main .filter"), [notice]);
  }
  await click("nav button", "Overview");
  assert.deepEqual(await texts("main .filter"), [notice, notice]);
});

test("a coverage diff has percentages, and its New and Gone are files", async (t) => {
  const lcov = (name, files) =>
    write(
      name,
      Object.entries(files)
        .map(([path, [a, b]]) => `SF:${path}\nDA:1,${a}\nDA:2,${b}\nend_of_record\n`)
        .join(""),
    );
  const base = lcov("base.info", { "gained.c": [0, 0], "lost.c": [1, 1], "old.c": [1, 0] });
  const head = lcov("head.info", { "gained.c": [1, 0], "lost.c": [0, 0], "new.c": [1, 1] });
  const { rows, click } = await open(t, ["diff", base, head]);
  const gained = (await rows()).find((row) => row[0] === "gained.c").join(" ");
  assert.match(gained, / 0\.0%.* 50\.0%/);
  for (const [filter, file] of Object.entries({ New: "new.c", Gone: "old.c" })) {
    await click(".segments button", filter);
    assert.deepEqual(
      (await rows()).map((row) => row[0]),
      [file],
    );
  }
});

test("a diff of counters begins with the largest change, not the largest ratio", async (t) => {
  const stats = (name, few, many) =>
    write(
      name,
      `opcode[CALL].execution_count : 1\nObject frees: 0\nCalls to PyEval_EvalDefault: ${few}\nFrames pushed: ${many}\n`,
    );
  const sides = [stats("base.txt", 1, 10_000), stats("head.txt", 9, 15_000)];
  const { rows } = await open(t, ["diff", ...sides, "--from", "pystats", "--mode", "counters"]);
  assert.deepEqual(
    (await rows()).slice(0, 2).map((row) => row[1]),
    ["10,000", "1"],
  );
});

test("a heat map says when nothing matches", async (t) => {
  const { tab, texts } = await open(t, ["render", golden("bytecode-pairs")]);
  await tab.type("#search", "zzz");
  assert.deepEqual(await texts("main"), ["No opcode matches."]);
});
