// @ts-check
// Keeps a page up to date, and adds shortcuts. Every page works without it.

const content = /** @type {HTMLElement} */ (document.getElementById("content"));
const alerts = /** @type {HTMLElement} */ (document.getElementById("alert"));
const light = /** @type {HTMLElement} */ (document.getElementById("live"));

/**
 * Makes an element like another, and keeps every node that it can, and so focus, selection and scroll.
 * Children are matched by id, or else in order.
 * @param {Element} old
 * @param {Element} fresh
 */
function morph(old, fresh) {
  // What the operator has typed, chosen or opened is theirs. A hidden field that makes a form count once is kept too.
  if (old.matches("[data-keep], input:not([type=hidden]), textarea, select")) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  /** @type {Map<string, ChildNode[]>} */
  const unused = new Map();
  for (const child of old.childNodes) unused.set(keyOf(child), [...(unused.get(keyOf(child)) ?? []), child]);
  const pairs = [...fresh.childNodes].map((wanted) => ({ wanted, kept: unused.get(keyOf(wanted))?.shift() }));
  for (const child of [...unused.values()].flat()) child.remove();
  let next = old.firstChild;
  for (const { wanted, kept } of pairs) {
    // Moving an element would take its focus, so only the text before it gives way.
    while (kept instanceof Element && next instanceof Text) next = next.nextSibling;
    if (kept && kept === next) next = kept.nextSibling;
    else old.insertBefore(kept ?? wanted, next);
    if (kept instanceof Element && wanted instanceof Element) morph(kept, wanted);
    else if (kept && kept.nodeValue !== wanted.nodeValue) kept.nodeValue = wanted.nodeValue;
  }
}

/** @param {Node} node */
function keyOf(node) {
  return node instanceof Element ? `${node.nodeName}#${node.getAttribute("id") ?? ""}` : node.nodeName;
}

/** @type {WeakSet<Element>} */
const edited = new WeakSet();
content.addEventListener("input", ({ target }) => {
  const form = target instanceof Element && target.closest("form");
  if (form) edited.add(form);
});

/**
 * A form's id names what it acts on, such as an attempt. One that the operator has begun is never swapped for another.
 * @param {Document} fresh
 */
function wouldLoseForm(fresh) {
  return [...content.querySelectorAll("form[id]")].some(
    (form) => (edited.has(form) || form.contains(document.activeElement)) && !fresh.getElementById(form.id),
  );
}

/**
 * @param {string} label
 * @param {"good" | "paused" | "bad"} tone
 * @param {string} warning
 */
function report(label, tone, warning = "") {
  light.textContent = label;
  light.className = `plain ${tone}`;
  if ((alerts.dataset.warning ?? "") === warning) return;
  alerts.dataset.warning = warning;
  alerts.className = warning && `note ${tone}`;
  const reload = Object.assign(document.createElement("a"), { href: location.pathname + location.search, textContent: "Reload" });
  alerts.replaceChildren(...(warning ? [`${warning} `, reload] : []));
}

let paused = false;
let updated = new Date();

async function update() {
  const since = `This is how things stood at ${updated.toLocaleTimeString()}.`;
  let response, text;
  try {
    response = await fetch(location.href, { headers: { "Tarski-Live": "true" }, signal: AbortSignal.timeout(15_000) });
    text = await response.text();
  } catch {
    return report("Offline", "bad", `The server cannot be reached. ${since}`);
  }
  if (paused) return;
  if (response.status === 401) return report("Signed out", "bad", `Your session has ended. ${since}`);
  if (response.status === 404) return report("Out of date", "paused", `What this page shows is no longer there. ${since}`);
  const fresh = new DOMParser().parseFromString(text, "text/html");
  const wanted = fresh.getElementById("content");
  if (!response.ok || !wanted) return report("Offline", "bad", `The server answers with the error ${response.status}. ${since}`);
  if (wouldLoseForm(fresh)) return report("Out of date", "paused", `This has changed since you began, so look again before you act. ${since}`);
  morph(content, wanted);
  document.title = fresh.title;
  updated = new Date();
  report("Live", "good");
}

async function stayLive() {
  light.hidden = false;
  report("Live", "good");
  light.addEventListener("click", () => {
    paused = !paused;
    report(paused ? "Paused" : "Live", paused ? "paused" : "good");
  });
  // A slow page is asked for less often, and so is one that nobody sees.
  for (let took = 0; ; ) {
    await new Promise((resume) => {
      const timer = setTimeout(resume, Math.min(30_000, Math.max(document.hidden ? 30_000 : 2000, 10 * took)));
      document.onvisibilitychange = () => document.hidden || resume(clearTimeout(timer));
    });
    const began = performance.now();
    if (!paused) await update();
    took = performance.now() - began;
  }
}

// In a graph, the box under the pointer or the focus has its own arrows picked out.
for (const type of ["pointerover", "focusin"]) {
  content.addEventListener(type, ({ target }) => {
    const box = target instanceof Element && target.closest("[data-box]");
    for (const edge of content.querySelectorAll(".traced")) edge.classList.remove("traced");
    if (!box) return;
    for (const edge of box.parentElement?.querySelectorAll(`[data-ends~="${box.getAttribute("data-box")}"]`) ?? []) edge.classList.add("traced");
  });
}

/** @param {number} by */
function moveRow(by) {
  const rows = /** @type {HTMLElement[]} */ ([...content.querySelectorAll("[data-row]")]);
  const at = rows.findIndex((row) => row.closest("li, tr")?.contains(document.activeElement));
  rows[Math.max(0, at + by)]?.focus();
}

/** @type {Record<string, () => void>} */
const shortcuts = {
  "/": () => document.getElementById("go")?.focus(),
  "?": () => document.getElementById("keys")?.togglePopover(),
  j: () => moveRow(1),
  k: () => moveRow(-1),
};

let lastKey = "";
document.addEventListener("keydown", (event) => {
  const typing = event.target instanceof Element && event.target.matches("input, textarea, select");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const section = lastKey === "g" && document.querySelector(`a[data-key="${CSS.escape(event.key)}"]`);
  lastKey = event.key;
  if (section instanceof HTMLElement) section.click();
  else if (Object.hasOwn(shortcuts, event.key)) shortcuts[event.key]();
  else return;
  event.preventDefault();
});

if (content.hasAttribute("data-live")) stayLive();
