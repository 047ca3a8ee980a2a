// A run in a few words, wherever it is listed.

import { address } from "../../address.js";
import { badge, count, h, money, row, shorten, tokens, when } from "../../dom.js";

export const STATUSES = {
  waiting: "needs you",
  running: "running",
  queued: "queued",
  interrupted: "paused",
  stopped: "at its limit",
  failed: "failed",
  completed: "completed",
};

export const runPath = (id) => `/runs/${encodeURIComponent(id)}`;
export const isLive = (run) => ["queued", "running"].includes(run.status);
export const isOver = (run) => ["completed", "failed"].includes(run.status);
export const isCancelled = (run) => run.dismissal === "cancelled";

// A runbook may be pages long, so it goes by its first line.
export const titleOf = (run) => (run.input == null ? shorten(run.goal, 140) : shorten(run.goal.replace(/^#+\s*/, "").split(/\n|(?<=\.) /)[0], 80));

export const runBadges = (run) => [
  run.stopping ? badge("stopping") : isCancelled(run) ? badge("cancelled") : badge(STATUSES[run.status], run.status),
  run.replayed && badge("procedure"),
  run.trigger && badge(`from ${run.trigger}`, ""),
  run.dry_run && badge("dry run"),
  run.was_rejected && badge("rejected"),
  run.verdict && badge(`rated ${run.verdict}`),
];

export const spent = (usage) => (usage.cost > 0 ? money(usage.cost) : count(tokens(usage), "token"));

// A list has only the start of an input, which may be JSON that is cut short.
const inputLine = (text) => (text.startsWith('{"') ? text.replace(/,?"([^"]*)":/g, " · $1 ").replace(/[{}"]/g, "").slice(3) : text);

export const runItem = (run, query) =>
  h("a", { class: "item", href: address("runs", run.run_id, query), "data-id": run.run_id },
    titleOf(run),
    run.input != null && h("small", {}, shorten(inputLine(run.input), 90)),
    row(runBadges(run), h("small", {}, tokens(run.usage) > 0 && `${spent(run.usage)} · `, when(run.created_at))));
