// Building pages from nodes. Strings only ever become text, so nothing that is shown can act as markup.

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

export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

let noticeTimer;
export function notify(text) {
  const notice = document.getElementById("notice");
  notice.textContent = text;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (notice.textContent = ""), 7000);
}

// Runs an action once at a time, and shows its error if it has one.
export async function attempt(control, action) {
  if (control) control.disabled = true;
  try {
    await action();
  } catch (error) {
    if (error.name !== "AbortError") notify(error.message);
  } finally {
    if (control) control.disabled = false;
  }
}

export const button = (label, action, kind) =>
  h("button", { type: "button", class: kind, click: (event) => attempt(event.currentTarget, action) }, label);

export function form(attributes, action, ...children) {
  const submit = (event) => {
    event.preventDefault();
    attempt(event.submitter, () => action(Object.fromEntries(new FormData(event.target))));
  };
  return h("form", { ...attributes, submit }, children);
}

export const select = (name, label, options, chosen) =>
  h("select", { name, "aria-label": label }, options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)));

export const badge = (text, tone = text) => h("span", { class: "badge", "data-tone": tone }, text);
export const card = (title, ...children) => h("section", { class: "card" }, title && h("h2", {}, title), children);
export const empty = (text) => h("div", { class: "empty" }, text);
export const pairs = (rows) => rows.filter(Boolean).map(([name, ...value]) => [h("dt", {}, name), h("dd", {}, value)]);
export const meter = (label, value) => h("progress", { value, max: 1, title: `${label} ${value.toFixed(2)}`, "aria-label": label });
export const shorten = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
export const tokens = (usage) => usage.input_tokens + usage.output_tokens;
export const address = (page, id, query) => `#/${page}${id ? `/${encodeURIComponent(id)}` : ""}${query?.size ? `?${query}` : ""}`;

export const table = (headings, rows) =>
  h("div", { class: "scroll" }, h("table", {},
    h("thead", {}, h("tr", {}, headings.map((heading) => h("th", {}, heading)))),
    h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map((cell) => h("td", {}, cell)))))));

// Shows a paged list in `element`, with a button for more. Returns a function that reads it again.
export async function paged(element, load, render, emptyText) {
  let items = [];
  let shown;
  const show = (more) => {
    const state = JSON.stringify([items, more]);
    if (state === shown) return; // redrawing would take the keyboard's focus away
    shown = state;
    put(element, items.length ? render(items) : empty(emptyText), more && button("Show more", extend));
  };
  const extend = async () => {
    const page = await load({ offset: items.length, limit: 20 });
    items = [...items, ...page.items];
    show(page.more);
  };
  await extend();
  return async () => {
    const page = await load({ limit: Math.min(200, Math.max(20, items.length)) });
    items = page.items;
    show(page.more);
  };
}
