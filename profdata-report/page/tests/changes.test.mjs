// From a verdict or a history to the line that changed.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import axe from "axe-core";
import { folder, open, profdata, write } from "./support.mjs";

const git = (...args) =>
  execFileSync(
    "git",
    [
      "-C",
      join(folder, "repo"),
      "-c",
      "user.name=test",
      "-c",
      "user.email=test@example.invalid",
      "-c",
      "commit.gpgsign=false",
      ...args,
    ],
    { encoding: "utf8" },
  ).trim();

/**
 * Twelve commits. The fifth adds a line to `scan` that calls `check`, and the ninth doubles `load`.
 * The last puts two lines above both, so the checkout's lines are not those of the change.
 */
function repository() {
  mkdirSync(join(folder, "repo"));
  git("init", "-q");
  return Array.from({ length: 12 }, (_, at) => {
    const [isSlow, top] = [at >= 4, at === 11 ? 2 : 0];
    const body = ["void scan() {", "  step();", ...(isSlow ? ["  check(all);"] : []), "}"];
    write("repo/app.c", `${"//\n".repeat(top)}${body.join("\n")}\n`);
    git("add", ".");
    git("commit", "-q", "--allow-empty", "-m", `${at}`);
    const call = (name, line, cost) => `cfn=${name}\ncalls=1 1\n${line} ${cost}\n`;
    const costs = { scan: isSlow ? 7000 : 4000, load: at >= 8 ? 2000 : 1000, idle: 9000 };
    const profile = [
      "# callgrind format\nevents: Ir\nfl=app.c\n",
      `fn=scan\n${top + 2} 4000\n${isSlow ? `${call("check", top + 3, 3000)}fn=check\n1 3000\n` : ""}`,
      `fn=load\n1 ${costs.load}\nfn=idle\n1 ${costs.idle}\n`,
      `fn=main\n${Object.entries(costs)
        .map(([name, cost]) => call(name, 1, cost))
        .join("")}`,
    ];
    const [run, commit] = [write(`run${at}.out`, profile.join("")), git("rev-parse", "HEAD")];
    profdata("pack", run, run, "--append", "nightly", "--label", `commit=${commit}`);
    return commit;
  });
}
const commits = repository();
const HISTORY = ["history", "nightly", "--by", "commit", "--source", "repo"];
const SCAN = "scan and its callees";

test("clicks alone lead from a history's first screen to the changed line", async (t) => {
  const { tab, texts, rows, click, isInView } = await open(t, HISTORY);
  assert.deepEqual(
    await texts(".changes td.place"),
    [8, 8, 4, 4].map((at) => commits[at].slice(0, 8)),
  );
  await click(".changes button", SCAN);
  assert.deepEqual(await texts(".flame div"), ["scan", "check"]);
  await tab.hover("#frame-1");
  assert.deepEqual(await texts(".detail b"), ["4,000 → 7,000 per run (+3,000, +75.0%)"]);
  assert.deepEqual(await rows(".callees"), [["check", "0 → 3,000 per run (new)"]]);
  await click(".pointer button", "app.c:3");
  const cells = await tab.$eval(".target", (row) => [...row.cells].map((it) => it.textContent));
  assert.deepEqual(cells, ["3", "", "3,000", "+3,000", "+", "  check(all);"]);
  assert.ok(await isInView(".target .code"));
});

test("a mark in the chart opens its change, and the table sorts", async (t) => {
  const { texts, click } = await open(t, HISTORY);
  await click(".changes th button", "after");
  assert.deepEqual(await texts(".changes td button"), ["total", "total", SCAN, "load"]);
  await click(".changes th button", "after");
  assert.deepEqual(await texts(".changes td button"), ["load", SCAN, "total", "total"]);
  await click("button.mark", commits[4].slice(0, 8));
  assert.deepEqual(await texts(".change-heading h2"), [SCAN]);
});

test("on a phone, a change's size and its line are on the screen", async (t) => {
  const { tab, click } = await open(t, HISTORY);
  await tab.setViewport({ width: 380, height: 700 });
  await tab.waitForFunction(() => innerWidth === 380);
  const edges = (selector) =>
    tab.$eval(selector, (found) => [
      found.getBoundingClientRect().left,
      found.getBoundingClientRect().right,
    ]);
  assert.ok((await edges("td.change"))[1] <= 380);
  await click(".changes button", SCAN);
  await tab.click("#changed-line");
  const [left, right] = await edges(".target .code");
  assert.ok(right <= 380 && right - left > 180, `${left} to ${right}`);
});

test("a check's page opens on its verdict, which leads to the line", async (t) => {
  git("checkout", "-q", commits[4]);
  t.after(() => git("checkout", "-q", commits[11]));
  const sides = ["--base", "run3.out", "run3.out", "--head", "run4.out", "run4.out"];
  const { texts, click } = await open(t, ["check", ...sides, "--source", "repo"], "", 1);
  assert.deepEqual(await texts(".banner .outcome"), ["failed"]);
  await click(".changes button", SCAN);
  assert.deepEqual(await texts(".pointer code"), ["check(all);"]);
});

test("a statement's change leads to its line", async (t) => {
  write("a.star", "x = 1\nslow(x)\n");
  const run = (name, seconds) =>
    write(
      name,
      `File,Span,Duration(s),Count\n"TOTAL","",${seconds + 1},2\n"a.star","1:1-6",1,1\n"a.star","2:1-8",${seconds},1\n`,
    );
  const { tab, texts, click } = await open(t, [
    "diff",
    run("base.csv", 1),
    run("head.csv", 3),
    "--source",
    ".",
  ]);
  await click("td button", "a.star");
  assert.deepEqual(await texts(".target .code"), ["slow(x)"]);
  assert.equal(await tab.$(".missing"), null);
});

test("axe finds nothing serious in a change, in either theme", async (t) => {
  const { tab } = await open(t, HISTORY);
  await tab.evaluate(axe.source);
  for (const id of ["theme", "theme", "change-0", "theme", "changed-line", "theme"]) {
    await tab.evaluate((id) => document.getElementById(id).click(), id);
    const { violations } = await tab.evaluate(() => axe.run({ resultTypes: ["violations"] }));
    const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
    assert.deepEqual(
      serious.map((it) => `${id}: ${it.id} ${it.nodes[0].html}`),
      [],
    );
  }
});
