// One run, live, with whatever the user can do about it.

import { go } from "../address.js";
import { Conflict, events, get, parse, post } from "../api.js";
import { button, drafted, form, messageBox, notify, report } from "../controls.js";
import { badge, callout, callText, count, h, prose, put, row, tokens } from "../dom.js";
import { answer, said, timeline } from "./timeline.js";

export const runPath = (id) => `/runs/${encodeURIComponent(id)}`;
const isLive = (run) => ["queued", "running"].includes(run.status);

export const runBadges = (run) => [
  badge(run.stopping ? "stopping" : run.status),
  run.replayed && badge("procedure"),
  run.dry_run && badge("dry run"),
  run.was_rejected && badge("rejected"),
  run.verdict && badge(`rated ${run.verdict}`),
];

export function turn(run, { signal, onSettled, isChosen, isFirst }) {
  const path = runPath(run.run_id);
  const [standing, controls, log] = [row(), h("div", { class: "stack" }), timeline(isChosen)];
  let [seen, following, drawn] = [0, new AbortController()];

  function draw() {
    put(standing, runBadges(run),
      h("small", {}, `${count(run.usage.model_calls, "model call")} · ${count(tokens(run.usage), "token")} · ${run.seconds.toFixed(1)} s`));
    // Drawing the same controls again would undo what is being typed in them.
    const state = JSON.stringify([run.status, run.stopping, run.step, run.asked, run.verdict, run.stop_reason]);
    if (state !== drawn) put(controls, outcome(run, isFirst), controlsFor(run, act));
    drawn = state;
  }

  async function follow() {
    following.abort();
    const left = AbortSignal.any([signal, (following = new AbortController()).signal]);
    draw();
    do {
      log.restart();
      for await (const event of events(`${path}/events`, { after: seen, tokens: true }, left)) {
        left.throwIfAborted();
        log.add(event);
        seen = event.number || seen;
        if (event.number && isLive(run)) ((run = { ...run, status: "running", usage: event.usage, seconds: event.seconds }), draw());
      }
      const now = await get(path);
      left.throwIfAborted();
      run = now;
      draw();
    } while (isLive(run));
    await onSettled(run);
  }

  async function act(action, body) {
    try {
      const reply = await post(`${path}/${action}`, body);
      if (action === "feedback") notify(`Rated ${body.verdict}.${reply.learned.length ? " What it learned from that is under Afterwards." : ""}`);
      else run = reply;
    } catch (error) {
      if (!(error instanceof Conflict)) throw error;
      report(error); // the form that would show it is about to go
    } finally {
      follow().catch(report);
    }
  }

  follow().catch(report);
  return h("article", { class: "turn stack", "data-chosen": isChosen && !isFirst }, said(run.goal), log.nodes, standing, controls);
}

function outcome(run, isFirst) {
  if (isLive(run)) return null;
  const isAsking = run.waiting_for || run.question;
  return [
    run.status === "stopped" && run.answer && answer(run.answer),
    !isAsking && run.stop_reason && callout(run.status, prose(run.stop_reason)),
    run.warnings.map((text) => callout("waiting", text)),
    run.dry_run && run.status === "completed" && plan(run, isFirst),
  ];
}

function plan({ run_id, goal, plan, planned, procedure_call: call }, isFirst) {
  const forReal = async () => {
    const started = call ? post(`/procedures/${encodeURIComponent(call.name)}/runs`, { args: call.args })
      : post("/runs", { goal, plan, follows: isFirst ? null : run_id });
    go("runs", (await started).run_id);
  };
  return h("section", { class: "callout stack", "data-tone": "dry run", "aria-label": "Plan" },
    h("strong", {}, planned.length ? "Nothing was changed. A real run would make these calls:" : "A real run would change nothing either."),
    planned.length > 0 && [h("ol", {}, planned.map((each) => h("li", {}, callText(each)))), row(button("Run it for real", forReal))]);
}

function controlsFor(run, act) {
  const resume = (label) => button(label, () => act("resume"), "primary");
  if (run.stopping) return h("small", {}, "Stopping. A tool call that has begun is finished first.");
  if (isLive(run)) return row(button("Stop", () => act("stop")));
  if (run.waiting_for) return approval(run, act);
  if (run.question) {
    return form({ class: "row" }, ({ text }) => act("reply", { text, asked: run.asked }),
      drafted(`reply ${run.run_id} ${run.asked}`, messageBox("text", "Reply", "Your reply")), h("button", { class: "primary" }, "Reply"));
  }
  return ["completed", "failed"].includes(run.status) ? feedback(run, act) : row(resume("Resume"));
}

function feedback(run, act) {
  const note = h("input", { name: "note", class: "grow quiet", placeholder: "A note, if you like", "aria-label": "Note" });
  const judge = (label, verdict) => {
    const control = button(label, () => act("feedback", { verdict, note: note.value }), "quiet");
    return Object.assign(control, { name: verdict, ariaPressed: run.verdict === verdict });
  };
  return row(note, run.answer && judge("Good answer", "good"), judge("Bad answer", "bad"));
}

function approval({ run_id, step, waiting_for: { tool, args } }, act) {
  const asked = JSON.stringify(args, null, 2);
  const approve = ({ edited }) => act("review", edited === asked ? { step, decision: "approve" } : { step, decision: "edit", args: read(edited) });
  const editor = h("textarea", { name: "edited", class: "mono", rows: Math.min(12, asked.split("\n").length), spellcheck: "false", "aria-label": "Arguments" }, asked);
  return h("div", { class: "card asks stack" },
    h("div", {}, h("code", {}, tool), " asks to run. You can edit its arguments first."),
    form({ class: "stack" }, approve, drafted(`arguments ${run_id} ${step}`, editor), row(h("button", { class: "primary" }, "Approve"))),
    form({ class: "row" }, ({ note }) => act("review", { step, decision: "reject", note }),
      h("input", { name: "note", class: "grow", placeholder: "Or say why not, for the model", "aria-label": "Reason" }),
      h("button", { class: "danger" }, "Reject")));
}

function read(text) {
  try {
    return parse(text);
  } catch (error) {
    throw new Error(`The arguments must be JSON. ${error.message}.`);
  }
}
