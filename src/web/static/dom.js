// Building pages from nodes. Strings only ever become text, so nothing that is shown can act as markup.

import { address } from "./address.js";

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return put(element, children);
}

export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// If that removes what had the keyboard's focus, it goes to the same link or field, or else to the element.
export function put(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement;
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  if (focused && focused !== document.activeElement) {
    const isSame = (other) => ["href", "name"].some((key) => focused.getAttribute(key) && other.getAttribute(key) === focused.getAttribute(key));
    // Another card's field has the same name, and must not get what is being typed.
    const alike = focused.isConnected ? [focused] : [...element.querySelectorAll("[href], [name]")].filter(isSame);
    focus(alike.length === 1 && (focused.isConnected || !focused.closest(".asks")) ? alike[0] : element);
  }
  return element;
}

export function focus(element) {
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

export const badge = (text, tone = text) => h("span", { class: "badge", "data-tone": tone }, text);
export const card = (title, ...children) => h("section", { class: "card stack" }, title && h("h2", {}, title), children);
export const empty = (text) => h("div", { class: "empty" }, prose(text));
export const row = (...children) => h("div", { class: "row" }, children);
export const link = (page, id, text, query) => h("a", { href: address(page, id, query) }, text);
export const callout = (tone, ...children) => h("div", { class: "callout", "data-tone": tone }, children);
export const folded = (summary, ...children) => h("details", {}, h("summary", {}, summary), children);
export const pairs = (rows) => rows.filter(Boolean).map(([name, ...value]) => [h("dt", {}, name), h("dd", {}, value)]);
export const meter = (label, value) => h("progress", { value, max: 1, title: `${label} ${value.toFixed(2)}`, "aria-label": label });
export const figures = (...all) =>
  h("div", { class: "figures" }, all.filter(Boolean).map(([value, label]) => h("div", {}, h("strong", {}, value), " ", h("small", {}, label))));

// The server's messages put commands and names between backticks.
export const prose = (text) => text.split(/`([^`]+)`/).map((piece, place) => (place % 2 ? h("code", {}, piece) : piece));

export const shorten = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const whole = (number) => Math.round(number).toLocaleString();
export const count = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
export const tokens = (usage) => usage.input_tokens + usage.output_tokens;
// In cents, or with two digits that count if it is less than ten of them.
export const money = (dollars) =>
  `$${Number(dollars).toLocaleString("en", dollars > 0 && dollars < 0.1 ? { minimumSignificantDigits: 2, maximumSignificantDigits: 2 } : { minimumFractionDigits: 2, maximumFractionDigits: 2 })}`;

// On a narrow screen each row becomes a block, in which a cell carries its heading.
export const table = (headings, rows) =>
  h("table", {},
    h("thead", {}, h("tr", {}, headings.map((heading) => h("th", {}, heading)))),
    h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map((cell, place) => h("td", { "data-heading": headings[place] }, cell))))));
