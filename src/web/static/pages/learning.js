import { get } from "../api.js";
import { address, badge, card, count, empty, h, meter, paged, svg, tokens, when } from "../dom.js";

const TREND_RUNS = 10;

export async function learningPage() {
  const runs = (await get("/runs", { limit: 200 })).items.filter((run) => ["completed", "failed", "stopped"].includes(run.status));
  const [procedures, lessons] = [h("div", { class: "card list" }), h("div", { class: "card list" })];
  await paged(procedures, (paging) => get("/procedures", paging), (found) => found.map(procedure),
    "No procedures yet. A run that uses tools leaves one, and good feedback confirms it.");
  await paged(lessons, (paging) => get("/lessons", paging), (found) => found.map(lesson),
    "No lessons yet. They come from failures and their fixes.");
  return [
    card("Success and tokens for each run", runs.length ? plot(runs.toReversed()) : empty("Run a few goals, and their cost appears here.")),
    h("section", {}, h("h2", {}, "Procedures"), procedures),
    h("section", {}, h("h2", {}, "Lessons"), lessons),
  ];
}

const procedure = (found) =>
  h("a", { class: "item", href: address("memory", found.id) },
    h("div", { class: "row" }, h("strong", { class: "grow" }, found.title), badge(found.state),
      meter("Success rate", found.success_rate),
      h("small", {}, `${found.successes} of ${found.attempts} succeeded · ${count(found.replays, "replay")}`)),
    h("ol", { class: "mono" }, found.steps.map((step) => h("li", {}, step))),
    found.obstacle && h("small", {}, found.obstacle),
    Object.entries(found.failure_points).map(([point, times]) => h("small", {}, `Failed ${count(times, "time")} at ${point}`)));

const lesson = (found) =>
  h("a", { class: "item", href: address("memory", found.id) }, found.text,
    h("div", { class: "row" }, meter("Confidence", found.details.confidence ?? 0.5),
      h("small", {}, `confidence ${(found.details.confidence ?? 0.5).toFixed(2)} · from ${count(found.details.evidence?.length ?? 0, "run")}`)));

function plot(runs) {
  const [left, right, top, bottom] = [60, 940, 14, 200];
  const most = Math.max(1, ...runs.map((run) => tokens(run.usage)));
  const step = (right - left) / runs.length;
  const x = (index) => left + step * (index + 0.5);
  const y = (share) => bottom - share * (bottom - top);
  const succeeded = (run) => run.status === "completed";
  const trend = runs.map((_, index) => {
    const recent = runs.slice(Math.max(0, index + 1 - TREND_RUNS), index + 1);
    return `${x(index)},${y(recent.filter(succeeded).length / recent.length)}`;
  });
  const bar = (run, index) => {
    const [width, height] = [Math.min(40, step * 0.7), Math.max(4, bottom - y(tokens(run.usage) / most))];
    const tone = !succeeded(run) ? "failed" : run.replayed ? "replay" : "completed";
    return svg("a", { href: address("runs", run.run_id), tabindex: -1 },
      svg("rect", { x: x(index) - width / 2, y: bottom - height, width, height, rx: 2, "data-tone": tone },
        svg("title", {}, `${run.goal}: ${count(tokens(run.usage), "token")}`)));
  };
  return [
    h("div", { class: "scroll" }, svg("svg", { class: "plot", viewBox: "0 0 1000 228", role: "img", "aria-label": "Tokens and success for each run" },
      [0, 0.5, 1].map((share) => [
        svg("line", { x1: left, x2: right, y1: y(share), y2: y(share) }),
        svg("text", { x: left - 8, y: y(share) + 4, "text-anchor": "end" }, Math.round(most * share).toLocaleString()),
        svg("text", { x: right + 8, y: y(share) + 4 }, `${share * 100}%`),
      ]),
      runs.map(bar),
      svg("polyline", { points: trend.join(" ") }),
      svg("text", { x: left, y: 222 }, when(runs[0].created_at)),
      svg("text", { x: right, y: 222, "text-anchor": "end" }, when(runs.at(-1).created_at)))),
    h("div", { class: "row" }, badge("solved", "completed"), badge("replayed", "replay"), badge("not solved", "failed"),
      h("small", {}, `Bars are tokens. The line is the share solved of the last ${TREND_RUNS} runs.`)),
  ];
}
