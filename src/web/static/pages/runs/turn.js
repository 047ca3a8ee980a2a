// One run, live, with whatever the user can do about it.

import { go } from "../../address.js";
import { Conflict, events, get, post } from "../../api.js";
import { button, notify, report } from "../../controls.js";
import { callout, count, folded, h, money, prose, put, row, tokens } from "../../dom.js";
import { lookAgain, poll } from "../../polling.js";
import { callText, inputView } from "../../values.js";
import { teaching } from "../runbooks/teaching.js";
import { decisionFor } from "./decisions.js";
import { isCancelled, isLive, isOver, runBadges, runPath, titleOf } from "./summary.js";
import { answer, said, Timeline } from "./timeline.js";

const [LIVE_MILLISECONDS, IDLE_MILLISECONDS] = [300, 3000];
const NEAR_THE_END = 120; // pixels
const SLOW_SECONDS = 30;

export async function turn(run, { signal, onChange, isChosen, isFirst }) {
  const path = runPath(run.run_id);
  const [figures, activity, controls] = [row(), h("div", { class: "activity" }), h("div", { class: "stack" })];
  const log = new Timeline(isChosen);
  const element = h("article", { class: "turn stack", "data-chosen": isChosen && !isFirst }, request(run), log.nodes, activity, figures, controls);
  let [latest, loadedAt, drawn, looking] = [null, 0, null, Promise.resolve()];

  function draw() {
    const { usage } = run;
    put(figures, runBadges(run), h("small", {},
      [count(usage.model_calls, "model call"), count(tokens(usage), "token"), usage.cost > 0 && money(usage.cost), `${run.seconds.toFixed(1)} s`].filter(Boolean).join(" · ")));
    put(activity, isLive(run) && prose(activityOf(run, latest, log)));
    // Drawing the same controls again would undo what is being typed in them.
    const state = JSON.stringify([isLive(run) || run.status, run.stopping, run.step, run.asked, run.verdict, run.dismissal, run.stop_reason]);
    if (state === drawn) return;
    drawn = state;
    put(controls, outcome(run, isFirst), controlsFor(run, act));
    onChange(run);
  }

  // The run is read first, so that all the events that led to its state are shown with it.
  async function catchUp() {
    const isDue = Date.now() - loadedAt > IDLE_MILLISECONDS || ["ended", "started"].includes(latest?.type);
    const now = isDue ? await get(path) : run;
    const fresh = await events(`${path}/events`, { after: latest?.number, tokens: true }, signal);
    const [wasLive, wasAtEnd] = [isLive(run), element.getBoundingClientRect().bottom < innerHeight + NEAR_THE_END];
    log.add(fresh);
    latest = fresh.findLast((event) => event.number) ?? latest;
    run = isLive(now) && latest ? { ...now, usage: latest.usage, seconds: latest.seconds } : now;
    if (isDue) loadedAt = Date.now();
    draw();
    if (wasLive && wasAtEnd && fresh.length) controls.scrollIntoView({ block: "nearest" });
  }
  const look = () => (looking = looking.then(catchUp, catchUp)); // one at a time, or events would show twice

  async function act(action, body) {
    try {
      const reply = await post(`${path}/${action}`, body);
      if (action === "feedback") notify(`Rated ${body.verdict}.${reply.learned.length ? " What it learned from that is under Afterwards." : ""}`);
    } catch (error) {
      if (!(error instanceof Conflict)) throw error;
      report(error); // the form that would show it is about to go
    }
    loadedAt = 0;
    await look();
    lookAgain();
  }

  loadedAt = Date.now();
  await look();
  if (isChosen || !isOver(run)) poll(signal, () => (isLive(run) ? LIVE_MILLISECONDS : IDLE_MILLISECONDS), look);
  if (isChosen && isLive(run)) requestAnimationFrame(() => controls.scrollIntoView({ block: "nearest" }));
  return element;
}

function request(run) {
  if (run.input == null) return said(run.goal);
  return [titleOf(run) === run.goal ? h("h2", {}, run.goal) : folded(h("h2", {}, titleOf(run)), h("div", { class: "text" }, run.goal)), inputView(run.input)];
}

function activityOf(run, latest, log) {
  if (run.stopping) return "Stopping. A call that has begun is finished first.";
  if (run.status === "queued" && (!latest || latest.type === "ended")) return "Waiting for its turn…";
  const seconds = latest ? Math.max(0, Math.round((Date.now() - new Date(latest.at)) / 1000)) : 0;
  if (latest?.type === "retrying" && seconds < latest.wait) {
    const cause = latest.is_rate_limit ? "The model's provider is limiting requests" : "The model did not answer";
    return `${cause}. Trying again in ${Math.ceil(latest.wait - seconds)} s…`;
  }
  return `${log.doing()}…${seconds > 2 ? ` ${seconds} s` : ""}${seconds > SLOW_SECONDS ? ". This is slower than usual. You can stop it, and resume it later." : ""}`;
}

function outcome(run, isFirst) {
  if (isLive(run) || isCancelled(run)) return null;
  const isAsking = run.waiting_for || run.question;
  return [
    run.status === "stopped" && run.answer && answer(run.answer),
    !isAsking && run.stop_reason && callout(run.status, prose(run.stop_reason)),
    run.warnings.map((text) => callout("waiting", text)),
    run.dry_run && run.status === "completed" && plan(run, isFirst),
  ];
}

function plan({ run_id, goal, input, plan, planned, procedure_call: call }, isFirst) {
  const forReal = async () => {
    const started = call ? post(`/procedures/${encodeURIComponent(call.name)}/runs`, { args: call.args })
      : post("/runs", { goal, input, plan, follows: isFirst ? null : run_id });
    go("runs", (await started).run_id);
  };
  return h("section", { class: "callout stack", "data-tone": "dry run", "aria-label": "Plan" },
    h("strong", {}, planned.length ? "Nothing was changed. A real run would make these calls:" : "A real run would change nothing either."),
    planned.length > 0 && [h("ol", {}, planned.map((each) => h("li", {}, callText(each)))), row(button("Run it for real", forReal))]);
}

function controlsFor(run, act) {
  if (isLive(run)) return !run.stopping && row(button("Stop", () => act("stop")));
  return [
    run.status !== "completed" && decisionFor(run, act),
    isOver(run) && !isCancelled(run) && feedback(run, act),
    isOver(run) && run.input != null && teaching(run),
  ];
}

function feedback(run, act) {
  const note = h("input", { name: "note", class: "grow quiet", placeholder: "A note, if you like", "aria-label": "Note" });
  const judge = (label, verdict) => {
    const control = button(label, () => act("feedback", { verdict, note: note.value }), "quiet");
    return Object.assign(control, { name: verdict, ariaPressed: run.verdict === verdict });
  };
  return row(note, run.answer && judge("Good answer", "good"), judge("Bad answer", "bad"));
}
