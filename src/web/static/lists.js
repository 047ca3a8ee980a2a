// Paged lists, and a list beside the item that is chosen in it.

import { address, here } from "./address.js";
import { button } from "./controls.js";
import { card, empty, focus, h, put } from "./dom.js";

const [PAGE, LARGEST_PAGE] = [20, 200];

// Shows a list in `element`, with a button for more. Returns a function that reads it again, as far as it is shown.
// With no `emptyText`, `render` gets an empty list too.
export async function paged(element, load, render, emptyText) {
  let wanted = PAGE;
  let [shown, latest, drawn] = [null, 0, 0];
  async function refresh() {
    const mine = ++latest;
    let [items, page] = [[], { more: true }];
    while (page.more && items.length < wanted) {
      page = await load({ offset: items.length, limit: Math.min(LARGEST_PAGE, wanted - items.length) });
      items = [...items, ...page.items];
    }
    const state = JSON.stringify([items, page.more]);
    if (state === shown || mine < drawn) return; // an older reply must not undo a newer one
    drawn = mine;
    shown = state;
    put(element, items.length || !emptyText ? render(items, page) : empty(emptyText), page.more && button("Show more", extend));
    markChosen(element);
  }
  async function extend() {
    wanted += PAGE;
    await refresh();
    element.querySelectorAll("a.item")[wanted - PAGE]?.focus();
  }
  await refresh();
  return refresh;
}

function markChosen(list) {
  for (const item of list.querySelectorAll("[data-id]")) item.ariaCurrent = item.dataset.id === here().id ? "true" : null;
}

// Choosing another item redraws only the detail, so the list keeps its length and its place.
// `detailOf` gets an id (or none), a signal for when it is left, and a function that draws it again.
export async function panes(list, detailOf, { signal, onChoice }, backLabel) {
  const detail = h("div", { class: "detail stack" });
  const element = h("div", { class: "split" }, list, detail);
  let [leaving, listPlace] = [new AbortController(), 0];
  async function draw() {
    leaving.abort();
    const left = AbortSignal.any([signal, (leaving = new AbortController()).signal]);
    const { page, id, query } = here();
    const content = await detailOf(id, left, draw).catch((error) => card(null, empty(error.message)));
    if (left.aborted) return;
    element.classList.toggle("has-choice", Boolean(id));
    put(detail, id && h("a", { class: "back", href: address(page, null, { ...query, from: null }) }, `← ${backLabel}`), content);
    markChosen(list);
  }
  onChoice(async () => {
    const before = list.querySelector("[aria-current]");
    if (!element.classList.contains("has-choice")) listPlace = scrollY;
    await draw();
    scrollTo(0, here().id ? 0 : listPlace);
    const wanted = detail.querySelector("[data-chosen]");
    focus(here().id ? (wanted ?? detail) : (before ?? list));
    wanted?.scrollIntoView({ block: "nearest" });
  });
  await draw();
  return element;
}
