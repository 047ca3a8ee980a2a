// What goals have cost over time, and who did them.

import { get } from "../../api.js";
import { axis, columns } from "../../charts.js";
import { card, count, empty, figures, folded, h, table, when, whole } from "../../dom.js";

const percent = (part, all) => `${Math.round((100 * part) / (all || 1))}%`;
const perGoal = (period) => period.tokens / period.goals;
const describe = (period) => `${when(period.first_at)}: ${count(perGoal(period), "token")} a goal, ${percent(period.by_procedures, period.goals)} by procedures`;

export const netSaving = (saved) => [whole(Math.abs(saved)), saved < 0 ? "tokens spent, net" : "tokens saved, net"];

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
    figures(netSaving(total.tokens_saved), [percent(total.by_procedures, total.goals), "of goals done by procedures"],
      [`${whole(total.solved)} of ${whole(total.goals)}`, "goals solved"], [whole(total.writing_tokens), "tokens spent on writing"]),
    columns({ title: "Tokens a goal", items: periods, series: COST, most, top: whole(most), describe }),
    columns({ title: "Who did them", items: periods, series: SHARES, most: 1, top: "100%", describe, isLow: true }),
    axis(when(total.first_at), when(total.last_at)),
    h("small", {}, `Each bar is ${count(periods[0].goals, "goal")}. A run that was rated bad, or had a call rejected, is not solved.`,
      total.unmeasured > 0 && ` No saving is claimed for ${count(total.unmeasured, "goal")} whose procedure has no model's run to compare with.`),
    folded("As a table", table(["From", "Goals", "Solved", "By procedures", "Tokens a goal", "Saved"], periods.map((period) =>
      [when(period.first_at), ...[period.goals, period.solved, period.by_procedures, perGoal(period), period.tokens_saved].map(whole)]))));
}
