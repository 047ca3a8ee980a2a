// What needs a person: runs that wait or have failed, drafts, and triggers that have paused.

import { address } from "../address.js";
import { Conflict, get, post } from "../api.js";
import { button, notify, report } from "../controls.js";
import { badge, callout, count, h, link, prose, put, row, when } from "../dom.js";
import { paged } from "../lists.js";
import { lookAgain, poll } from "../polling.js";
import { inputView } from "../values.js";
import { confirmCancel, decisionFor } from "./runs/decisions.js";
import { runBadges, runPath, titleOf } from "./runs/summary.js";
import { triggerCard } from "./triggers.js";

const REFRESH_MILLISECONDS = 3000;
const DONE = { approve: "Approved.", edit: "Approved.", reject: "Rejected.", reply: "Answered.", resume: "Resumed.", retry: "It is tried again.", dismiss: "Dismissed.", cancel: "Cancelled." };

// Each: its label, the runs that it fits, and its request. A call is named by its step, so that no later one is approved.
const TOGETHER = [
  ["Approve", (run, isEdited) => run.waiting_for && !isEdited, ({ step }) => ["review", { step, decision: "approve" }]],
  ["Reject", (run) => run.waiting_for, ({ step }) => ["review", { step, decision: "reject" }]],
  ["Resume", (run) => run.status !== "failed" && !run.waiting_for && !run.question, () => ["resume"]],
  ["Retry", (run) => run.status === "failed", () => ["retry"]],
  ["Dismiss", (run) => run.status === "failed", () => ["dismiss"]],
  ["Cancel", (run) => run.status !== "failed", () => ["cancel"]],
];

export async function attentionPage({ signal }) {
  const [list, others, bar] = [h("div", { class: "stack" }), h("div", { class: "stack" }), h("div", { class: "row toolbar" })];
  let [cards, othersShown] = [new Map()];

  // A card stays as long as its run does, with its tick and with what is typed in it.
  function render(runs) {
    cards = new Map(runs.map((run) => {
      const key = JSON.stringify([run.run_id, run.status, run.step, run.asked, run.stop_reason]);
      return [key, cards.get(key) ?? runCard(run, drawBar, refresh)];
    }));
    drawBar();
    return [...cards.values()].map((each) => each.element);
  }

  function drawBar() {
    const all = [...cards.values()];
    const chosen = all.filter((each) => each.tick.checked);
    const tickAll = (event) => (all.forEach((each) => (each.tick.checked = event.target.checked)), drawBar());
    put(bar, all.length > 1 && h("label", { class: "check" },
      h("input", { type: "checkbox", name: "all", checked: chosen.length === all.length, change: tickAll }), `Select all ${all.length}`),
    TOGETHER.map(([label, fits, request]) => {
      const runs = chosen.filter(({ run, element }) => fits(run, element.querySelector("[name=edited]"))).map((each) => each.run);
      return runs.length > 0 && button(`${label} ${runs.length}`, () => together(label, runs, request).finally(refresh), label === "Approve" ? "primary" : null);
    }));
  }

  async function drawOthers() {
    const attention = await get("/attention");
    if (JSON.stringify(attention) === othersShown) return;
    if (othersShown) lookAgain(); // the count in the navigation follows at once
    othersShown = JSON.stringify(attention);
    put(others, attention.count === 0 && calm(), attention.triggers.map(triggerCard), attention.drafts.length > 0 && drafts(attention.drafts));
  }

  async function refresh() {
    await Promise.all([refreshRuns(), drawOthers()]);
    lookAgain();
  }

  const [refreshRuns] = await Promise.all([paged(list, (paging) => get("/attention/runs", paging), render), drawOthers()]);
  poll(signal, REFRESH_MILLISECONDS, () => Promise.all([refreshRuns(), drawOthers()]));
  return h("div", { class: "stack column" }, bar, list, others);
}

function runCard(run, onClick, onChange) {
  async function act(action, body) {
    try {
      await post(`${runPath(run.run_id)}/${action}`, body);
      notify(DONE[body?.decision ?? action]);
    } catch (error) {
      if (!(error instanceof Conflict)) throw error;
      report(error);
    }
    await onChange();
  }
  const tick = h("input", { type: "checkbox", "aria-label": `Select: ${titleOf(run)}` });
  const element = h("article", { class: "card stack need", "data-tone": run.status, "aria-label": titleOf(run), click: onClick },
    h("div", { class: "lead" }, tick, h("div", {}, h("h2", {}, link("runs", run.run_id, titleOf(run))), row(runBadges(run), h("small", {}, when(run.created_at))))),
    run.input != null && inputView(run.input),
    run.handed_over && h("p", { class: "soft text" }, `The procedure left this one to the model: ${run.handed_over}`),
    run.question ? h("div", { class: "question text" }, run.question) : !run.waiting_for && run.stop_reason && callout(run.status, prose(run.stop_reason)),
    decisionFor(run, act));
  return { run, tick, element };
}

// One that cannot be done does not keep the others from it.
async function together(label, runs, request) {
  if (label === "Cancel" && !(await confirmCancel(count(runs.length, "run")))) return;
  const problems = [];
  for (const run of runs) {
    const [action, body] = request(run);
    await post(`${runPath(run.run_id)}/${action}`, body).catch((error) => problems.push(error.message));
  }
  const done = `Done for ${count(runs.length - problems.length, "run")}.`;
  notify(problems.length ? `${done} Not for ${problems.length}: ${problems[0]}` : done, { isFailure: problems.length > 0 });
}

const drafts = (found) =>
  h("section", { class: "card list", "aria-label": "Drafts" },
    h("div", { class: "item" }, h("h2", {}, "Drafts"), h("small", {}, "These do not run unattended. Read each, and then approve, correct or retire it.")),
    found.map(({ id, name, reason, has_runbook }) =>
      h("a", { class: "item", href: address(has_runbook ? "runbooks" : "learning", id) },
        row(h("strong", { class: "mono" }, name), badge("draft")), h("small", {}, prose(`Because ${reason.replace(/\.$/, "")}.`)))));

const calm = () =>
  h("section", { class: "card calm" }, h("div", { "aria-hidden": "true" }, "✓"), h("h2", {}, "Nothing needs you"),
    h("p", { class: "soft" }, "Approvals, questions and failures appear here. You can ", link("runs", null, "give it a goal"), " or ", link("runbooks", null, "write a runbook"), "."));
