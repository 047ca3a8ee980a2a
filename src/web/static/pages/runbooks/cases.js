// What a program did with an input, beside what it should have done or did before.

import { button } from "../../controls.js";
import { badge, folded, h, link, pairs, put, row, shorten, when } from "../../dom.js";
import { callText, inputView, valueView } from "../../values.js";

const SHOWN_AT_FIRST = 5;

export const effectsView = (effects) => (effects.length ? effects.map(([tool, args]) => h("div", {}, callText({ tool, args }))) : h("div", { class: "soft" }, "Changes nothing."));

const side = (title, tone, { output, effects, stopped }) =>
  h("section", { class: "callout stack", "data-tone": tone, "aria-label": title },
    h("h3", {}, title), output != null && valueView(output), stopped && h("div", { class: "text" }, `It gives no answer: ${stopped}`), effects && effectsView(effects));

const reads = (calls) => calls.some((call) => call.read_only) &&
  folded(h("small", {}, "What it looked up"), h("dl", {}, pairs(calls.filter((call) => call.read_only).map((call) =>
    ["Read", callText(call), h("pre", { class: "result" }, shorten(JSON.stringify(call.result), 4000))]))));

export const trialView = ({ got, calls, failure }) =>
  [side("It would answer and do this", failure ? "failed" : "ok", got), reads(calls)];

export const failingCase = ({ place, input, expected, got, calls, failure, held_out, contradicted }) =>
  h("article", { class: "stack case", "aria-label": place },
    row(h("h3", {}, place), held_out && badge("unseen while building", ""), contradicted && badge("contradicts the runbook", "draft")),
    inputView(input),
    h("div", { class: "beside" }, side("Expected", "completed", expected), side("Got", "failed", got)),
    h("small", { class: "text" }, `It fails because ${failure}.`), reads(calls));

export const changedRun = ({ run_id, at, input, before, after }) =>
  h("article", { class: "stack case" },
    h("h3", {}, link("runs", run_id, `The run of ${when(at)}`)), inputView(input),
    h("div", { class: "beside" }, side("Before", "strategic", before), side("Now", "ok", after)));

export function firstFew(items, view) {
  const rest = h("div", { class: "stack" });
  const showAll = () => put(rest, items.slice(SHOWN_AT_FIRST).map(view));
  return [items.slice(0, SHOWN_AT_FIRST).map(view), items.length > SHOWN_AT_FIRST && put(rest, row(button(`Show the other ${items.length - SHOWN_AT_FIRST}`, showAll)))];
}
