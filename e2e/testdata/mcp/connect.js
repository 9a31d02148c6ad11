import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

export const authorization = { Authorization: `Bearer ${process.env.MCP_TOKEN}` };

export const overHTTP = () => new StreamableHTTPClientTransport(new URL(process.env.MCP_URL), { requestInit: { headers: authorization } });

export async function connect(transport, revision) {
  const mode = revision === "2026-07-28" ? { pin: revision } : "legacy";
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
  await client.connect(transport);
  return client;
}
