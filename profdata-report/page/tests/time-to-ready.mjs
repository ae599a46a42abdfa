// Prints, for each file, the median milliseconds from opening it until its first frame is drawn.

import { pathToFileURL } from "node:url";
import { launch } from "./browser.mjs";

const ROUNDS = 9;
const files = process.argv.slice(2);
const times = files.map(() => /** @type {number[]} */ ([]));
const browser = await launch();
for (let round = 0; round < ROUNDS; round++) {
  for (const [index, file] of files.entries()) {
    const tab = await browser.newPage();
    await tab.goto(pathToFileURL(file).href, { waitUntil: "load" });
    const drawn = () =>
      new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))));
    times[index].push(Number(await tab.evaluate(drawn)));
    await tab.close();
  }
}
await browser.close();
console.log(JSON.stringify(times.map((each) => each.sort((a, b) => a - b)[ROUNDS >> 1])));
