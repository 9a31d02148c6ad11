// A View in Chromium, behind the official host bridge, which checks each of its messages.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { AppBridge } from "@modelcontextprotocol/ext-apps/app-bridge";
import { launch } from "./browser.js";
import { authorization, connect, overHTTP } from "./connect.js";

const api = (path, init) => fetch(new URL(`/v1/lineages/main/${path}`, process.env.MCP_URL), { headers: authorization, ...init });
const logText = async () => (await api("log?limit=1000")).text();

const client = await connect(overHTTP(), "2025-11-25");
const { tools } = await client.listTools();
const { contents } = await client.readResource({ uri: tools.find((tool) => tool.name === "waiting")._meta.ui.resourceUri });

const browser = await launch();
const page = await browser.newPage({ viewport: { width: 760, height: 720 } });
const troubles = [];
page.on("pageerror", (error) => troubles.push(error.message));
page.on("request", (request) => troubles.push(`a request for ${request.url()}`));

const transport = { start() {}, close() {}, send: (message) => page.evaluate((text) => deliver(text), JSON.stringify(message)) };
await page.exposeFunction("bridge", (message) => transport.onmessage(JSON.parse(message)));
await page.setContent(readFileSync("host.html", "utf8"));
const bridge = new AppBridge(client, { name: "host", version: "1" }, { serverTools: {} }, { hostContext: { theme: "light" } });
bridge.onerror = (error) => troubles.push(error.message);
bridge.oninitialized = async () => {
  await bridge.sendToolInput({ arguments: { limit: 8 } });
  await bridge.sendToolResult(await client.callTool({ name: "waiting", arguments: { limit: 8 } }));
};
await bridge.connect(transport);

const before = await logText();
await page.evaluate((html) => show(html), contents[0].text);
const view = page.frameLocator("iframe");
const shows = (id, text) => view.locator(id, { hasText: text }).waitFor();
const row = (index) => view.locator("#rows tr").nth(index);
// A key, unlike a click, cannot miss while the host resizes the frame.
const press = (name) => view.getByRole("button", { name }).press("Enter");

await shows("#place", "Page 1 ");
for (let number = 2; number <= 51; number++) {
  await view.locator("#next").dispatchEvent("click");
  await shows("#place", `Page ${number} `);
}
const order = (index) => String(9007199254740993n + 2n * BigInt(400 + index));
assert.deepEqual(await row(2).locator("td").allTextContents(), [order(2), `<img src=x onerror="document.title='run'"> "12"`, "502"]);
assert.ok(await view.locator("#next").isDisabled());
await row(2).click();
await shows("#why", "refund.requested");
assert.equal(await view.locator("img").count(), 0);
assert.equal(await logText(), before);

for (const theme of process.env.SCREENSHOTS ? ["dark", "light"] : []) {
  bridge.setHostContext({ theme });
  await view.locator(`html[style*=${theme}]`).waitFor();
  await page.screenshot({ path: `${process.env.SCREENSHOTS}/view-${theme}.png` });
}

await view.locator("#reason").fill("checked");
await press("approve");
await shows("#place", "7 rows");
await shows("#notice", "recorded at head");
const gained = JSON.parse(await logText()).records.slice(JSON.parse(before).records.length);
assert.deepEqual(gained.map((record) => record.kind), ["effect.admitted", "effect.started", "refund.approved", "effect.result"]);
assert.equal(gained[2].payload.reason, "checked");

// The row changes behind the page that shows it.
await row(0).press("Enter");
await api("observations", { method: "POST", body: `{"kind":"refund.requested","payload":{"order":${order(0)},"customer":"customer 400","cents":99999}}` });
await press("approve");
await shows("#notice", "Nothing was approved");
await shows("#rows", "99999");

assert.deepEqual(troubles, []);
await browser.close();
await client.close();
