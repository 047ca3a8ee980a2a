// A run's events as a conversation: what was said, with the steps between folded away.

import { badge, count, folded, h, link, pairs, prose, put, shorten } from "../../dom.js";
import { callText, markdown, valueView } from "../../values.js";

const MARKS = { pending: "○", done: "✓", failed: "✗", dropped: "–" };
const OUTCOMES = { error: "failed", invalid: "never ran", rejected: "rejected", unknown: "outcome unknown" };
const REVIEWS = { approve: "Approved.", edit: "Approved, with these arguments:", reject: "Rejected." };
const memoryLink = ({ id, text }) => link("memory", id, shorten(text, 240));
const block = (text) => h("pre", {}, shorten(text, 20000));

// A note that begins "Procedure NAME (ID)" links to it, in place of its id and of the command that approves it.
function note(text) {
  const [, name, id, rest] = text.match(/^Procedure (\w+) \(([\w-]+)\)(.*?)(?: Read it, and then: .*)?$/s) ?? [];
  return id ? ["Procedure ", link("learning", id, name), prose(rest)] : prose(text);
}

// Events that only add rows. What the loop tells the model is left out.
const ROWS = {
  replaying: (e) => [["Procedure", link("learning", e.procedure, h("code", {}, e.name)),
    e.tokens_before > 0 && h("div", { class: "soft" }, `A model alone took ${count(e.tokens_before, "token")} for such a goal.`)]],
  replay_abandoned: (e) => [["Hand-over", `The model takes over: ${e.reason}`]],
  retrying: (e) => [["Delayed", e.reason]],
  returned: (e) => [["Returned", block(e.text)]],
  code_started: (e) => [["Code", h("pre", { class: "code" }, e.source)]],
  code_ended: (e) => [[e.ok ? "Output" : badge("failed"), block(e.text)]],
  consulted: (e) => [["Model says", block(e.text)]],
  vetted: (e) => [["Checked", `A model ${e.go ? "agreed to" : "objected to"} the plan. ${e.reason}`, e.planned.map((call) => h("div", {}, callText(call)))]],
  recalled: (e) => e.memories.map((memory) => ["Recalled", memoryLink(memory), h("small", {}, ` ${memory.age}`)]),
  replied: (e) => [e.requests.length > 0 && e.text && ["Thought", e.text]],
  learned: (e) => [...e.facts.map((fact) => ["Learned", memoryLink(fact)]), e.pending && ["Later", `It will learn from this run later. ${e.pending}`]],
  checked: (e) => [["Check", e.passed ? "passed" : "failed"]],
  concluded: (e) => e.notes.map((text) => ["Learned", note(text)]),
  judged: (e) => [["Feedback", `You rated it ${e.verdict}.`, e.note && ` “${e.note}”`]],
};

export const said = (text) => h("div", { class: "said text" }, text);
export const answer = (text) => h("div", { class: "answer text" }, text);

export class Timeline {
  log = h("div", { class: "stack", role: "log" });
  draft = h("div", { class: "answer text writing" });
  nodes = [this.log, this.draft];
  calls = new Map(); // each call's element by its step, since results may come in any order
  running = new Map();
  tasks = [];
  taskList = h("div", {});

  constructor(isOpen) {
    this.isOpen = isOpen;
  }

  // Each batch of events ends with all of the answer that has been written so far.
  add(events) {
    for (const event of events) {
      this.addRows(ROWS[event.type]?.(event) ?? []);
      this[`on_${event.type}`]?.(event);
    }
    put(this.draft, !this.answer && events.filter((event) => event.type === "token").map((event) => event.text).join(""));
  }

  doing() {
    if (this.running.size) return `Calling \`${[...new Set(this.running.values())].join("`, `")}\``;
    if (this.answer) return "Learning from this run";
    return this.codeCalls ? "Running the model's code" : this.isProgram ? "The procedure is working" : "Waiting for the model";
  }

  addRows(rows) {
    const nodes = pairs(rows).flat();
    if (nodes.length && !this.steps) {
      this.log.append(folded(this.answer ? "Afterwards" : "Steps", (this.steps = h("dl"))));
      this.log.lastChild.open = this.isOpen;
    }
    this.steps?.append(...nodes);
    return nodes;
  }

  say(bubble) {
    this.log.append(bubble);
    this.steps = null;
    return bubble;
  }

  // A pause becomes a step once the run goes on. Until then its reason stands beside the controls.
  on_ended = ({ status, reason }) => (this.pause = ["interrupted", "stopped"].includes(status) && ["Paused", prose(reason ?? "")]);
  on_started = () => (this.addRows([this.pause]), (this.pause = null));
  on_replaying = () => (this.isProgram = true);
  on_replay_abandoned = () => (this.isProgram = false);
  on_returned = () => (this.isProgram = false);
  on_asked = ({ question }) => this.say(h("div", { class: "question text" }, question));
  on_told = ({ text }) => this.say(said(text));
  on_code_started = () => this.addRows([["Calls", folded("Made by this code", (this.codeCalls = h("dl")))]]);
  on_code_ended = () => (this.codeCalls = null);
  on_calling = ({ step }) => this.running.set(step, this.calls.get(step).tool);

  on_decided(event) {
    const element = h("div", { class: "call" }, callText(event));
    const rows = [event.thought && ["Thought", event.thought], ["Call", element]];
    this.calls.set(event.step, { tool: event.tool, element });
    if (this.codeCalls) this.codeCalls.append(...pairs(rows).flat());
    else this.addRows(rows);
  }

  on_reviewed({ step, decision, args, note }) {
    this.calls.get(step).element.append(h("div", { class: "soft" }, REVIEWS[decision], note && ` “${note}”`, args && block(JSON.stringify(args))));
  }

  on_called({ step, outcome, text }) {
    this.running.delete(step);
    if (outcome === "rejected") return;
    this.calls.get(step).element.append(h("div", { class: "result" },
      outcome === "planned" ? badge("not run: this is a dry run", "dry run") : [outcome !== "ok" && badge(OUTCOMES[outcome], "failed"), block(text)]));
  }

  on_planned({ tasks }) {
    this.tasks = tasks;
    if (tasks.length > 1 && !this.taskList.parentNode) this.addRows([["Tasks", this.taskList]]);
    put(this.taskList, tasks.map((task) => h("div", { "data-status": task.status }, `${MARKS[task.status]} ${task.text}`)));
  }

  on_task_ended({ task: id, status, result }) {
    this.on_planned({ tasks: this.tasks.map((task) => (task.id === id ? { ...task, status } : task)) });
    if (this.tasks.length > 1) this.lastResult = { result, nodes: this.addRows([[status === "done" ? "Done" : badge("failed"), h("div", { class: "text" }, result)]]) };
  }

  // Only a model writes Markdown. A program's answer is data, or text in which a * is a *.
  on_answered({ answer: text, data, rendered }) {
    if (this.lastResult?.result.trim() === text.trim()) for (const node of this.lastResult.nodes) node.remove();
    const content = data?.constructor === Object ? valueView(data) : this.isProgram ? valueView(text) : markdown(rendered);
    this.answer = this.say(h("div", { class: "answer" }, content));
  }

  on_checked({ retry }) {
    if (!retry) return;
    this.answer?.classList.add("withdrawn");
    this.answer = null;
    this.isProgram = false;
  }
}
