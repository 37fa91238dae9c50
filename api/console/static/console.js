// Every page works without this file. It adds refreshing, relative times, confirmations and shortcuts.
"use strict";

const RELATIVE = new Intl.RelativeTimeFormat("en", { numeric: "always", style: "short" });
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];

function tellTimes() {
  for (const time of document.querySelectorAll("time")) {
    const seconds = (Date.parse(time.dateTime) - Date.now()) / 1000;
    const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
    const soon = seconds > 5 ? "in under a minute" : "just now";
    time.textContent = unit ? RELATIVE.format(Math.round(seconds / size), unit) : soon;
  }
}

// A region marked data-live is replaced only if the server's version of it changed, so typing survives.
const regionsOf = (page) => [...page.querySelectorAll("[data-live]")];
const served = new Map(regionsOf(document).map((region) => [region.id, region.innerHTML]));

function update(region) {
  const shown = document.getElementById(region.id);
  if (!shown || served.get(region.id) === region.innerHTML) return;
  served.set(region.id, region.innerHTML);
  const focused = shown.contains(document.activeElement) && document.activeElement.id;
  for (const details of region.querySelectorAll("details[id]")) {
    details.open = document.getElementById(details.id)?.open ?? details.open;
  }
  for (const box of region.querySelectorAll("textarea[id], input[id], select[id]")) {
    // The old box moves into the new markup, with what was typed and where the cursor was.
    box.replaceWith(document.getElementById(box.id) ?? box);
  }
  shown.replaceChildren(...region.childNodes);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

// What was typed into a page that must close waits in this tab, and is put back when the page opens again.
const typedKey = (box) => `typed ${location.pathname} ${box.id}`;

function keepTyped(sentForm) {
  for (const box of document.querySelectorAll("textarea[id]")) {
    if (box.value && box.form !== sentForm) sessionStorage.setItem(typedKey(box), box.value);
  }
}

for (const box of document.querySelectorAll("textarea[id]")) {
  box.value = sessionStorage.getItem(typedKey(box)) ?? box.value;
  sessionStorage.removeItem(typedKey(box));
}

// A longer form, such as a draft, would not survive a reload. Its page stays, and only the live regions go.
let holdsEdits = false;
addEventListener("input", ({ target }) => {
  holdsEdits ||= target.form?.method === "post" && !target.matches("textarea[id], [data-live] *");
});

function closePage() {
  if (!holdsEdits) {
    keepTyped();
    return location.reload();
  }
  for (const region of regionsOf(document)) region.replaceChildren();
  served.clear();
  document.getElementById("closed").hidden = false;
}

async function refresh() {
  const response = await fetch(location.href, { redirect: "manual" });
  // Signed out, no longer allowed, or what the page showed is gone: the server's own answer says which.
  if (response.type === "opaqueredirect" || [403, 404].includes(response.status)) return closePage();
  if (!response.ok) throw new Error(response.statusText);
  document.getElementById("closed").hidden = true;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  regionsOf(page).forEach(update);
  document.body.dataset.refresh = page.body.dataset.refresh;
  tellTimes();
}

async function keepRefreshing() {
  while (Number(document.body.dataset.refresh)) {
    await new Promise((wake) => setTimeout(wake, document.body.dataset.refresh * 1000));
    if (document.hidden) continue;
    document.getElementById("offline").hidden = await refresh().then(() => true, () => false);
  }
}

function openLinkedStep() {
  const step = document.getElementById(location.hash.slice(1));
  if (step instanceof HTMLDetailsElement) step.open = true;
}

// Unlike a link, going back brings a refused form back as it was filled in.
function offerWayBack(button) {
  if (!button || !document.referrer.startsWith(location.origin)) return;
  button.hidden = false;
  button.addEventListener("click", () => history.back());
}

// A second press while the first is on its way would be refused, or would make a second key.
let sending = false;
addEventListener("pageshow", () => (sending = false));
addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (sending || (question && !confirm(question))) return event.preventDefault();
  if (event.target.closest("main")) keepTyped(event.target);
  sending = true;
  setTimeout(() => (sending = false), 5000);
});

// A shortcut takes keys that type nothing, so no slip of typing presses a button. On a Mac, Option types.
const IS_MAC = navigator.platform.startsWith("Mac");
const hint = document.getElementById("shortcuts");
if (hint) hint.hidden = false;
if (hint && IS_MAC) hint.querySelector("kbd").textContent = "Control+Option";

addEventListener("keydown", (event) => {
  if (event.altKey && event.ctrlKey === IS_MAC && !event.metaKey) {
    const letter = IS_MAC ? event.code.replace("Key", "") : event.key;
    const button = document.querySelector(`[data-key="${CSS.escape(letter.toLowerCase())}"]`);
    if (button) event.preventDefault();
    if (!event.repeat) button?.click();
  } else if (/^\S$/u.test(event.key) && !event.ctrlKey && !event.metaKey) {
    const inField = event.target.matches("textarea, select, input:not([type=radio], [type=checkbox])");
    const note = inField ? null : document.querySelector("[data-takes-typing]");
    note?.focus();
    note?.setSelectionRange(note.value.length, note.value.length);
  }
});

// A list's runs are ticked all at once, and at least one must be before they are sent.
function offerTicking(form) {
  if (!form) return;
  const boxes = () => [...form.elements].filter((box) => box.type === "checkbox");
  const [all, send] = form.querySelectorAll("button");
  const count = () => {
    const ticked = new Set(boxes().filter((box) => box.checked).map((box) => box.value)).size;
    send.disabled = !ticked;
    send.textContent = `Add ${ticked || "ticked"} run${ticked === 1 ? "" : "s"} to a dataset`;
    all.textContent = boxes().every((box) => box.checked) ? "Untick all" : "Tick all";
  };
  all.hidden = false;
  all.addEventListener("click", () => {
    const wanted = !boxes().every((box) => box.checked);
    for (const box of boxes()) box.checked = wanted;
    count();
  });
  new MutationObserver(count).observe(document.getElementById("list"), { childList: true });
  for (const event of ["change", "pageshow"]) addEventListener(event, count);
}

offerTicking(document.getElementById("ticked"));
// A page that answers a POST takes its own address, so that a reload sends nothing again.
const address = document.querySelector("[data-address]")?.dataset.address;
if (address) history.replaceState(null, "", address);

addEventListener("hashchange", openLinkedStep);
offerWayBack(document.getElementById("back"));
openLinkedStep();
tellTimes();
setInterval(tellTimes, 30_000);
keepRefreshing();
