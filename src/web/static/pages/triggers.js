// The triggers of config.yaml: when each fires next, how it last went, and what holds it up.

import { get, post } from "../api.js";
import { button, notify } from "../controls.js";
import { badge, callout, card, count, h, link, money, pairs, prose, put, row, shorten, when } from "../dom.js";
import { lookAgain, poll } from "../polling.js";
import { runBadges } from "./runs/summary.js";

const REFRESH_MILLISECONDS = 3000;
const STARTS = { cron: "On the schedule", every: "Every", folder: "For each file in", webhook: "For each message to" };
const EXAMPLE = `triggers:
  nightly: {cron: "0 2 * * *", goal: "Reconcile the open invoices"}
  inbox: {folder: ./inbox, runbook: skills/support}`;

export async function triggersPage({ signal }) {
  const list = h("div", { class: "stack column" });
  let shown;
  async function refresh() {
    const triggers = await get("/triggers");
    if (JSON.stringify(triggers) === shown) return;
    shown = JSON.stringify(triggers);
    put(list, triggers.length ? triggers.map(triggerCard) : none());
  }
  await refresh();
  poll(signal, REFRESH_MILLISECONDS, refresh);
  return list;
}

export function triggerCard({ name, kind, when: timing, what, paused, problem, next_at, last_run, queued, spent_today, max_daily_cost }) {
  const action = (label, verb, done, style) => {
    const act = async () => (await post(`/triggers/${encodeURIComponent(name)}/${verb}`), lookAgain(), notify(done));
    return Object.assign(button(label, act, style), { name: `${verb === "fire" ? verb : "switch"} ${name}` });
  };
  const [state, tone] = paused ? ["paused", "waiting"] : problem ? ["held up", "failed"] : ["on", "completed"];
  return h("article", { class: "card stack need", "data-tone": tone, "aria-label": name },
    row(h("h2", {}, name), badge(state, tone), h("span", { class: "spacer" }),
      ["cron", "every"].includes(kind) && action("Fire now", "fire", `\`${name}\` is fired.`),
      paused ? action("Resume", "resume", `\`${name}\` is on again.`, "primary") : action("Pause", "pause", `\`${name}\` is paused.`)),
    paused && callout("waiting", paused),
    problem && callout("failed", prose(problem)),
    h("dl", {}, pairs([
      ["When", `${STARTS[kind]} `, h("code", {}, timing)],
      ["What", shorten(what, 300)],
      next_at && ["Next", when(next_at)],
      ["Last", last_run ? row(link("runs", last_run.run_id, when(last_run.created_at)), runBadges({ ...last_run, trigger: null }), link("runs", null, "all its runs", { trigger: name })) : "It has not fired yet."],
      queued > 0 && ["Under way", count(queued, "run")],
      (spent_today > 0 || max_daily_cost != null) && ["Today", money(spent_today), max_daily_cost != null && ` of at most ${money(max_daily_cost)}`],
    ])));
}

const none = () =>
  card("No triggers yet",
    h("p", { class: "soft" }, prose("A trigger starts runs by itself: on a schedule, for each file in a folder, or for each message to a webhook. Add one to `config.yaml`, and start the server again.")),
    h("pre", { class: "well" }, EXAMPLE));
