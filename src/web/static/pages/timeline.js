// A run's events as a conversation: what was said, with the steps between folded away.

import { badge, callText, count, folded, h, link, pairs, prose, put, shorten } from "../dom.js";

const MARKS = { pending: "○", done: "✓", failed: "✗", dropped: "–" };
const OUTCOMES = { error: "failed", invalid: "never ran", rejected: "rejected", unknown: "unknown" };
const REVIEWS = { approve: "You approved it.", edit: "You changed its arguments to", reject: "You rejected it." };
const memoryLink = ({ id, text }) => link("memory", id, shorten(text, 240));
const block = (text) => h("pre", {}, shorten(text, 20000));

// A note that begins "Procedure NAME (ID)" links to it, in place of showing the id.
function note(text) {
  const [, name, id, rest] = text.match(/^Procedure (\w+) \(([\w-]+)\)(.*)$/s) ?? [];
  return id ? ["Procedure ", link("learning", id, name), prose(rest)] : prose(text);
}

const ROWS = {
  ended: (e) => [["interrupted", "stopped"].includes(e.status) && ["Paused", prose(e.reason ?? "")]],
  replaying: (e) => [["Procedure", link("learning", e.procedure, h("code", {}, e.title)),
    e.tokens_before > 0 && h("div", { class: "soft" }, `A model alone took ${count(e.tokens_before, "token")} for such a goal.`)]],
  replay_abandoned: (e) => [["Hand-over", `The model takes over: ${e.reason}`]],
  retrying: (e) => [["Waiting", `${e.reason} It is asked again in ${Math.ceil(e.wait)} s.`]],
  returned: (e) => [["Returned", block(e.text)]],
  code_started: (e) => [["Code", h("pre", { class: "code" }, e.source)]],
  code_ended: (e) => [[e.ok ? "Output" : badge("failed"), block(e.text)]],
  consulted: (e) => [["Judgment", block(e.text)]],
  vetted: (e) => [["Go-ahead", `The model ${e.go ? "gave" : "withheld"} it. ${e.reason}`, e.planned.map((call) => h("div", {}, callText(call)))]],
  planned: (e) => [e.tasks.length > 1 && ["Tasks", e.tasks.map((task) => h("div", {}, `${MARKS[task.status]} ${task.text}`))]],
  recalled: (e) => e.memories.map((memory) => ["Recalled", memoryLink(memory), h("small", {}, ` ${memory.source}, ${memory.age}`)]),
  replied: (e) => [e.requests.length > 0 && e.text && ["Thought", e.text]],
  decided: (e) => [e.thought && ["Thought", e.thought], ["Call", callText(e)]],
  reviewed: (e) => [["Review", REVIEWS[e.decision], e.args && block(JSON.stringify(e.args)), e.note && ` “${e.note}”`]],
  called: (e) => [e.outcome === "planned" ? [badge("not run", "dry run"), "This is a dry run."]
    : [e.outcome === "ok" ? "Result" : badge(OUTCOMES[e.outcome], "failed"), block(e.text)]],
  advised: (e) => [e.reason !== "tasks" && ["Note", block(e.text)]],
  task_ended: (e) => [(e.task > 1 || e.status !== "done") && [e.status === "done" ? "Done" : badge("failed"), h("div", { class: "text" }, e.result)]],
  learned: (e) => [...e.facts.map((fact) => ["Learned", memoryLink(fact)]), e.pending && ["Later", `Facts will be extracted by upkeep. ${e.pending}`]],
  checked: (e) => [["Check", e.passed ? "passed" : "failed"]],
  concluded: (e) => e.notes.map((text) => ["Learned", note(text)]),
  judged: (e) => [["Feedback", `You rated it ${e.verdict}.`, e.note && ` “${e.note}”`]],
};

export const said = (text) => h("div", { class: "said text" }, text);
export const answer = (text) => h("div", { class: "answer text" }, text);

export function timeline(isOpen) {
  const log = h("div", { class: "stack", role: "log" });
  const draft = h("div", { class: "answer text writing" });
  let [steps, codeCalls, hasAnswer] = [null, null, false];
  const say = (bubble) => (log.append(bubble), (steps = codeCalls = null));
  function add(event) {
    if (event.type === "token") return hasAnswer || draft.append(event.text);
    if (["retracted", "answered", "ended", "started"].includes(event.type)) put(draft);
    if (event.type === "answered") (say(answer(event.answer)), (hasAnswer = true));
    if (event.type === "checked" && event.retry) hasAnswer = false;
    if (event.type === "asked") say(h("div", { class: "question text" }, event.question));
    if (event.type === "told") say(said(event.text));
    const rows = pairs(ROWS[event.type]?.(event) ?? []).flat();
    if (rows.length && !steps) {
      log.append(folded(hasAnswer ? "Afterwards" : "Steps", (steps = h("dl"))));
      log.lastChild.open = isOpen;
    }
    if (event.type === "code_ended") codeCalls = null;
    (codeCalls ?? steps)?.append(...rows);
    if (event.type === "code_started") steps.append(...pairs([["Calls", folded("Made by this code", (codeCalls = h("dl")))]]).flat());
  }
  return { nodes: [log, draft], add, restart: () => put(draft) };
}
