// What the portal does better with script. Every page works without it.

const language = document.documentElement.lang;
const absolute = new Intl.DateTimeFormat(language, {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
});
const whole = new Intl.DateTimeFormat(language, { dateStyle: "full", timeStyle: "long" });
const relative = new Intl.RelativeTimeFormat(language, { numeric: "auto" });

/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNITS = [
  ["day", 86_400],
  ["hour", 3_600],
  ["minute", 60],
];
const REFRESH_MS = 1_000;
const SLOWEST_REFRESH_MS = 15_000;

/**
 * "3 minutes ago", or "in 20 seconds".
 * @param {Date} date
 * @returns {string}
 */
function fromNow(date) {
  const seconds = (date.getTime() - Date.now()) / 1000;
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? ["second", 1];
  return relative.format(Math.round(seconds / size), unit);
}

/**
 * Puts times into the viewer's zone.
 * @param {ParentNode} root
 * @returns {void}
 */
function localize(root) {
  for (const time of root.querySelectorAll("time")) {
    const date = new Date(time.dateTime);
    time.textContent = "relative" in time.dataset ? fromNow(date) : absolute.format(date);
    time.title = whole.format(date);
  }
}

/**
 * Shows a time that came in UTC as a local one, and sends it back with its zone.
 * @param {HTMLInputElement} input
 * @returns {void}
 */
function localizeInput(input) {
  if (input.defaultValue) {
    const date = new Date(`${input.defaultValue}Z`);
    input.defaultValue = new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
  }
  input.form?.addEventListener("formdata", ({ formData }) => {
    if (input.value) formData.set(input.name, new Date(input.value).toISOString());
  });
}

/**
 * Copies the text that a button names. In a frame that may not use the clipboard, it selects the text instead.
 * @param {HTMLElement} button
 * @returns {Promise<void>}
 */
async function copy(button) {
  const source = document.getElementById(button.dataset.copy ?? "");
  if (!source) return;
  try {
    await navigator.clipboard.writeText(source.textContent);
    button.classList.add("copied");
    setTimeout(() => button.classList.remove("copied"), 1_500);
  } catch {
    source.closest("details")?.setAttribute("open", "");
    getSelection()?.selectAllChildren(source);
  }
}

/**
 * Adds an empty copy of the row before a button.
 * @param {HTMLElement} button
 * @returns {void}
 */
function addRow(button) {
  const row = button.previousElementSibling?.cloneNode(true);
  if (!(row instanceof HTMLElement)) return;
  for (const input of row.querySelectorAll("input")) input.value = "";
  button.before(row);
  row.querySelector("input")?.focus();
}

/**
 * Fetches the page again for as long as it is marked live, ever more rarely while nothing changes.
 * @param {string} shown the markup as the server last sent it
 * @param {number} waitMs
 * @returns {void}
 */
function follow(shown, waitMs) {
  if (!document.querySelector("[data-live]")) return;
  setTimeout(async () => {
    const answer = document.hidden ? undefined : await fetch(location.href).catch(() => undefined);
    if (answer?.status === 401) return;
    const page = new DOMParser().parseFromString(answer?.ok ? await answer.text() : "", "text/html");
    const fresh = page.querySelector("main");
    if (!fresh || fresh.innerHTML === shown) return follow(shown, Math.min(waitMs * 1.5, SLOWEST_REFRESH_MS));

    const [markup, focused] = [fresh.innerHTML, document.activeElement?.id];
    localize(fresh);
    document.querySelector("main")?.replaceChildren(...fresh.childNodes);
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
    follow(markup, REFRESH_MS);
  }, waitMs);
}

document.documentElement.classList.add("scripted");
follow(document.querySelector("main")?.innerHTML ?? "", REFRESH_MS / 2);
localize(document);
setInterval(() => localize(document), 10_000);
for (const input of document.querySelectorAll("input")) {
  if (input.type === "datetime-local") localizeInput(input);
}
for (const zone of document.querySelectorAll("[data-zone]")) {
  zone.textContent = absolute.resolvedOptions().timeZone.replaceAll("_", " ");
}
for (const current of document.querySelectorAll("nav [aria-current]")) {
  if (current instanceof HTMLElement) current.parentElement?.scrollTo({ left: current.offsetLeft - 64 });
}

document.addEventListener("click", ({ target }) => {
  const button = target instanceof Element ? target.closest("button") : null;
  if (button?.dataset.copy) void copy(button);
  if (button && "addRow" in button.dataset) addRow(button);
});

// A second click while a form is on its way would create, send or redeliver twice.
document.addEventListener("submit", (event) => {
  if (!(event.target instanceof HTMLFormElement) || event.target.method !== "post") return;
  if (event.target.ariaBusy) event.preventDefault();
  event.target.ariaBusy = "true";
});
addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});
