// Bar charts, made of plain elements.

import { h, row } from "./dom.js";

function sized(tone, side, share) {
  const element = h("div", { "data-tone": tone });
  element.style[side] = `${100 * share}%`;
  return element;
}

// Each of `series` is a name, a tone and a function from an item to its part of the bar. `most` is the top of the scale.
export function columns({ title, items, series, most, top, describe, isLow = false }) {
  const bar = (item) => h("div", { class: "bar", title: describe(item) }, series.map(([, tone, value]) => sized(tone, "height", value(item) / most)));
  return h("figure", { class: isLow ? "part low" : "part" },
    row(h("h3", {}, title), h("span", { class: "spacer" }), series.length > 1 && row(series.map(([name, tone]) => h("small", { class: "key", "data-tone": tone }, name)))),
    h("div", { class: "chart", role: "img", "aria-label": `${title}, over time. The table below has the numbers.` },
      h("div", { class: "scale" }, h("small", {}, top), h("small", {}, "0")), h("div", { class: "bars" }, items.map(bar))));
}

export const axis = (first, last) => h("div", { class: "axis" }, h("small", {}, first), h("small", {}, last));

export const shareBar = (share) => h("div", { class: "share" }, sized("ok", "width", share));
