// Searching memories, and one memory with all that is known about it.

import { address, go, here } from "../../address.js";
import { get, memoryPath, post } from "../../api.js";
import { button, form, select } from "../../controls.js";
import { badge, callout, card, count, empty, folded, h, link, meter, pairs, put, row, shorten, when } from "../../dom.js";
import { paged, panes } from "../../lists.js";
import { changer, editor, erase, openEditor } from "./changes.js";

const KINDS = ["semantic", "episodic", "procedural", "strategic"];
const LAYERS = ["working", "short", "long"];
const TYPES = { precedent: "solved goal", tool_call: "tool call" };
const SHORT_CHANGE = 300;
const named = (values) => values.map((value) => [value, value]);

export async function memoryPage(page) {
  const { from, ...query } = page.query;
  const list = h("section", { class: "card list", "aria-label": "Memories" });
  // Hits that are only the nearest to a query that nothing bears on are shown when they are asked for.
  let wantsNearest = false;
  const load = async (paging) => {
    const found = await get("/memory", { ...query, ...paging });
    return found.matches || paging.offset > 0 || wantsNearest ? found : { items: [], more: false, hasNearest: found.items.length > 0 };
  };
  const nothing = Object.keys(query).length ? "Nothing matches. Try other words, or fewer filters." : "Nothing is remembered yet. Add a memory here, or run a goal.";
  const render = (hits, { hasNearest }) =>
    hits.length ? hits.map((hit) => item(hit, query)) : [empty(nothing), hasNearest && button("Show the nearest anyway", () => ((wantsNearest = true), refresh()))];
  const refresh = await paged(list, load, render);
  const add = async (fields) => {
    const { id } = await post("/memory", fields);
    await refresh();
    go("memory", id, query);
  };
  const detailOf = async (id, signal, redraw) =>
    id ? detail(await get(memoryPath(id), { namespace: here().query.from ?? page.namespace }), query, refresh, redraw)
      : card("Add a memory", editor({}, add, h("button", { class: "primary" }, "Remember")));
  const input = (name, label, more) => h("input", { name, placeholder: label, "aria-label": label, value: query[name], ...more });
  const change = (event) => event.target.matches("select") && event.currentTarget.requestSubmit();
  return [
    form({ class: "row above", role: "search", change }, (fields) => go("memory", null, fields),
      input("q", "Search memories", { class: "grow", type: "search" }),
      input("tag", "Tag", { size: 8 }),
      select("kind", "Kind", [["", "any kind"], ...named(KINDS)], query.kind),
      select("layer", "Layer", [["", "any layer"], ...named(LAYERS)], query.layer),
      select("status", "Status", [["", "active"], ...named(["archived", "forgotten"])], query.status),
      h("button", { class: "primary" }, "Search")),
    await panes(list, detailOf, page, "All memories, or add one"),
  ];
}

const labels = (memory) => [
  badge(memory.kind),
  memory.type && badge(Object.hasOwn(TYPES, memory.type) ? TYPES[memory.type] : memory.type, ""),
  memory.pinned && badge("pinned"),
  memory.status !== "active" && badge(memory.status, "archive"),
  memory.details.valid_until && badge("superseded", "archive"),
  memory.details.outdated && badge("outdated", "archive"),
  h("small", {}, [when(memory.at), ...memory.tags.map((tag) => `#${tag}`)].join(" ")),
];

const item = (hit, query) =>
  h("a", { class: "item", href: address("memory", hit.id, { ...query, from: hit.namespace === here().namespace ? null : hit.namespace }), "data-id": hit.id },
    shorten(hit.text, 200),
    row(labels(hit)),
    hit.reasons.length > 0 && h("small", {}, `Why: ${hit.reasons.join("; ")}`));

function detail({ memory, namespace, sources, links, history, priority }, query, refresh, redraw) {
  const onChange = () => Promise.all([refresh(), redraw()]);
  const change = changer(memory, onChange);
  const body = h("div", { class: "stack" }); // the editor takes the place of the actions too, which would discard it
  const isShared = namespace !== here().namespace;
  const isActive = memory.status === "active";
  const other = ({ id, text }) => link("memory", id, shorten(text, 160), isShared ? { namespace } : query);
  const actions = row(
    button("Edit", () => openEditor(body, memory, onChange)),
    button(memory.pinned ? "Unpin" : "Pin", change("PATCH", "", memory.pinned ? "Unpinned." : "Pinned.", { pinned: !memory.pinned })),
    isActive && button("Archive", change("POST", "/archive", "Archived.")),
    (!isActive || memory.details.valid_until) && button("Restore", change("POST", "/restore", "Restored.")),
    memory.status !== "forgotten" && button("Forget", change("DELETE", "", "Forgotten. Restore brings it back."), "danger"),
    button("Erase for good", () => erase(memory, () => (go("memory", null, query), refresh())), "danger"));
  return h("section", { class: "card stack", "aria-label": "Memory" },
    row(labels(memory)),
    put(body, h("div", { class: "answer text" }, memory.text),
      isShared ? callout("ok", `It is shared from the namespace ${namespace}. `, link("memory", memory.id, "Open it there", { namespace }), " to change it.") : actions),
    h("dl", {}, pairs([
      ["See", memory.type === "procedure" && [link("learning", memory.id, "Its source", { namespace }), " · "], link("graph", memory.id, "See in the graph", { namespace })],
      ["Kept in", `the ${memory.layer} layer, with importance ${memory.importance}, used ${count(memory.uses, "time")}`],
      priority && ["Priority", meter("Priority", priority.score), ` ${priority.score.toFixed(2)}`, priority.protection && ` · protected (${priority.protection})`],
      ...sources.flatMap((source) => [
        source.episode && ["Source", other(source.episode)],
        source.goal && ["Run", link("runs", source.run, shorten(source.goal, 160), { namespace }), source.tool && h("small", {}, ` step ${source.step}, ${source.tool}`)],
        source.uri && ["File", source.uri],
      ]),
      ...links.map((each) => ["Link", other(each.memory), h("small", {}, ` ${each.type}, ${each.direction}`)]),
      ...history.map((entry) => ["History", entry.reason, h("small", {}, ` ${when(entry.at)}`), Object.entries(entry.changes).map(difference)]),
    ])));
}

function difference([name, values]) {
  const [before, after] = values.map((value) => (typeof value === "string" ? value : JSON.stringify(value)));
  const shown = h("div", { class: "soft text" }, `${name}: `, h("del", {}, before), " → ", h("ins", {}, after));
  return before.length + after.length > SHORT_CHANGE ? folded(`The change of ${name}`, shown) : shown;
}
