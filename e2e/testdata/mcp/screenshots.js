// Photographs each page of the demo's console, wide and narrow, light and dark.
// Usage: node screenshots.js FOLDER [PAGE...], with tarski on the PATH and CHROMIUM set.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { launch } from "./browser.js";

const [folder, ...only] = process.argv.slice(2);
const demo = spawn("tarski", ["demo", "--serve"], { stdio: ["ignore", "pipe", "inherit"] });
process.on("exit", () => demo.kill());
let link;
for await (const line of createInterface(demo.stdout)) if ((link = line.match(/http:\S+/)?.[0])) break;

const browser = await launch();
const page = await browser.newPage();
const visit = (address) => page.goto(new URL(address, link).href);

async function photograph(name) {
  if (only.length && !only.includes(name)) return;
  for (const [size, viewport] of Object.entries({ wide: { width: 1360, height: 800 }, narrow: { width: 390, height: 800 } })) {
    await page.setViewportSize(viewport);
    if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth)) console.log(`${name} overflows when ${size}`);
    for (const colorScheme of ["light", "dark"]) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: `${folder}/${name}-${size}-${colorScheme}.png`, fullPage: true });
    }
  }
}

await visit("./");
await photograph("sign-in");
await visit(link);
await setTimeout(6000); // so that the plots have samples, and things have an age
// Each is an address, and perhaps a link to follow from it.
const pages = {
  attention: ["./"],
  effect: ["./", "#reconcile_required [data-row]"],
  blocked: ["./", "#blocked [data-row]"],
  hold: ["./", "#held [data-row]"],
  effects: ["effects?lineage=main"],
  succeeded: ["effects?lineage=main&state=succeeded", "[data-row]"],
  approvals: ["approvals"],
  runs: ["runs"],
  run: ["runs", "[data-row]"],
  lineages: ["lineages"],
  lineage: ["lineage?lineage=main&head=12"],
  facts: ["facts"],
  proof: ["facts?relation=awaiting_approval", "[data-row]"],
  rules: ["rules"],
  relation: ["rules?relation=decision.approved.refund"],
  calm: ["./?lineage=web:eu"],
  missing: ["lineage?lineage=none"],
  queues: ["queues"],
  queue: ["queue?name=refunds"],
};
for (const [name, [address, selector]] of Object.entries(pages)) {
  await visit(address);
  if (selector) await visit(await page.locator(selector).first().getAttribute("href"));
  await photograph(name);
}
await browser.close();
process.exit();
