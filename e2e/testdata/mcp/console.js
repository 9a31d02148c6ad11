// The console in Chromium, by keyboard alone.
import assert from "node:assert/strict";
import { launch } from "./browser.js";

const { CONSOLE, TOKEN, HOSTILE } = process.env;
const post = async (path, body) => {
  const response = await fetch(`${CONSOLE}/v1/${path}`, { method: "POST", headers: { Authorization: `Bearer ${TOKEN}` }, body: JSON.stringify(body) });
  assert.ok(response.ok, await response.text());
};

const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1280, height: 600 } });
page.setDefaultTimeout(60_000);
const troubles = [];
page.on("pageerror", (error) => troubles.push(error.message));
page.on("console", (message) => message.text().includes("Content Security Policy") && troubles.push(message.text()));
page.on("request", (request) => request.url().startsWith(CONSOLE) || troubles.push(`a request for ${request.url()}`));

const { keyboard } = page;
const shows = (selector, text) => page.locator(selector, { hasText: text }).first().waitFor();
const focused = (selector) => page.evaluate((selector) => document.activeElement.matches(selector), selector);
const leaveBy = (key) => Promise.all([page.waitForEvent("load"), keyboard.press(key)]);
// Coming back to the tab asks for an update at once, which spares the wait between two.
const hurry = () => page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
async function tabTo(selector) {
  for (let tabs = 0; !(await focused(selector)); tabs++) {
    assert.ok(tabs < 60, `the keyboard cannot reach ${selector}`);
    await keyboard.press("Tab");
  }
}

await page.goto(CONSOLE);
await tabTo("[name=token]");
await keyboard.insertText(TOKEN);
await leaveBy("Enter");
await shows("#reconcile_required li", HOSTILE);

// Another attempt parks, and appears by itself while the first row keeps the focus.
await keyboard.press("j");
await post("lineages/main/observations", { kind: "order", payload: { name: "second" } });
await shows("#reconcile_required li", "second");
assert.ok(await focused("#reconcile_required li:first-child a"));

await leaveBy("Enter");
await shows("#request", "POST http");
await shows("#proof svg .stored", "ordered(");
await tabTo("#history summary");
await keyboard.press("Enter");
await shows("#history pre", "<script>document.title='run'</script>");
await tabTo("[name=outcome]");
await keyboard.press("Space");
await tabTo("[name=reason]");
await keyboard.insertText("it is in");

// An update leaves a half-typed reason, the focus, open details, the proof and the scroll as they were.
const scrolled = await page.evaluate(() => ((document.querySelector(".crumbs a").textContent = "outdated"), scrollBy(0, 40), scrollY));
await hurry();
await shows(".crumbs", "main");
assert.ok(await page.locator("#history details[open]").count());
assert.ok(scrolled > 0);
assert.equal(await page.evaluate(() => scrollY), scrolled);
await keyboard.insertText(" their books");
await tabTo("#proof svg a");
await page.locator("#proof .edge.traced").waitFor({ state: "attached" });
await tabTo("#proof summary");
await keyboard.press("Enter");
await shows("#proof pre", `ordered(${JSON.stringify(HOSTILE)})`);
await tabTo("[name=reason]");
await leaveBy("Enter");
await shows("[role=status]", "left the effect succeeded");
assert.equal(await page.locator("main img, main script").count(), 0);

// A form that was begun is not swapped for one about a newer attempt, and is refused if it is sent.
await keyboard.press("g");
await leaveBy("a");
await keyboard.press("j");
await leaveBy("Enter");
await tabTo("[name=outcome]");
await keyboard.press("Space");
await tabTo("[name=reason]");
await keyboard.insertText("too late");
await post(`reconcile/${await page.locator("[name=attempt]").inputValue()}/resolve`, { outcome: "retry" });
await post("idle", {});
await hurry();
await shows("#alert", "changed since you began");
await leaveBy("Enter");
await shows("[role=alert]", "reconcile.attempt.stale");

await page.context().setOffline(true);
await hurry();
await shows("#alert", "cannot be reached");

assert.notEqual(await page.title(), "run");
assert.deepEqual(troubles, []);
await browser.close();
