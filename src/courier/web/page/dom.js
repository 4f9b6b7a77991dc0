// Writing to the page. Text is only ever set as text, so a place's name cannot become markup.

export const $ = (id) => document.getElementById(id);

export function make(tag, text = "", tone = "") {
  const node = document.createElement(tag);
  write(node, text, tone);
  return node;
}

export function write(node, text, tone = "") {
  if (node.textContent !== text) node.textContent = text;
  if (tone && node.dataset.tone !== tone) node.dataset.tone = tone;
}

export function show(node, visible) {
  node.toggleAttribute("hidden", !visible);
}

// For something that needs an answer: as it appears it scrolls into view, unless somebody is filling in a field.
export function reveal(node, visible) {
  const appears = visible && node.hidden;
  show(node, visible);
  if (appears && !document.activeElement.matches("input, select")) node.scrollIntoView({ block: "center" });
}

export function setPressed(button, pressed) {
  if (button.getAttribute("aria-pressed") !== String(pressed)) button.setAttribute("aria-pressed", pressed);
}

// For a button that appears where another was just pressed: the second half of a double click is not meant for it.
export const deliberately = (act) => (event) => event.detail > 1 || act();

export const percent = (share) => `${Math.round(100 * share)}%`;

export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

const style = getComputedStyle(document.documentElement);
const colours = new Map();

export function colour(name) {
  if (!colours.has(name)) colours.set(name, style.getPropertyValue(`--${name}`).trim());
  return colours.get(name);
}

// What this tab alone knows, across a reload.
export const recall = (name) => JSON.parse(sessionStorage.getItem(name));
export const remember = (name, value) => (sessionStorage.setItem(name, JSON.stringify(value)), value);

// Escape closes what is open before it does anything else. Returns whether there was anything.
export function dismiss() {
  const open = document.querySelector(".pin:not([hidden]), .sketch:not([hidden]), [type=search]:focus:not(:placeholder-shown)");
  open?.dispatchEvent(new Event("dismiss"));
  return Boolean(open);
}
