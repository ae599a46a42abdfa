// The views of source: cost by line, coverage, folders and patches.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { folder, grouped, open, profdata, shown, write } from "./support.mjs";

mkdirSync(join(folder, "src"));
const range = (first, last) => Array.from({ length: last - first + 1 }, (_, at) => first + at);
const numbered = (name, count) =>
  write(
    `src/${name}`,
    range(1, count)
      .map((line) => (line === 1 ? "main work\n" : `text ${line};\n`))
      .join(""),
  );
const record = (path, counts, rest = "") =>
  `SF:${path}\n${counts.map((count, at) => `DA:${at + 1},${count}\n`).join("")}${rest}end_of_record\n`;
const cellsOf = (tab, selector) =>
  tab.$$eval(selector, (rows) => rows.map((row) => [...row.cells].map((it) => it.textContent)));
const isTargetInView = (tab) =>
  tab.$eval(".target", (row) => {
    const { top, bottom } = row.getBoundingClientRect();
    return top >= 0 && bottom <= innerHeight;
  });

/** `main` calls `work` from line 10. */
function lines() {
  const positions =
    "events: Ir\nfl=/build/app.c\nfn=main\n9 1\n10 4\ncfn=work\ncalls=1 100\n10 1110\n";
  numbered("app.c", 200);
  return write("callgrind.out", `# callgrind format\n${positions}\nfn=work\n100 110\n140 1000\n`);
}

function gaps() {
  numbered("gaps.c", 400);
  const missed = [9, 10, 30, 50, 70, 90, 110, 130, 390];
  const counts = range(1, 400).map((line) => (missed.includes(line) ? 0 : 3));
  const rest = "FN:9,idle\nFNDA:0,idle\nBRDA:20,0,0,3\nBRDA:20,0,1,0\n";
  return write("gaps.info", record("gaps.c", counts, rest));
}

const PATCH = `--- a/gaps.c
+++ b/gaps.c
@@ -28,2 +28,4 @@
 text 28;
+text 29;
+text 30;
 text 31;
`;

test("a function's lines cost what show --list says", async (t) => {
  const args = [lines(), "--source", "src"];
  const { tab, texts, click } = await open(t, ["render", ...args], "#view=source");
  for (const listed of JSON.parse(profdata("show", ...args, "--list", ".", "--json")).functions) {
    await click("td button", listed.key[0]);
    const costly = listed.lines.filter((line) => line.inclusive);
    assert.deepEqual(
      await cellsOf(tab, ".costly"),
      costly.map((it) => [
        `${it.line}`,
        it.self ? grouped(it.self) : "",
        grouped(it.inclusive),
        it.text,
      ]),
    );
    assert.ok(!(await texts(".code")).includes("text 60;"));
    await tab.click(".fold button");
    assert.ok((await texts(".code")).includes("text 60;"));
    await tab.click("#all-lines");
  }
});

test("sourceOf opens a function at its hottest line, even without the text", async (t) => {
  const { tab, texts } = await open(t, ["render", lines()]);
  await tab.evaluate("go(sourceOf(page.sections[0], page.names.indexOf('work')))");
  assert.deepEqual(await cellsOf(tab, ".target"), [["140", "1,000", "1,000", ""]]);
  assert.deepEqual(await texts(".source tbody th"), ["100", "140"]);
  assert.match((await texts(".missing"))[0], /app\.c: no --source folder was given/);
});

test("text that is too short for the profile is not shown", async (t) => {
  const args = ["render", lines(), "--source", "src"];
  numbered("app.c", 120);
  const { texts } = await open(t, args, "#view=source&fn=work");
  assert.match((await texts(".missing"))[0], /no line 140, so it is another version/);
  assert.deepEqual(await texts(".code"), ["", ""]);
});

test("statements show their time by line, and lines sort as numbers", async (t) => {
  numbered("a.star", 20);
  const rows = [
    '"TOTAL","",0.7,7',
    '"a.star","10:1-5",0.4,4',
    '"a.star","9:1-5",0.1,1',
    '"a.star","9:7-9",0.2,2',
  ];
  write("statement.csv", ["File,Span,Duration(s),Count", ...rows, ""].join("\n"));
  const {
    tab,
    rows: shownRows,
    click,
  } = await open(t, ["render", "statement.csv", "--source", "src"]);
  await click("td button", "a.star");
  assert.deepEqual(await cellsOf(tab, ".costly"), [
    ["9", "300 ms", "text 9;"],
    ["10", "400 ms", "text 10;"],
  ]);
  await tab.click("#all-lines");
  await click("th button", "line");
  await click("th button", "line");
  assert.deepEqual(
    (await shownRows()).map((row) => row[1]),
    ["9", "10"],
  );
});

test("coverage shows source from under its folder only", async (t) => {
  write("src/a.c", "int a;\r\n</script><b>int b;\r\n// end\r\n");
  write("secret.c", "TOP SECRET\n");
  symlinkSync(join(folder, "secret.c"), join(folder, "src/link.c"));
  const paths = ["a.c", "gone.c", "link.c", "../secret.c", join(folder, "secret.c")];
  write("run.info", paths.map((path) => record(path, [1200, 0])).join(""));
  const { tab, texts, click } = await open(t, ["render", "run.info", "--source", "src"]);
  assert.doesNotMatch(readFileSync(join(folder, "report.html"), "utf8"), /TOP SECRET/);
  const { hit, found } = shown("run.info").coverage.lines;
  assert.deepEqual(await texts("dd"), [`50.0% (${hit}/${found})`]);

  await click("td button", "a.c");
  assert.deepEqual(await texts(".missed td"), ["0", "✗ missed", "</script><b>int b;"]);
  for (const path of paths.slice(1)) {
    await click("button", "← Files");
    await tab.click(`[id="file-${path}"]`);
    assert.ok((await texts(".missing"))[0].startsWith(`No source for ${path}: it is `));
    assert.deepEqual(await texts(".count"), ["1,200", "0"]);
  }
});

test("branches and functions are marked in words", async (t) => {
  const { tab, texts } = await open(t, ["render", gaps(), "--source", "src"], "#file=gaps.c");
  assert.deepEqual(await cellsOf(tab, "tr.partly"), [
    ["20", "3", "◐ partly", "text 20;1 of 2 branches taken"],
  ]);
  assert.deepEqual(await texts(".missed .remark"), ["idle was never called"]);
});

test("the part of a line that did not run is marked, however columns are counted", async (t) => {
  write("src/a.js", "\tif ('é') stop(); // no\n");
  const span = (from, to) => ({ start: { line: 1, column: from }, end: { line: 1, column: to } });
  const file = {
    path: "a.js",
    statementMap: { 0: span(1, 17), 1: span(10, 17) },
    s: { 0: 1, 1: 0 },
  };
  write(
    "nyc.json",
    JSON.stringify({ "a.js": { ...file, fnMap: {}, branchMap: {}, f: {}, b: {} } }),
  );
  const script = await open(t, ["render", "nyc.json", "--source", "src"], "#file=a.js");
  assert.deepEqual(await script.texts(".partly mark"), ["stop();"]);

  write("src/a.go", '\tif "é" == s { stop() }\n\tif b {\n\t\tstop()\n\t}\n');
  write(
    "go.out",
    "mode: set\na.go:1.2,1.15 1 1\na.go:1.15,1.25 1 0\na.go:2.2,2.7 1 1\na.go:2.7,4.3 1 0\n",
  );
  const go = await open(t, ["render", "go.out", "--source", "src"], "#file=a.go");
  assert.deepEqual(await go.texts(".partly mark"), ["{ stop() }"]);
});

test("files group by folder, worst first, and one at 0% says so", async (t) => {
  const files = {
    "a/all.c": [1, 1],
    "a/most.c": [1, 1, 0],
    "b/half.c": [1, 0],
    "b/none.c": [0, 0],
  };
  write(
    "many.info",
    Object.entries(files)
      .map((each) => record(...each))
      .join(""),
  );
  const { texts, rows, click } = await open(t, ["render", "many.info"]);
  assert.deepEqual(await rows(), [
    ["b/", "25.0%", "3"],
    ["none.cnever ran", "0.0%", "2"],
    ["half.c", "50.0%", "1"],
    ["a/", "80.0%", "1"],
    ["most.c", "66.6%", "1"],
    ["all.c", "100.0%", "0"],
  ]);
  await click("td button", "b/");
  await click("th button", "file");
  assert.deepEqual(await texts("td bdi"), ["a/", "all.c", "most.c", "b/", "none.c"]);
});

test("a folder's totals include its subfolders", async (t) => {
  write("deep.info", record("a/top.c", [1]) + record("a/b/low.c", [0, 0, 1]) + record("z.c", [1]));
  const { rows } = await open(t, ["render", "deep.info"]);
  assert.deepEqual((await rows()).slice(0, 2), [
    ["a/", "50.0%", "2"],
    ["b/", "33.3%", "2"],
  ]);
});

test("a profile that lists only hits does not claim that nothing was missed", async (t) => {
  const args = [
    "render",
    write("hits.txt", "a.star:1:1-5\n"),
    "--from",
    "starlark",
    "--mode",
    "coverage",
  ];
  const { texts } = await open(t, args, "#file=a.star");
  assert.match((await texts(".listing-heading .note"))[0], /what was missed is not known/);
  assert.doesNotMatch((await texts("main"))[0], /Nothing was missed/);
});

test("source has syntax colours, and marks beside the scrollbar that lead to their lines", async (t) => {
  write("src/c.c", `/* é𝄞 */ return "a";\n${"x;\n".repeat(299)}`);
  write(
    "c.info",
    record(
      "c.c",
      range(1, 300).map((line) => Number(line !== 250)),
    ),
  );
  const { tab, texts } = await open(t, ["render", "c.info", "--source", "src"], "#file=c.c");
  assert.deepEqual(await texts("[class^=token-]"), ["/* é𝄞 */", "return", '"a"']);
  await tab.click(".scroll-marks .missed");
  assert.deepEqual(await texts(".target th"), ["250"]);
});

test("the hottest lines show their code, and on a phone no value covers another", async (t) => {
  const { tab, texts } = await open(t, ["render", lines(), "--source", "src"], "#view=source");
  assert.deepEqual((await texts("td.code")).slice(0, 2), ["text 140;", "text 100;"]);
  await tab.setViewport({ width: 380, height: 700 });
  await tab.waitForFunction(() => innerWidth === 380);
  const overflow = (cells) => cells.some((cell) => cell.scrollWidth > cell.clientWidth + 1);
  assert.equal(await tab.$$eval(".hot-lines td", overflow), false);
});

test("a long list of missed lines opens, and each leads to its line", async (t) => {
  const { tab, texts, click } = await open(t, ["render", gaps(), "--source", "src"]);
  await click("td button", "and 2 more");
  assert.deepEqual(await texts(".ranges a"), ["9–10", "30", "50", "70", "90", "110", "130", "390"]);
  await click(".ranges a", "390");
  assert.deepEqual(await texts(".target th"), ["390"]);
  assert.ok(await isTargetInView(tab));
});

test("n and p jump between missed lines, except while typing", async (t) => {
  const { tab, texts } = await open(t, ["render", gaps(), "--source", "src"], "#file=gaps.c");
  for (const [key, line] of [
    ["n", 9],
    ["n", 20],
    ["n", 30],
    ["p", 20],
    ["p", 9],
    ["p", 390],
  ]) {
    await tab.keyboard.press(key);
    assert.deepEqual(await texts(".target th"), [`${line}`]);
    assert.ok(await isTargetInView(tab));
  }
  await tab.type("#search", "n");
  assert.deepEqual(await texts(".target th"), ["390"]);
});

test("a line's link opens a long file there, and draws little else", async (t) => {
  numbered("long.c", 100_000);
  const args = ["render", write("long.info", record("long.c", [1, 0])), "--source", "src"];
  const { tab, texts } = await open(t, args, "#file=long.c&line=90000");
  assert.deepEqual(await texts(".target .code"), ["text 90000;"]);
  assert.ok(await isTargetInView(tab));
  assert.match(await tab.$eval(".target a", (link) => link.href), /#file=long\.c&line=90000$/);
  assert.ok((await texts(".code")).length < 1500);
  await tab.evaluate(() => scrollTo(0, 0));
  await tab.waitForSelector("a[href$='line=1']", { timeout: 5000 });
});

test("a patch shows its lines in their context, with its own totals", async (t) => {
  const args = [gaps(), "--patch", write("change.diff", PATCH)];
  const { hit, found } = shown(...args).coverage.lines;
  for (const [source, first, last] of [
    [["--source", "src"], 26, 33],
    [[], 28, 31],
  ]) {
    const { tab, texts, click } = await open(t, ["render", ...args, ...source]);
    assert.deepEqual(await texts(".patch dd"), [`50.0% (${hit}/${found})`]);
    await click("td button", "gaps.c");
    assert.deepEqual(
      await texts(".code"),
      range(first, last).map((line) => `text ${line};`),
    );
    assert.deepEqual(await cellsOf(tab, ".hit, .missed"), [
      ["29", "3", "", "+", "text 29;"],
      ["30", "0", "✗ missed", "+", "text 30;"],
    ]);
  }
});

test("lines and keys work in a notebook's frame", async (t) => {
  const { tab } = await open(t, ["render", gaps(), "--source", "src"]);
  const notebook = write("notebook.html", "<iframe width=1000 height=600></iframe>");
  const report = readFileSync(join(folder, "report.html"), "utf8");
  const other = await tab.browser().newPage();
  t.after(() => other.close());
  await other.goto(pathToFileURL(join(folder, notebook)).href);
  const show = (frame, text) =>
    new Promise((onload) => Object.assign(frame, { srcdoc: text, onload }));
  await other.$eval("iframe", show, report);
  const frame = await (await other.$("iframe")).contentFrame();
  await frame.click(".ranges a");
  await other.keyboard.press("n");
  assert.equal(await frame.$eval(".target th", (cell) => cell.textContent), "20");
});

test("axe finds nothing serious in the views of source, in either theme", async (t) => {
  const axe = readFileSync(createRequire(import.meta.url).resolve("axe-core"), "utf8");
  numbered("few.c", 12);
  write("few.info", record("a/few.c", [1, 0, 1], "BRDA:3,0,0,0\n") + record("b/none.c", [0]));
  const pages = [
    [["few.info"], ["", "file=a/few.c&line=2"]],
    [
      [gaps(), "--patch", write("change.diff", PATCH)],
      ["", "file=gaps.c"],
    ],
    [[lines()], ["view=source", "view=source&fn=main"]],
  ];
  for (const [args, hashes] of pages) {
    const { tab } = await open(t, ["render", ...args, "--source", "src"]);
    await tab.evaluate(axe);
    for (const hash of hashes.flatMap((it) => [`${it}&theme=light`, `${it}&theme=dark`])) {
      await tab.evaluate(`state = new URLSearchParams("${hash}"); render()`);
      const { violations } = await tab.evaluate("axe.run({ resultTypes: ['violations'] })");
      const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
      assert.deepEqual(
        serious.map((it) => `${hash} ${it.id} ${it.nodes[0].html}`),
        [],
      );
    }
  }
});
