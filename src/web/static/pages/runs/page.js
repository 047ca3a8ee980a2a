// The runs, and the conversation that the chosen one belongs to.

import { go } from "../../address.js";
import { get, post } from "../../api.js";
import { button, checkbox, drafted, form, messageBox } from "../../controls.js";
import { card, count, empty, h, put } from "../../dom.js";
import { paged, panes } from "../../lists.js";
import { lookAgain, poll } from "../../polling.js";
import { filterOf, filters } from "./filters.js";
import { isOver, runItem, runPath } from "./summary.js";
import { turn } from "./turn.js";

const REFRESH_MILLISECONDS = 3000;
const TURNS_SHOWN = 10;

export async function runsPage(page) {
  const { query, signal } = page;
  const list = h("section", { class: "card list", "aria-label": "Runs" });
  const detailOf = async (id, left) => (id ? conversation(id, left) : card(null, empty("Choose a run to see what it was given, what it did and what it answered.")));
  const [refresh, [chooser, recount]] = await Promise.all([
    paged(list, (paging) => get("/runs", { ...filterOf(query), ...paging }), (runs) => runs.map((run) => runItem(run, query)),
      Object.keys(query).length ? "No run fits these filters." : "No runs yet. Type a goal above."),
    filters(query),
  ]);
  poll(signal, REFRESH_MILLISECONDS, () => Promise.all([refresh(), recount()]));
  return [
    h("div", { class: "stack above" }, composer("goal", messageBox("goal", "Goal", "What should the agent do?"), "Run", {}), h("div", { class: "row apart" }, chooser)),
    await panes(list, detailOf, page, "All runs"),
  ];
}

function composer(draft, box, action, { follows, isDry }) {
  const start = async ({ goal, plan, dry_run }) => {
    const run = await post("/runs", { goal, follows, plan: Boolean(plan), dry_run: Boolean(dry_run) });
    box.value = "";
    go("runs", run.run_id);
  };
  return form({ class: "row" }, start, drafted(draft, box), h("button", { class: "primary" }, action),
    checkbox("dry_run", "Dry run", { checked: isDry, draft }), checkbox("plan", "Plan first", { draft }));
}

async function conversation(id, signal) {
  const chosen = await get(runPath(id));
  const thread = chosen.thread ? (await get("/runs", { thread: chosen.thread, limit: 200 })).items : [];
  const ids = thread.map((run) => run.run_id).toReversed();
  if (!ids.includes(chosen.run_id)) ids.unshift(chosen.run_id);

  const followUp = h("div", {});
  const offerFollowUp = (run) =>
    put(followUp, (isOver(run) || run.status === "stopped") &&
      composer(`after ${run.run_id}`, messageBox("goal", "Follow-up", "Follow up…"), "Send", { follows: run.run_id, isDry: run.dry_run }));
  const turnOf = async (each) => {
    const onChange = (run) => (each === ids.at(-1) && offerFollowUp(run), lookAgain());
    const isChosen = each === chosen.run_id;
    return turn(isChosen ? chosen : await get(runPath(each)), { signal, onChange, isChosen, isFirst: each === ids[0] });
  };
  const hidden = Math.max(0, Math.min(ids.indexOf(chosen.run_id), ids.length - TURNS_SHOWN));
  const showEarlier = async () => put(earlier, await Promise.all(ids.slice(0, hidden).map(turnOf)));
  const earlier = h("div", { class: "stack" }, hidden > 0 && button(`Show ${count(hidden, "earlier turn")}`, showEarlier));
  return h("section", { class: "card stack", "aria-label": "Run" }, earlier, await Promise.all(ids.slice(hidden).map(turnOf)), followUp);
}
