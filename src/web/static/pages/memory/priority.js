import { api, get, memoryPath } from "../../api.js";
import { button, notify } from "../../controls.js";
import { badge, card, count, empty, h, link, meter, put, shorten, table, whole } from "../../dom.js";
import { paged } from "../../lists.js";

const PARTS = ["recency", "frequency", "impact", "explicit", "centrality"];

export async function priorityPage({ query, reload }) {
  const order = query.order === "lowest" ? "lowest" : "highest";
  const list = h("section", { class: "card list" });
  const row = ({ memory, priority }) => [
    [link("memory", memory.id, shorten(memory.text, 110)), " ", priority.protection && badge(priority.protection)],
    h("strong", {}, priority.score.toFixed(2)),
    ...PARTS.map((part) => meter(part, priority.parts[part])),
    button(memory.pinned ? "Unpin" : "Pin", async () => {
      await api("PATCH", memoryPath(memory.id), { body: { pinned: !memory.pinned } });
      await refresh();
    }, "quiet"),
  ];
  const refresh = await paged(list, (paging) => get("/memory/priorities", { order, ...paging }),
    (ranked) => table(["Memory", "Score", ...PARTS.map((part) => part[0].toUpperCase() + part.slice(1)), ""], ranked.map(row)),
    "There are no memories to rank yet. Add one on the Memory page.");

  const outcome = h("div", { class: "stack" });
  const clean = async (only) => {
    const { total } = await api("POST", "/memory/cleanup", { body: { only } });
    await reload();
    notify(`Cleaned up ${count(total, "item")}.${total < only.length ? " The others have changed since the preview, and were left." : ""}`);
  };
  const preview = async () => {
    const plan = (paging) => api("POST", "/memory/cleanup", { query: { dry_run: true, ...paging } });
    const { ids, total, totals } = await plan({ limit: 1 });
    if (total === 0) return put(outcome, empty("Nothing would be removed."));
    const [removals, texts] = [h("div", { class: "stack" }), {}];
    const load = async (paging) => {
      const page = await plan(paging);
      Object.assign(texts, page.texts);
      return page;
    };
    await paged(removals, load,
      (items) => table(["What", "Would", "Why"], items.map(({ id, action, reason }) => [shorten(texts[id] ?? `Log ${id}`, 110), badge(action), reason])),
      "Nothing would be removed.");
    const sums = Object.entries(totals).map(([action, number]) => `${action} ${whole(number)}`);
    put(outcome, h("p", {}, `In all it would: ${sums.join(", ")}.`), removals,
      h("div", { class: "row" }, button(`Clean up ${count(total, "item")}`, () => clean(ids), "primary")));
  };
  const other = order === "lowest" ? "highest" : "lowest";
  return [
    card("Cleanup",
      h("div", { class: "row" },
        h("span", { class: "grow soft" }, "Faded memories are archived first, and deleted only later. Pinned and explicit ones stay."),
        button("Preview cleanup", preview)),
      outcome),
    h("div", {}, link("priority", null, `Show the ${other} first`, { order: other })),
    list,
  ];
}
