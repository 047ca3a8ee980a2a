import { api, get } from "../api.js";
import { badge, button, card, form, h, notify, pairs, select } from "../dom.js";

export async function settingsPage({ reload }) {
  const [health, settings] = await Promise.all([get("/health"), get("/settings")]);
  const { stats } = health;
  const index = stats.vector_index;
  const sync = async () => {
    const after = await api("POST", "/vectors/sync");
    notify(after.pending ? `${after.pending} changes still wait. ${after.detail}` : "The vector index is up to date.");
    await reload();
  };
  return [
    card("Health", h("dl", {}, pairs([
      ["Status", badge(health.status)],
      ["Model", health.model],
      ["Tools", health.tools.join(", ") || "none"],
      ["Database", health.database],
      ["Embedder", stats.embedder ?? "none"],
      ["Memories", `${stats.active.toLocaleString()} active, ${stats.archived.toLocaleString()} archived`],
      ["Vector index", h("div", { class: "row" }, index.index, badge(index.mode),
        h("small", { class: "grow" }, `${index.pending} pending. ${index.detail}`), button("Sync Vector", sync))],
    ]))),
    group("Vector index", "vector_memory", settings.vector_memory, reload),
    group("Retention", "retention", settings.retention, reload),
  ];
}

function group(title, name, settings, reload) {
  const save = async (fields) => {
    const entered = (setting) => (typeof setting.value === "boolean" && !setting.is_secret ? setting.name in fields : fields[setting.name]);
    const changed = settings.filter((setting) => (setting.is_secret ? entered(setting) : String(entered(setting)) !== String(setting.value ?? "")));
    const values = changed.map((setting) => [setting.name, entered(setting) === "" ? null : entered(setting)]);
    await api("PATCH", "/settings", { body: { [name]: Object.fromEntries(values) } });
    notify("Saved, and in force.");
    await reload();
  };
  return card(title, form({ class: "stack" }, save,
    h("div", { class: "fields" }, settings.map((setting) =>
      h("label", {}, h("strong", {}, setting.name.replaceAll("_", " ")), control(setting), setting.description.replaceAll("`", "")))),
    h("div", {}, h("button", { class: "primary" }, `Save ${title.toLowerCase()}`))));
}

function control({ name, value, is_secret, choices }) {
  if (is_secret) return h("input", { name, type: "password", autocomplete: "off", placeholder: value ? "Set. Type to replace it." : "Not set" });
  if (choices.length) return select(name, name, choices.map((choice) => [choice, choice]), value);
  if (typeof value === "boolean") return h("input", { name, type: "checkbox", checked: value });
  return h("input", { name, value, ...(typeof value === "number" && { type: "number", step: "any" }) });
}
