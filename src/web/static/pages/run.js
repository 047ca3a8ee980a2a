// One run, live.

import { api, events, get } from "../api.js";
import { address, attempt, badge, button, count, h, notify, pairs, put, shorten, tokens } from "../dom.js";

const MARKS = { pending: "○", done: "✓", failed: "✗", dropped: "–" };
const memoryLink = ({ id, text }) => h("a", { href: address("memory", id) }, text);
const block = (text) => h("pre", {}, shorten(text, 20000));

const ROWS = {
  started: (e) => [e.resumed && ["Resumed"]],
  replaying: (e) => [["Replay", memoryLink({ id: e.procedure, text: e.title }),
    e.tokens_before > 0 && h("div", { class: "soft" }, `Finding this procedure took ${count(e.tokens_before, "token")}.`)]],
  replay_abandoned: (e) => [["Replay", `Stopped, as ${e.reason}.`]],
  planned: (e) => [["Tasks", e.tasks.map((task) => h("div", {}, `${MARKS[task.status]} ${task.text}`))]],
  recalled: (e) => e.memories.map((memory) => ["Recalled", memoryLink(memory), h("small", {}, ` ${memory.source}, ${memory.age}`)]),
  decided: (e) => [e.thought && ["Thought", e.thought], ["Call", h("code", {}, `${e.tool}(${JSON.stringify(e.args)})`)]],
  reviewed: (e) => [["Review", e.decision, e.args && block(JSON.stringify(e.args))]],
  called: (e) => [[e.outcome === "ok" ? "Result" : badge(e.outcome, "failed"), block(e.text)]],
  advised: (e) => [["Note", block(e.text)]],
  task_ended: (e) => [[e.status === "done" ? "Done" : badge("failed"), h("div", { class: "text" }, e.result)]],
  learned: (e) => [...e.facts.map((fact) => ["Learned", memoryLink(fact)]), e.pending && ["Pending", e.pending]],
  checked: (e) => [["Check", e.passed ? "passed" : "failed"]],
  concluded: (e) => e.notes.map((note) => ["Learned", note]),
  judged: (e) => [["Feedback", `${e.verdict} ${e.note ?? ""}`]],
};

export async function runView(id, signal, onChange) {
  const path = `/runs/${encodeURIComponent(id)}`;
  const [head, controls] = [h("div", { class: "stack" }), h("div", {})];
  const timeline = h("dl", { "aria-live": "polite" });
  let run = await get(path);
  let seen = 0;

  const showHead = () =>
    put(head,
      h("div", {}, h("h2", {}, run.goal),
        h("div", { class: "row" }, badge(run.status), run.replayed && badge("replay"),
          h("small", {}, `${count(run.usage.model_calls, "model call")} · ${count(tokens(run.usage), "token")} · ${run.seconds.toFixed(1)} s`))),
      run.answer && h("div", { class: "answer text" }, run.answer),
      [run.stop_reason, ...run.warnings].map((text) => text && h("div", { class: "soft" }, text)));

  async function follow() {
    showHead();
    put(controls, controlsFor(run, act));
    for await (const event of events(`${path}/events`, seen, signal)) {
      seen = event.number;
      timeline.append(...pairs(ROWS[event.type]?.(event) ?? []).flat());
      if (["queued", "running"].includes(run.status)) {
        run = { ...run, status: "running", usage: event.usage, seconds: event.seconds };
        showHead();
      }
    }
    run = await get(path);
    showHead();
    put(controls, controlsFor(run, act));
    await onChange();
  }

  async function act(action, body) {
    const reply = await api("POST", `${path}/${action}`, { body });
    if (action === "stop") return notify("It stops after the call in hand.");
    if (action === "feedback") notify(reply.learned.join(" ") || "Noted.");
    else run = { ...run, status: "running", stop_reason: null, waiting_for: null };
    attempt(null, follow);
  }

  attempt(null, follow);
  return h("section", { class: "card stack chosen", "aria-label": "Run" }, head, timeline, controls);
}

function controlsFor(run, act) {
  if (["queued", "running"].includes(run.status)) return button("Stop", () => act("stop"));
  if (run.waiting_for) return approval(run.waiting_for, act);
  if (!["completed", "failed"].includes(run.status)) return button("Resume", () => act("resume"), "primary");
  const note = h("input", { class: "grow", placeholder: "A note, if you like", "aria-label": "Note" });
  const judge = (verdict) => () => act("feedback", { verdict, note: note.value });
  return h("div", { class: "row" }, note, run.answer && button("Good answer", judge("good")), button("Bad answer", judge("bad"), "danger"));
}

function approval({ tool, args }, act) {
  const asked = JSON.stringify(args, null, 2);
  const editor = h("textarea", { class: "mono", rows: Math.min(12, asked.split("\n").length + 1), "aria-label": "Arguments" }, asked);
  const approve = () =>
    act("review", editor.value === asked ? { decision: "approve" } : { decision: "edit", args: JSON.parse(editor.value) });
  return h("div", { class: "card asks stack" },
    h("div", {}, h("code", {}, tool), " asks to run. You can edit its arguments first."),
    editor,
    h("div", { class: "row" }, button("Approve", approve, "primary"), button("Reject", () => act("review", { decision: "reject" }), "danger")));
}
