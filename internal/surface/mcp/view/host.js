// The View's side of MCP Apps: JSON-RPC with the page that frames it.

const awaited = new Map();
let lastID = 0;

const send = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");

function request(method, params) {
  return new Promise((resolve, reject) => {
    awaited.set(++lastID, { resolve, reject });
    send({ id: lastID, method, params });
  });
}

// outputOf reads a result's text and gives each number as the string that spells it, since the
// structured content has been through floating point on its way here.
function outputOf(result) {
  const text = result.content?.[0]?.text ?? "";
  const output = JSON.parse(text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g, (token) => (token[0] === '"' ? token : `"${token}"`)));
  if (result.isError) throw Object.assign(new Error(`${output.code}: ${output.detail}`), output);
  return output;
}

const callTool = async (name, args) => outputOf(await request("tools/call", { name, arguments: args }));

function dress({ theme, styles } = {}) {
  const { style } = document.documentElement;
  if (theme) style.colorScheme = theme;
  for (const [name, value] of Object.entries(styles?.variables ?? {})) style.setProperty(name, value);
}

// connect has the host's notifications go to the handlers of their names.
async function connect(handlers) {
  handlers["ui/notifications/host-context-changed"] = dress;
  addEventListener("message", ({ source, data }) => {
    if (source !== parent || data?.jsonrpc !== "2.0") return;
    if (!data.method) {
      const waiter = awaited.get(data.id);
      awaited.delete(data.id);
      if (data.error) waiter?.reject(new Error(data.error.message));
      else waiter?.resolve(data.result);
    } else if (data.id === undefined) {
      handlers[data.method]?.(data.params);
    } else if (data.method === "ping" || data.method === "ui/resource-teardown") {
      send({ id: data.id, result: {} });
    } else {
      send({ id: data.id, error: { code: -32601, message: "the View has no such method" } });
    }
  });
  const { hostContext } = await request("ui/initialize", {
    protocolVersion: "2026-01-26",
    appInfo: { name: "tarski", version: "1" },
    appCapabilities: {},
  });
  dress(hostContext);
  send({ method: "ui/notifications/initialized" });
  new ResizeObserver(() => {
    send({ method: "ui/notifications/size-changed", params: { height: Math.ceil(document.body.getBoundingClientRect().height) } });
  }).observe(document.body);
}
