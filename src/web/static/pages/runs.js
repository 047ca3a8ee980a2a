import { api, get } from "../api.js";
import { address, attempt, badge, card, count, empty, form, h, paged, shorten, tokens, when } from "../dom.js";
import { runView } from "./run.js";

export async function runsPage({ id, signal }) {
  const start = async ({ goal }) => {
    location.hash = address("runs", (await api("POST", "/runs", { body: { goal } })).run_id);
  };
  const list = h("section", { class: "card list", "aria-label": "Runs" });
  const refresh = await paged(
    list,
    (paging) => get("/runs", paging),
    (runs) => runs.map((run) => item(run, id)),
    "No runs yet. Type a goal above, or start one at the terminal with `pengenuity run`.",
  );
  const timer = setInterval(() => (signal.aborted ? clearInterval(timer) : document.hidden || attempt(null, refresh)), 2000);
  return [
    form({ class: "row" }, start,
      h("input", { name: "goal", class: "grow", placeholder: "What should the agent do?", "aria-label": "Goal", required: true, autocomplete: "off" }),
      h("button", { class: "primary" }, "Run")),
    h("div", { class: "split" }, list, id ? await runView(id, signal, refresh) : card(null, empty("Choose a run to see what it recalled, called and learned."))),
  ];
}

const item = (run, chosen) =>
  h("a", { class: "item", href: address("runs", run.run_id), "aria-current": run.run_id === chosen && "true" },
    shorten(run.goal, 140),
    h("div", { class: "row" }, badge(run.status), run.replayed && badge("replay"),
      h("small", {}, `${count(tokens(run.usage), "token")} · ${when(run.created_at)}`)));
