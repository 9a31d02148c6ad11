// Pages of one relation. A row's values reach the document only as text.

const $ = (id) => document.getElementById(id);
const make = (tag, textContent, className = "") => Object.assign(document.createElement(tag), { textContent, className });

// asked is the call that opened the View, and cursors leads from its page to the one shown.
let asked = {};
let cursors = [""];
let page = null;
// chosen is the open row, with the head that it was seen at and the key of each approval of it.
let chosen = null;
let busy = false;

const inLineage = (args) => (asked.lineage ? { ...args, lineage: asked.lineage } : args);

function tell(text, failed = false) {
  Object.assign($("notice"), { textContent: text, hidden: !text, className: failed ? "failed" : "" });
}

function enable() {
  $("refresh").disabled = busy;
  $("previous").disabled = busy || cursors.length < 2;
  $("next").disabled = busy || !page?.cursor;
  for (const button of $("approvals").querySelectorAll("button")) button.disabled = busy;
}

// act runs one action at a time, and shows why it failed.
async function act(action) {
  if (busy) return;
  busy = true;
  tell("");
  enable();
  try {
    await action();
  } catch (error) {
    tell(error.message, true);
  }
  busy = false;
  enable();
}

function show(next) {
  page = next;
  chosen = null;
  $("detail").hidden = true;
  const count = page.rows.length;
  $("place").textContent = `Page ${cursors.length} · ${count} ${count === 1 ? "row" : "rows"} · head ${page.head}`;
  $("rows").replaceChildren(...page.rows.map(tableRow));
  $("page").scrollTop = 0;
}

function tableRow(row) {
  const tr = make("tr", "");
  tr.append(...settings.columns.map(([name, type]) => make("td", String(row[name]), type)));
  tr.tabIndex = 0;
  tr.onclick = () => choose(row, tr);
  tr.onkeydown = (event) => event.key === "Enter" && choose(row, tr);
  return tr;
}

async function turnTo(path) {
  const { lineage, idempotency_key, ...query } = asked;
  const input = { ...query, cursor: path.at(-1) };
  const next = await callTool(settings.pager ?? settings.tool, inLineage(settings.pager ? { tool: settings.tool, input } : input));
  cursors = path;
  show(next);
}

// literal spells a value as a rule would.
function literal(value, type) {
  if (type === "text") return JSON.stringify(value);
  return type === "float" && !/[.e]/.test(value) ? `${value}.0` : value;
}

const freshKey = () => crypto.getRandomValues(new BigUint64Array(2)).join("-");

async function choose(row, tr) {
  if (busy || chosen?.row === row) return;
  const mine = (chosen = { row, head: Number(page.head), key: freshKey() });
  $("rows").querySelector("[aria-current]")?.removeAttribute("aria-current");
  tr.setAttribute("aria-current", "true");
  $("cells").replaceChildren(...settings.columns.flatMap(([name]) => [make("dt", name), make("dd", String(row[name]))]));
  $("reason").value = "";
  $("detail").hidden = false;
  if (!settings.why) return;
  Object.assign($("why"), { textContent: "Proving…", hidden: false });
  const values = settings.columns.map(([name, type]) => literal(row[name], type));
  const proof = await callTool(settings.why, inLineage({ subject: `${settings.relation}(${values.join(", ")})`, at: mine.head })).then(
    (answer) => answer.explanation,
    (error) => error.message,
  );
  if (chosen === mine) $("why").textContent = proof;
}

// approve keeps its key, so that pressing again after a lost answer records nothing more.
async function approve(tool) {
  if (Object.values(chosen.row).includes("[masked]")) throw new Error("A row with masked values cannot be approved.");
  const row = Object.fromEntries(settings.columns.map(([name, type]) => [name, type === "float" ? Number(chosen.row[name]) : chosen.row[name]]));
  const args = inLineage({ row, head: chosen.head, idempotency_key: chosen.key });
  if ($("reason").value) args.reason = $("reason").value;
  try {
    const { head } = await callTool(tool, args);
    tell(head ? `${tool}: recorded at head ${head}.` : `${tool}: recorded.`);
  } catch (error) {
    if (error.code !== "approval.stale") throw error;
    tell("Nothing was approved: the row has changed since it was shown. These are the rows now.", true);
  }
  await turnTo(cursors);
}

$("relation").textContent = settings.relation;
$("columns").append(...settings.columns.map(([name, type]) => make("th", name, type)));
$("refresh").onclick = () => act(() => turnTo(cursors));
$("previous").onclick = () => act(() => turnTo(cursors.slice(0, -1)));
$("next").onclick = () => act(() => turnTo([...cursors, page.cursor]));
for (const tool of settings.approvals ?? []) {
  $("approvals").append(Object.assign(make("button", tool), { onclick: () => act(() => approve(tool)) }));
  $("approvals").hidden = false;
}

connect({
  "ui/notifications/tool-input": (input) => {
    asked = input.arguments ?? {};
    cursors = [asked.cursor ?? ""];
  },
  "ui/notifications/tool-result": (result) => act(() => show(outputOf(result))),
  "ui/notifications/tool-cancelled": () => act(() => tell("The call was cancelled.", true)),
});
