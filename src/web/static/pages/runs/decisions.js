// What a person can do about a run that has paused or failed. `act` sends an action with its body.

import { parse } from "../../api.js";
import { button, confirm, drafted, forgetDrafts, form, messageBox } from "../../controls.js";
import { h, put, row } from "../../dom.js";
import { valueView } from "../../values.js";
import { isCancelled } from "./summary.js";

export function decisionFor(run, act) {
  const cancel = button("Cancel the run", async () => (await confirmCancel("this run")) && act("cancel"), "quiet danger");
  if (run.status === "failed") {
    return !isCancelled(run) && row(button("Try again", () => act("retry"), "primary"), !run.dismissal && button("Dismiss", () => act("dismiss")));
  }
  if (run.waiting_for) return approval(run, act, cancel);
  if (run.question) return reply(run, act, cancel);
  return row(button("Resume", () => act("resume"), "primary"), cancel);
}

export const confirmCancel = (which) =>
  confirm(`Cancel ${which}?`, "Yes, cancel", h("p", {}, "Nothing more will be done. What has been done already stays done."));

function reply({ run_id, asked, choices }, act, cancel) {
  return form({ class: "row asks" }, ({ text }) => act("reply", { text, asked }),
    choices.length ? choices.map((value) => h("button", { name: "text", value, class: "choice" }, value))
      : [drafted(`reply ${run_id} ${asked}`, messageBox("text", "Reply", "Your reply")), h("button", { class: "primary" }, "Reply")],
    cancel);
}

function approval(run, act, cancel) {
  const { run_id, step, waiting_for: { tool, args } } = run;
  const asked = JSON.stringify(args, null, 2);
  const editor = drafted(`arguments ${run_id} ${step}`,
    h("textarea", { name: "edited", class: "mono", rows: Math.min(12, asked.split("\n").length), spellcheck: "false", "aria-label": "Arguments" }, asked));
  const [change, toggle] = [h("div", { class: "well", role: "group", "aria-label": "The change" }), button("", () => show(!editor.isConnected))];
  function show(isEditing) {
    if (!isEditing) (forgetDrafts(change), (editor.value = asked));
    put(change, h("strong", { class: "mono" }, tool), isEditing ? editor : Object.keys(args).length > 0 && valueView(args));
    toggle.textContent = isEditing ? "Undo my edits" : "Edit first";
    if (isEditing) editor.focus();
  }
  show(editor.value !== asked);
  const approve = () => act("review", editor.value === asked ? { step, decision: "approve" } : { step, decision: "edit", args: read(editor.value) });
  return h("div", { class: "asks stack" },
    h("p", {}, run.is_models_choice ? "The model asks to do this." : "The procedure asks to do this.", run.reason && [" ", h("q", { class: "text" }, run.reason)]),
    form({ class: "stack" }, approve, change, row(h("button", { class: "primary" }, "Approve"), toggle)),
    form({ class: "row" }, ({ why_not }) => act("review", { step, decision: "reject", note: why_not }),
      h("input", { name: "why_not", class: "half", placeholder: "Or say why not", "aria-label": "Reason" }),
      h("button", { class: "danger" }, "Reject"), cancel));
}

function read(text) {
  try {
    return parse(text);
  } catch (error) {
    throw new Error(`The arguments must be JSON. ${error.message}.`);
  }
}
