import { api, get, post } from "../api.js";
import { button, form, notify, select } from "../controls.js";
import { badge, card, count, h, pairs, prose, row } from "../dom.js";

export async function settingsPage({ reload }) {
  const [health, settings] = await Promise.all([get("/health"), get("/settings")]);
  const { stats } = health;
  const index = stats.vector_index;
  const sync = async () => {
    const after = await post("/vectors/sync");
    await reload();
    if (after.is_current) notify("The vector index is up to date.");
    else notify(`The vector index could not be brought up to date. ${indexState(after)}`, { isFailure: true });
  };
  const indexInUse = async () => `Saved. The index in use is ${(await get("/health")).stats.vector_index.index}.`;
  return [
    card("Health", h("dl", {}, pairs([
      ["Status", badge(health.status)],
      ["Model", health.model],
      ["Tools", health.tools.join(", ") || "none"],
      ["Database", health.database],
      ["Embedder", stats.embedder ?? "none"],
      ["Memories", `${stats.active.toLocaleString()} active, ${stats.archived.toLocaleString()} archived`],
      ["Vector index", !stats.embedder ? "Not in use. With no embedder, search is by keywords alone."
        : row(index.index, badge(index.mode), index.pending > 0 && badge("behind"), h("small", { class: "grow" }, indexState(index)), button("Sync Vector", sync))],
    ]))),
    group("Vector index", "vector_memory", settings.vector_memory, reload, indexInUse),
    group("Retention", "retention", settings.retention, reload, () => "Saved, and in force."),
  ];
}

const indexState = ({ pending, detail }) => (pending ? `It lacks ${count(pending, "change")}. ${detail}` : detail);

function group(title, name, settings, reload, done) {
  const save = async (fields) => {
    const entered = (setting) => (typeof setting.value === "boolean" && !setting.is_secret ? setting.name in fields : fields[setting.name]);
    const isChanged = (setting) => !setting.set_by && (setting.is_secret ? entered(setting) : String(entered(setting)) !== String(shown(setting)));
    const values = settings.filter(isChanged).map((setting) => [setting.name, entered(setting) === "" ? null : entered(setting)]);
    if (!values.length) return notify("Nothing was changed.");
    await api("PATCH", "/settings", { body: { [name]: Object.fromEntries(values) } });
    await reload();
    notify(await done());
  };
  const field = (setting) =>
    h("label", {}, h("strong", {}, setting.name.replaceAll("_", " ")), Object.assign(control(setting), { disabled: Boolean(setting.set_by) }),
      prose(setting.set_by ? `Set by \`${setting.set_by}\`. Change it there, and start the server again.` : setting.description));
  return card(title, form({ class: "stack" }, save,
    h("div", { class: "fields" }, settings.map(field)),
    row(h("button", { class: "primary", name: `save ${name}` }, `Save ${title.toLowerCase()}`))));
}

const shown = ({ value }) => value?.valueOf() ?? "";

function control(setting) {
  const [{ name, is_secret, choices }, value] = [setting, shown(setting)];
  if (is_secret) return h("input", { name, type: "password", autocomplete: "off", placeholder: value ? "Set. Type to replace it." : "Not set" });
  if (choices.length) return select(name, name, choices.map((choice) => [choice, choice]), value);
  if (typeof value === "boolean") return h("input", { name, type: "checkbox", checked: value });
  return h("input", { name, value, ...(typeof value === "number" && { type: "number", step: "any" }) });
}
