// The official client, which checks each result against its tool's output schema.
import assert from "node:assert/strict";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { connect, overHTTP } from "./connect.js";

const transports = {
  http: overHTTP,
  stdio: () => new StdioClientTransport({ command: process.env.TARSKI, args: ["mcp", "--app", process.env.APP] }),
};

for (const [name, open] of Object.entries(transports)) {
  for (const revision of ["2025-11-25", "2026-07-28"]) {
    const client = await connect(open(), revision);
    const call = (name, args) => client.callTool({ name, arguments: args });
    const output = async (name, args) => {
      const result = await call(name, args);
      assert.ok(!result.isError, JSON.stringify(result));
      assert.deepEqual(JSON.parse(result.content[0].text), result.structuredContent);
      return result.structuredContent;
    };

    const { tools } = await client.listTools();
    const waiting = tools.find((tool) => tool.name === "waiting");
    assert.equal(waiting.annotations.readOnlyHint, true);
    const { contents } = await client.readResource({ uri: waiting._meta.ui.resourceUri });
    assert.equal(contents[0].mimeType, "text/html;profile=mcp-app");

    const rows = [{ order: 1, customer: "c", cents: 500 }];
    assert.deepEqual((await output("waiting", {})).rows, rows);
    assert.deepEqual((await output("tarski_facts", { relation: "waiting" })).rows, rows);
    assert.match((await output("tarski_why", { subject: "waiting(1, _, _)" })).explanation, /refund\.requested/);
    assert.equal((await output("tarski_why_not", { fact: "waiting(2, _, _)" })).holds, false);
    assert.deepEqual((await output("pay", { order: 7, idempotency_key: "seven" })).json, { id: "id/pay/7" });

    const refused = await call("pay", { order: "seven" });
    assert.equal(refused.isError, true);
    assert.equal(JSON.parse(refused.content[0].text).code, "tool.input.invalid");
    await assert.rejects(call("missing", {}), { code: -32602 });

    console.log(name, client.getNegotiatedProtocolVersion());
    await client.close();
  }
}
