// Money and tokens, by day, procedure, trigger and model.

import { address } from "../address.js";
import { get } from "../api.js";
import { axis, columns, shareBar } from "../charts.js";
import { callout, card, count, empty, figures, folded, h, money, prose, row, table, tokens, whole } from "../dom.js";

const PERIODS = [["7d", "7 days"], ["30d", "30 days"], ["90d", "90 days"]];
const MEASURES = {
  money: { label: "Money", of: (line) => Number(line.cost), written: money },
  tokens: { label: "Tokens", of: tokens, written: whole },
};
const DAY = 86400000;

export async function costsPage({ query }) {
  const since = query.since ?? "30d";
  const { total, by_day, by_procedure, by_trigger, by_model } = await get("/costs", { since });
  const isUnpriced = total.model_calls > 0 && total.unpriced_calls === total.model_calls;
  const shown = Object.hasOwn(MEASURES, query.show) ? query.show : isUnpriced ? "tokens" : "money";
  const chips = (name, label, options, chosen) =>
    h("div", { class: "row chips", role: "group", "aria-label": label }, options.map(([value, text]) =>
      h("a", { href: address("costs", null, { ...query, [name]: value }), "aria-current": value === chosen && "true" }, text)));
  const choices = row(chips("since", "Period", PERIODS, since), h("span", { class: "spacer" }),
    chips("show", "Measure", Object.entries(MEASURES).map(([name, { label }]) => [name, label]), shown));
  if (!by_day.length) return [choices, card(null, empty("Nothing has run in this period."))];
  return [
    choices,
    card(null,
      figures([isUnpriced ? "unknown" : money(total.cost), "spent"], [whole(tokens(total)), "tokens"], [whole(total.runs), "runs"],
        !isUnpriced && total.runs > 0 && [money(total.cost / total.runs), "a run"]),
      total.unpriced_calls > 0 && callout("waiting", prose(`The money leaves out ${count(total.unpriced_calls, "request")} whose price is not known. Give it as \`chat.prices\` in config.yaml.`)),
      days(by_day, MEASURES[shown])),
    h("div", { class: "tiles" }, [["procedure", by_procedure], ["trigger", by_trigger], ["model", by_model]].map(([by, lines]) => shares(`By ${by}`, lines, MEASURES[shown]))),
  ];
}

const dayName = (date) => new Date(`${date}T00:00`).toLocaleDateString([], { month: "short", day: "numeric" });

function days(lines, { label, of, written }) {
  const [first, last] = [lines[0], lines.at(-1)].map((line) => Date.parse(line.name));
  const byName = new Map(lines.map((line) => [line.name, line]));
  const items = Array.from({ length: (last - first) / DAY + 1 }, (_, place) => {
    const name = new Date(first + place * DAY).toISOString().slice(0, 10);
    return { name, amount: byName.has(name) ? of(byName.get(name)) : 0 };
  });
  const most = Math.max(...items.map((day) => day.amount));
  return [
    columns({ title: `${label} a day`, items, series: [[label, "ok", (day) => day.amount]], most: most || 1, top: written(most), describe: (day) => `${dayName(day.name)}: ${written(day.amount)}` }),
    axis(dayName(lines[0].name), lines.length > 1 && dayName(lines.at(-1).name)),
    folded("As a table", table(["Day", "Runs", "Requests", "Tokens", "Money"],
      lines.map((line) => [dayName(line.name), whole(line.runs), whole(line.model_calls), whole(tokens(line)), money(line.cost)]))),
  ];
}

function shares(title, lines, { of, written }) {
  const most = Math.max(...lines.map(of)) || 1;
  const line = (each) =>
    h("div", { class: "part tight" },
      row(h("span", { class: "narrow text" }, each.name, each.runs > 0 && h("small", {}, ` ${count(each.runs, "run")}`)), h("strong", {}, written(of(each)))),
      shareBar(of(each) / most));
  return h("section", { class: "card stack", "aria-label": title }, h("h2", {}, title),
    lines.length ? lines.toSorted((a, b) => of(b) - of(a)).map(line) : h("small", {}, "No model was asked."));
}
