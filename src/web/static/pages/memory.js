import { api, get, memoryPath } from "../api.js";
import { address, badge, button, card, count, form, h, meter, notify, paged, pairs, put, select, shorten, when } from "../dom.js";

const KINDS = ["semantic", "episodic", "procedural", "strategic"];
const LAYERS = ["working", "short", "long"];
const named = (values) => values.map((value) => [value, value]);

export async function memoryPage({ id, query, reload }) {
  const search = (fields) => {
    location.hash = address("memory", null, new URLSearchParams(Object.entries(fields).filter(([, value]) => value)));
  };
  const list = h("section", { class: "card list", "aria-label": "Memories" });
  await paged(
    list,
    (paging) => get("/memory", { ...Object.fromEntries(query), ...paging }),
    (hits) => hits.map((hit) => item(hit, id, query)),
    query.size ? "Nothing matches. Try fewer filters." : "Nothing is remembered yet. Add a memory here, or run a goal.",
  );
  const add = async (fields) => {
    location.hash = address("memory", (await api("POST", "/memory", { body: fields })).id);
  };
  const input = (name, label, more) => h("input", { name, placeholder: label, "aria-label": label, value: query.get(name), ...more });
  return [
    form({ class: "row", role: "search", change: (event) => event.target.matches("select") && event.currentTarget.requestSubmit() }, search,
      input("q", "Search memories", { class: "grow", type: "search" }),
      input("tag", "Tag", { size: 8 }),
      select("kind", "Kind", [["", "any kind"], ...named(KINDS)], query.get("kind")),
      select("layer", "Layer", [["", "any layer"], ...named(LAYERS)], query.get("layer")),
      select("status", "Status", [["", "active"], ...named(["archived", "forgotten"])], query.get("status")),
      h("button", { class: "primary" }, "Search")),
    h("div", { class: "split" }, list, id ? detail(await get(memoryPath(id)), reload) : card("Add a memory", editor({}, "Remember", add))),
  ];
}

const labels = (memory) => [
  badge(memory.kind),
  memory.type && badge(memory.type, ""),
  memory.pinned && badge("pinned"),
  memory.status !== "active" && badge(memory.status, "archive"),
  memory.details.valid_until && badge("superseded", "archive"),
  h("small", {}, [when(memory.at), ...memory.tags.map((tag) => `#${tag}`)].join(" ")),
];

const item = (hit, chosen, query) =>
  h("a", { class: "item", href: address("memory", hit.id, query), "aria-current": hit.id === chosen && "true" },
    shorten(hit.text, 200),
    h("div", { class: "row" }, labels(hit)),
    hit.reasons.length > 0 && h("small", {}, `Why: ${hit.reasons.join("; ")}`));

function editor(memory, action, save) {
  const submit = ({ text, type, tags, importance }) =>
    save({ text, type: type || null, tags: tags.split(",").map((tag) => tag.trim()).filter(Boolean), importance: Number(importance) });
  const field = (label, attributes) => h("label", { class: "grow" }, label, h("input", attributes));
  return form({ class: "stack" }, submit,
    h("textarea", { name: "text", rows: 4, required: true, "aria-label": "Text", placeholder: "One fact, in a sentence that stands alone" }, memory.text),
    h("div", { class: "row" },
      field("Type", { name: "type", value: memory.type }),
      field("Tags, with commas between", { name: "tags", value: memory.tags?.join(", ") }),
      field("Importance", { name: "importance", type: "number", min: 0, max: 1, step: "any", value: memory.importance ?? 0.5 })),
    h("div", {}, h("button", { class: "primary" }, action)));
}

function detail({ memory, sources, links, history, priority }, reload) {
  const change = (method, suffix, done, body) => async () => {
    await api(method, memoryPath(memory.id) + suffix, { body });
    notify(done);
    await reload();
  };
  const body = h("div", { class: "answer text" }, memory.text);
  const edit = () => {
    body.className = "";
    put(body, editor(memory, "Save", (fields) => change("PATCH", "", "Saved.", fields)())).querySelector("textarea").focus();
  };
  const link = (page, id, text) => h("a", { href: address(page, id) }, shorten(text, 160));
  const isActive = memory.status === "active";
  return h("section", { class: "card stack chosen", "aria-label": "Memory" },
    h("div", { class: "row" }, labels(memory)),
    body,
    h("div", { class: "row" },
      button("Edit", edit),
      button(memory.pinned ? "Unpin" : "Pin", change("PATCH", "", memory.pinned ? "Unpinned." : "Pinned.", { pinned: !memory.pinned })),
      isActive && button("Archive", change("POST", "/archive", "Archived.")),
      (!isActive || memory.details.valid_until) && button("Restore", change("POST", "/restore", "Restored.")),
      memory.status !== "forgotten" && button("Forget", change("DELETE", "", "Forgotten. Restore brings it back."), "danger"),
      link("graph", memory.id, "See in the graph"),
      link("memory", null, "Add another")),
    h("dl", {}, pairs([
      ["Standing", `${memory.layer} layer, importance ${memory.importance}, used ${count(memory.uses, "time")}`],
      priority && ["Priority", meter("Priority", priority.score), ` ${priority.score.toFixed(2)}`, priority.protection && ` · protected (${priority.protection})`],
      ...sources.flatMap((source) => [
        source.episode && ["Source", link("memory", source.episode.id, source.episode.text)],
        source.goal && ["Run", link("runs", source.run, source.goal), source.tool && h("small", {}, ` step ${source.step}, ${source.tool}`)],
        source.uri && ["File", source.uri],
      ]),
      ...links.map((other) => ["Link", link("memory", other.memory.id, other.memory.text), h("small", {}, ` ${other.type}, ${other.direction}`)]),
      ...history.map((entry) => ["History", entry.reason, h("small", {}, ` ${when(entry.at)}`), differences(entry.changes)]),
    ])));
}

const differences = (changes) =>
  Object.entries(changes).map(([name, values]) =>
    h("div", { class: "soft" }, `${name}: ${values.map((value) => shorten(JSON.stringify(value), 90)).join(" → ")}`));
