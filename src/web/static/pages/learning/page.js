// Procedures, beside what they have saved and the lessons.

import { address } from "../../address.js";
import { get } from "../../api.js";
import { badge, count, h, meter, row, shorten } from "../../dom.js";
import { paged, panes } from "../../lists.js";
import { NEW, newProcedure, procedureView } from "./procedure.js";
import { savingsView } from "./savings.js";

export async function learningPage(page) {
  const procedures = h("div", {});
  const refresh = await paged(procedures, (paging) => get("/procedures", paging), (found) => found.map(procedure),
    "No procedures yet. Rate a run as good, repeat a kind of goal, or write one.");
  const archived = h("div", {});
  await paged(archived, (paging) => get("/procedures", { archived: true, ...paging }), (found) => found.map(procedure), "None.");
  const list = h("section", { class: "card list", "aria-label": "Procedures" },
    h("div", { class: "item row heading" }, h("h2", {}, "Procedures"), h("a", { href: address("learning", NEW) }, "Write one")), procedures,
    archived.querySelector("a") && h("details", {}, h("summary", { class: "item" }, "Archived"), archived));
  const detailOf = async (id, signal, redraw) =>
    id === NEW ? newProcedure(refresh) : id ? procedureView(id, () => Promise.all([refresh(), redraw()])) : Promise.all([savingsView(), lessons()]);
  const element = await panes(list, detailOf, page, "Savings and all procedures");
  element.classList.add("wide-detail");
  return element;
}

const procedure = (found) =>
  h("a", { class: "item", href: address("learning", found.id), "data-id": found.id },
    h("strong", { class: "mono" }, found.name),
    h("span", { class: "soft" }, shorten(found.title, 120)),
    row(badge(found.trust), h("small", {}, count(found.attempts, "run"))));

async function lessons() {
  const list = h("div", {});
  await paged(list, (paging) => get("/lessons", paging), (found) => found.map(lesson), "No lessons yet. They come from failures and their fixes.");
  return h("section", { class: "card list" }, h("div", { class: "item heading" }, h("h2", {}, "Lessons")), list);
}

const lesson = ({ id, text, details: { confidence = 0.5, evidence = [] } }) =>
  h("a", { class: "item", href: address("memory", id) }, text,
    row(meter("Confidence", confidence), h("small", {}, `confidence ${confidence.toFixed(2)} · from ${count(evidence.length, "run")}`)));
