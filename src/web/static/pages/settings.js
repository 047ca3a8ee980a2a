import { api, get, post } from "../api.js";
import { button, confirm, form, notify, select } from "../controls.js";
import { badge, callout, card, count, h, pairs, prose, row } from "../dom.js";

export async function settingsPage({ reload }) {
  // The settings are shown whatever is wrong with the health, since they may be what mends it.
  const unwell = (error) => callout("failed", prose(error.message));
  const [health, settings] = await Promise.all([get("/health").then((found) => healthView(found, reload), unwell), get("/settings")]);
  return [
    card("Health", health),
    group("Vector index", "vector_memory", settings.vector_memory, reload),
    group("Retention", "retention", settings.retention, reload),
  ];
}

function healthView({ status, model, tools, database, stats }, reload) {
  const index = stats.vector_index;
  const sync = async () => {
    const after = await post("/vectors/sync");
    await reload();
    if (after.is_current) notify("The vector index is up to date.");
    else notify(`The vector index could not be brought up to date. ${indexState(after)}`, { isFailure: true });
  };
  return h("dl", {}, pairs([
    ["Status", badge(status)],
    ["Model", model],
    ["Tools", tools.join(", ") || "none"],
    ["Database", database],
    ["Embedder", stats.embedder ?? "none"],
    ["Memories", `${stats.active.toLocaleString()} active, ${stats.archived.toLocaleString()} archived`],
    ["Vector index", !stats.embedder ? "Not in use. With no embedder, search is by keywords alone."
      : row(index.index, badge(index.mode), index.pending > 0 && badge("behind"), h("small", { class: "grow" }, indexState(index)), button("Sync Vector", sync))],
  ]));
}

const indexState = ({ pending, detail }) => (pending ? `It lacks ${count(pending, "change")}. ${detail}` : detail);

function group(title, name, settings, reload) {
  const change = async (values) => {
    await api("PATCH", "/settings", { body: { [name]: values } });
    await reload();
    notify("Saved, and in force.");
  };
  const remove = async (secret) => {
    const label = secret.name.replaceAll("_", " ");
    if (await confirm(`Remove the ${label}?`, "Remove", h("p", {}, "It is deleted from config.yaml."))) await change({ [secret.name]: null });
  };
  const save = async (fields) => {
    const entered = (setting) => (typeof setting.value === "boolean" && !setting.is_secret ? setting.name in fields : fields[setting.name]);
    const isChanged = (setting) => !setting.set_by && (setting.is_secret ? entered(setting) : String(entered(setting)) !== String(shown(setting)));
    const values = settings.filter(isChanged).map((setting) => [setting.name, entered(setting) === "" ? null : entered(setting)]);
    if (!values.length) return notify("Nothing was changed.");
    await change(Object.fromEntries(values));
  };
  const field = (setting) =>
    h("label", {}, h("strong", {}, setting.name.replaceAll("_", " ")), Object.assign(control(setting), { disabled: Boolean(setting.set_by) }),
      prose(setting.set_by ? `Set by \`${setting.set_by}\`. Change it there, and start the server again.` : setting.description));
  return card(title, form({ class: "stack" }, save,
    h("div", { class: "fields" }, settings.map(field)),
    row(h("button", { class: "primary", name: `save ${name}` }, `Save ${title.toLowerCase()}`),
      settings.map((each) => each.is_secret && each.value && !each.set_by && button(`Remove the ${each.name.replaceAll("_", " ")}`, () => remove(each), "danger")))));
}

const shown = ({ value }) => value?.valueOf() ?? "";

function control(setting) {
  const [{ name, is_secret, choices }, value] = [setting, shown(setting)];
  if (is_secret) return h("input", { name, type: "password", autocomplete: "off", placeholder: value ? "Set. Type to replace it." : "Not set" });
  if (choices.length) return select(name, name, choices.map((choice) => [choice, choice]), value);
  if (typeof value === "boolean") return h("input", { name, type: "checkbox", checked: value });
  return h("input", { name, value, ...(typeof value === "number" && { type: "number", step: "any" }) });
}
