// Editing and erasing a memory, on whichever page it is shown.

import { api, Conflict, get, memoryPath } from "../../api.js";
import { button, confirm, drafted, forgetDrafts, form, notify } from "../../controls.js";
import { badge, callout, h, put, row, shorten, table } from "../../dom.js";

export const changer = (memory, onChange) => (method, suffix, done, body) => async () => {
  await api(method, memoryPath(memory.id) + suffix, { body });
  await onChange();
  notify(done);
};

export function editor(memory, save, controls, { onlyText = false } = {}) {
  const submit = ({ text, type, tags, importance }) =>
    save(onlyText ? { text } : { text, type: type || null, tags: tags.split(",").map((tag) => tag.trim()).filter(Boolean), importance: Number(importance) });
  const field = (label, attributes) => h("label", { class: "narrow" }, label, h("input", attributes));
  const text = h("textarea", { name: "text", rows: onlyText ? 2 : 4, required: true, "aria-label": "Text", placeholder: "One fact, in a sentence that stands alone" }, memory.text);
  return form({ class: "stack" }, submit,
    drafted(`memory ${memory.id} ${memory.updated_at}`, text),
    !onlyText && row(
      field("Type", { name: "type", value: memory.type }),
      field("Tags, with commas", { name: "tags", value: memory.tags?.join(", ") }),
      field("Importance", { name: "importance", type: "number", min: 0, max: 1, step: "any", value: memory.importance ?? 0.5 })),
    row(controls));
}

// Puts an editor in the place of what `element` shows.
export function openEditor(element, memory, onChange, options) {
  if (element.querySelector("form")) return;
  const [shown, theirs, submit] = [[...element.childNodes], h("div", { class: "stack", role: "alert" }), h("button", { class: "primary" }, "Save")];
  let seen = memory.updated_at;
  const save = async (fields) => {
    // Only what was changed is sent, so that replacing another's edit leaves the rest of it.
    const isChanged = ([name, value]) => String(value) !== String(name === "importance" ? Number(memory[name]) : memory[name]);
    try {
      await changer(memory, onChange)("PATCH", "", "Saved.", { ...Object.fromEntries(Object.entries(fields).filter(isChanged)), seen })();
    } catch (error) {
      if (!(error instanceof Conflict)) throw error;
      const now = (await get(memoryPath(memory.id))).memory;
      seen = now.updated_at;
      submit.textContent = "Save mine anyway";
      put(theirs, callout("waiting", `${error.message} It now says:`, h("div", { class: "text" }, h("strong", {}, now.text))));
    }
  };
  const cancel = () => (forgetDrafts(element), seen === memory.updated_at ? put(element, shown) : onChange());
  put(element, h("div", { class: "stack" }, theirs, editor(memory, save, [submit, button("Cancel", cancel)], options)));
  element.querySelector("textarea").focus();
}

export async function erase(memory, onErased) {
  const { items, totals } = await api("DELETE", memoryPath(memory.id), { query: { purge: true, dry_run: true } });
  const sums = Object.entries(totals).map(([kind, counts]) => `${kind}: ${Object.entries(counts).map(([outcome, number]) => `${number} ${outcome}`).join(", ")}`);
  const isMeant = await confirm("Erase this for good?", "Erase",
    h("div", { class: "answer text" }, shorten(memory.text, 400)),
    items.length > 1 && table(["With it", "Would be"], items.slice(1).map(({ kind, outcome, text }) => [[badge(kind), " ", shorten(text, 110)], badge(outcome)])),
    h("p", {}, `In all, ${sums.join("; ")}. Nothing can bring it back.`));
  if (!isMeant) return;
  await api("DELETE", memoryPath(memory.id), { query: { purge: true } });
  for (const key of Object.keys(sessionStorage)) if (key.includes(memory.id)) sessionStorage.removeItem(key);
  await onErased();
  notify("Erased for good.");
}
