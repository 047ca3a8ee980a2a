// Data as people read and type it: inputs, answers, calls and differences.

import { parse } from "./api.js";
import { folded, h, pairs, shorten } from "./dom.js";

const LONG_TEXT = 1500;

const isRecord = (value) => value?.constructor === Object && Object.keys(value).length > 0;
const isFlat = (value) => isRecord(value) && Object.values(value).every((each) => !Array.isArray(each) && each?.constructor !== Object);
const spelled = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

// All of it, since a person may be about to approve it.
export function valueView(value) {
  if (isRecord(value)) return h("dl", { class: "record" }, pairs(Object.entries(value).map(([name, each]) => [name, valueView(each)])));
  return value === "" ? h("span", { class: "soft" }, "(empty)") : h("div", { class: "text" }, spelled(value));
}

export function inputView(input) {
  const text = spelled(input);
  const cell = ([name, value]) => h("div", {}, h("small", {}, name), valueView(value));
  const view = isFlat(input) ? h("div", { class: "cells" }, Object.entries(input).map(cell)) : valueView(input);
  return h("div", { class: "well", role: "group", "aria-label": "Input" }, text.length > LONG_TEXT ? folded(shorten(text, 300), view) : view);
}

export const callText = ({ tool, args }) =>
  h("code", {}, `${tool}(${Object.entries(args).map(([name, value]) => `${name}=${JSON.stringify(value)}`).join(", ")})`);

// The server gives Markdown as a tree of the few elements that it allows.
const element = (node) => (typeof node === "string" ? node : h(node[0], node[1], node[2].map(element)));
export const markdown = (rendered) => h("div", { class: "markdown" }, rendered.map(element));

export const diffView = (diff) =>
  h("pre", { class: "code", "aria-label": "Difference" }, diff.trimEnd().split("\n").slice(2).map((line) =>
    h("div", { class: { "+": "added", "-": "removed", "@": "comment" }[line[0]] }, line)));

// A field for each cell of a row, or else one box. `read` gives what is in them now.
export function valueEditor(label, example) {
  if (!isFlat(example)) {
    const box = h("textarea", { rows: 3, "aria-label": label }, example == null ? "" : spelled(example));
    return { nodes: box, read: () => typed(box.value, example) };
  }
  // An input would drop the line breaks of a text.
  const fieldFor = (text) => (/[\r\n]/.test(text) ? h("textarea", { rows: 3 }, text) : h("input", { value: text }));
  const fields = Object.entries(example).map(([name, value]) => [name, fieldFor(spelled(value))]);
  return {
    nodes: h("div", { class: "fields narrow", role: "group", "aria-label": label }, fields.map(([name, field]) => h("label", {}, name, field))),
    read: () => Object.fromEntries(fields.map(([name, field]) => [name, typed(field.value, example[name])])),
  };
}

// Text stays text where the example has text. Elsewhere, whatever is JSON is data.
function typed(text, example) {
  try {
    return typeof example === "string" || (example == null && !/^\s*[{[]|^null$/.test(text)) ? text : parse(text);
  } catch {
    return text;
  }
}
