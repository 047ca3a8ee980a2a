// What is known about the user, to correct or erase.

import { get, post } from "../../api.js";
import { button, checkbox, drafted, form, messageBox, notify } from "../../controls.js";
import { badge, h, link, row, when } from "../../dom.js";
import { paged } from "../../lists.js";
import { erase, openEditor } from "./changes.js";

export async function profilePage() {
  const list = h("div", { class: "stack" });
  const entry = ({ memory, is_shown }) => {
    const element = h("div", { class: "item" }, row(
      h("div", { class: "grow" },
        h("div", { class: "text" }, memory.text),
        h("small", {}, `${when(memory.at)} · `, link("memory", memory.id, "Source and history"), " ", !is_shown && badge("shown only when it is recalled", ""))),
      row(button("Correct", () => openEditor(element, memory, refresh, { onlyText: true }), "quiet"),
        button("Erase", () => erase(memory, refresh), "quiet danger"))));
    return element;
  };
  const render = (entries) =>
    Object.entries(Object.groupBy(entries, (each) => (each.is_rule ? "Standing rules" : "About you"))).map(([title, group]) =>
      h("section", { class: "card list", "aria-label": title }, h("div", { class: "item heading" }, h("h2", {}, title)), group.map(entry)));
  const refresh = await paged(list, (paging) => get("/profile", paging), render,
    "Nothing is known about you yet. Add something here, or mention it in a goal.");
  const box = drafted("profile", messageBox("text", "Something about you", "Something about you, or a rule to follow"));
  const add = async ({ text, is_rule }) => {
    await post("/profile", { text, is_rule: Boolean(is_rule) });
    box.form.reset();
    await refresh();
    notify("Remembered.");
  };
  return [
    h("p", { class: "soft" }, "The model is shown this with every goal."),
    form({ class: "row" }, add, box, h("button", { class: "primary" }, "Add"), checkbox("is_rule", "It is a standing rule")),
    list,
  ];
}
