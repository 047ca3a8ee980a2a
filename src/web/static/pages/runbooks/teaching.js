// From a run on an input to its runbook: make it a case, or correct what went wrong in it.

import { go } from "../../address.js";
import { get, post } from "../../api.js";
import { button, drafted, form, messageBox, select } from "../../controls.js";
import { focus, h, put, row } from "../../dom.js";
import { valueEditor } from "../../values.js";
import { runPath } from "../runs/summary.js";
import { NEW, rememberBuild } from "./build.js";
import { effectsView } from "./cases.js";

export function teaching(run) {
  const element = h("div", { class: "stack" });
  const follow = (build) => (rememberBuild(run.procedure ?? NEW, build), go("runbooks", run.procedure ?? NEW));
  const open = (editor) => focus(put(element, editor).querySelector("input, textarea"));
  const offer = () => put(element, row(
    button("Make a case of it", async () => open(await caseForm(run, follow, back)), "quiet"),
    run.procedure && button("Correct its runbook", () => open(correctionForm(run.procedure, follow, run.run_id, back)), "quiet")));
  const back = button("Back", offer);
  return offer();
}

async function caseForm({ run_id }, onStarted, back) {
  const path = `${runPath(run_id)}/case`;
  const labels = await get(path);
  const output = valueEditor("The right answer", labels.output);
  const changes = select("effects", "Its changes", [["same", "These changes were right"], ["none", "It should have changed nothing"], ["any", "Check only the answer"]]);
  const distrustChanges = () => changes.value === "same" && (changes.value = "any"); // they came of an answer that was wrong
  const save = async ({ effects }) =>
    onStarted(await post(path, { output: output.read() === "" ? null : output.read(), effects: { same: labels.effects, none: [], any: null }[effects] }));
  return form({ class: "well stack", "aria-label": "Case" }, save,
    h("div", {}, h("h3", {}, "The right answer"), h("small", {}, "Change whatever was wrong. Every later version of the program is tested on this.")),
    h("div", { input: distrustChanges }, output.nodes), effectsView(labels.effects),
    row(changes, h("button", { class: "primary" }, "Add the case"), back));
}

export function correctionForm(runbook, onStarted, run_id, ...more) {
  const correct = async ({ correction }) => onStarted(await post(`/runbooks/${encodeURIComponent(runbook)}/corrections`, { note: correction, run_id }));
  return form({ class: "row" }, correct,
    drafted(`correction ${runbook} ${run_id}`, messageBox("correction", "Correction", "Say what should be different from now on")),
    h("button", { class: "primary" }, "Show the change"), more);
}
