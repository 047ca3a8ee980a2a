// What goals have cost over time, and who did them.

import { get } from "../api.js";
import { card, count, empty, figures, folded, h, row, table, when, whole } from "../dom.js";

const percent = (part, all) => `${Math.round((100 * part) / (all || 1))}%`;
const perGoal = (period) => period.tokens / period.goals;

const COST = [
  ["solving", "ok", (period) => (period.tokens - period.writing_tokens) / period.goals],
  ["writing procedures", "draft", (period) => period.writing_tokens / period.goals],
];
const SHARES = [
  ["by a procedure", "procedure", (period) => period.by_procedures / period.goals],
  ["by the model", "ok", (period) => (period.solved - period.by_procedures) / period.goals],
  ["not solved", "failed", (period) => 1 - period.solved / period.goals],
];

export async function savingsView() {
  const { total, periods } = await get("/savings");
  if (!total) return card("Savings", empty("Run a few goals, and their cost appears here."));
  const most = Math.max(1, ...periods.map(perGoal));
  return h("section", { class: "card stack", "aria-label": "Savings" },
    h("h2", {}, "Savings"),
    figures([whole(total.tokens_saved), "tokens saved, net of writing"], [percent(total.by_procedures, total.goals), "of goals done by procedures"],
      [`${whole(total.solved)} of ${whole(total.goals)}`, "goals solved"], [whole(total.writing_tokens), "tokens spent on writing"]),
    chart("Tokens a goal", periods, COST, most, whole(most)),
    chart("Who did them", periods, SHARES, 1, "100%"),
    h("div", { class: "axis" }, h("small", {}, when(total.first_at)), h("small", {}, when(total.last_at))),
    h("small", {}, `Each bar is ${count(periods[0].goals, "goal")}. A run that was rated bad, or had a call rejected, is not solved.`,
      total.unmeasured > 0 && ` No saving is claimed for ${count(total.unmeasured, "goal")} whose procedure has no model's run to compare with.`),
    folded("As a table", table(["From", "Goals", "Solved", "By procedures", "Tokens a goal", "Saved"], periods.map((period) =>
      [when(period.first_at), ...[period.goals, period.solved, period.by_procedures, perGoal(period), period.tokens_saved].map(whole)]))));
}

function chart(title, periods, series, most, top) {
  const segment = (period) => ([, tone, value]) => {
    const element = h("div", { "data-tone": tone });
    element.style.height = `${(100 * value(period)) / most}%`;
    return element;
  };
  const bar = (period) =>
    h("div", { class: "bar", title: `${when(period.first_at)}: ${count(perGoal(period), "token")} a goal, ${percent(period.by_procedures, period.goals)} by procedures` },
      series.map(segment(period)));
  return h("figure", { class: most === 1 ? "part low" : "part" },
    row(h("h3", {}, title), h("span", { class: "spacer" }), row(series.map(([name, tone]) => h("small", { class: "key", "data-tone": tone }, name)))),
    h("div", { class: "chart", role: "img", "aria-label": `${title}, over time. The table below has the numbers.` },
      h("div", { class: "scale" }, h("small", {}, top), h("small", {}, "0")), h("div", { class: "bars" }, periods.map(bar))));
}
