// The runs, and the conversation that the chosen one belongs to.

import { address, go } from "../address.js";
import { get, post } from "../api.js";
import { button, checkbox, drafted, form, messageBox } from "../controls.js";
import { card, count, empty, h, put, row, shorten, tokens, when } from "../dom.js";
import { paged, panes } from "../lists.js";
import { runBadges, runPath, turn } from "./turn.js";

const REFRESH_MILLISECONDS = 2000;
const TURNS_SHOWN = 10;

export async function runsPage(page) {
  const list = h("section", { class: "card list", "aria-label": "Runs" });
  const refresh = await paged(list, (paging) => get("/runs", paging), (runs) => runs.map(runItem),
    "No runs yet. Type a goal above, or start one at the terminal with `pengenuity run`.");
  // A server that is away is reported by whatever the user does next.
  const keepUp = () => (page.signal.aborted ? clearInterval(timer) : document.hidden || refresh().catch(() => {}));
  const timer = setInterval(keepUp, REFRESH_MILLISECONDS);
  const detailOf = async (id, signal) =>
    id ? conversation(id, signal, refresh) : card(null, empty("Choose a run to see what it recalled, called and learned."));
  return [
    composer("goal", messageBox("goal", "Goal", "What should the agent do?"), "Run", {}),
    await panes(list, detailOf, page, "All runs"),
  ];
}

export const runItem = (run) =>
  h("a", { class: "item", href: address("runs", run.run_id), "data-id": run.run_id },
    shorten(run.goal, 140),
    row(runBadges(run), h("small", {}, `${count(tokens(run.usage), "token")} · ${when(run.created_at)}`)));

function composer(draft, box, action, { follows, isDry }) {
  const start = async ({ goal, plan, dry_run }) => {
    const run = await post("/runs", { goal, follows, plan: Boolean(plan), dry_run: Boolean(dry_run) });
    box.value = "";
    go("runs", run.run_id);
  };
  return form({ class: follows ? "row" : "row above" }, start,
    drafted(draft, box), h("button", { class: "primary" }, action), checkbox("dry_run", "Dry run", isDry), checkbox("plan", "Plan first"));
}

async function conversation(id, signal, onChange) {
  const chosen = await get(runPath(id));
  const thread = chosen.thread ? (await get("/runs", { thread: chosen.thread, limit: 200 })).items : [];
  const ids = thread.map((run) => run.run_id).toReversed();
  if (!ids.includes(chosen.run_id)) ids.unshift(chosen.run_id);

  const followUp = h("div", {});
  const offerFollowUp = (run) =>
    put(followUp, ["completed", "failed", "stopped"].includes(run.status) &&
      composer(`after ${run.run_id}`, messageBox("goal", "Follow-up", "Follow up…"), "Send", { follows: run.run_id, isDry: run.dry_run }));
  const turnOf = async (each) => {
    const onSettled = (run) => (each === ids.at(-1) && offerFollowUp(run), onChange());
    const isChosen = each === chosen.run_id;
    return turn(isChosen ? chosen : await get(runPath(each)), { signal, onSettled, isChosen, isFirst: each === ids[0] });
  };
  const hidden = Math.max(0, Math.min(ids.indexOf(chosen.run_id), ids.length - TURNS_SHOWN));
  const showEarlier = async () => put(earlier, await Promise.all(ids.slice(0, hidden).map(turnOf)));
  const earlier = h("div", { class: "stack" }, hidden > 0 && button(`Show ${count(hidden, "earlier turn")}`, showEarlier));
  return h("section", { class: "card stack", "aria-label": "Run" }, earlier, await Promise.all(ids.slice(hidden).map(turnOf)), followUp);
}
