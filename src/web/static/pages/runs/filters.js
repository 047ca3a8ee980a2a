// Choosing which runs are listed. The choice is in the address.

import { address, go } from "../../address.js";
import { get } from "../../api.js";
import { form, select } from "../../controls.js";
import { h, link, put, whole } from "../../dom.js";
import { STATUSES } from "./summary.js";

// The API takes moments, and a day here is the user's own.
function startOfDay(date, daysLater = 0) {
  const moment = new Date(`${date}T00:00`);
  moment.setDate(moment.getDate() + daysLater);
  return moment.toJSON();
}

export const filterOf = ({ status, procedure, trigger, since, until }) =>
  ({ status, procedure, trigger, since: since && startOfDay(since), until: until && startOfDay(until, 1) });

// Gives the nodes, and a function that counts again.
export async function filters(query) {
  const chips = h("div", { class: "row chips", role: "group", "aria-label": "Status" });
  let shown;
  async function recount() {
    const counts = await get("/runs/counts", { ...filterOf(query), status: null });
    if (JSON.stringify(counts) === shown) return;
    shown = JSON.stringify(counts);
    const chip = (status, label, number) =>
      h("a", { href: address("runs", null, { ...query, status }), "aria-current": status === query.status && "true" }, label, " ", h("strong", {}, whole(number)));
    put(chips, chip(undefined, "all", Object.values(counts).reduce((sum, number) => sum + number)),
      Object.entries(STATUSES).map(([status, label]) => (counts[status] > 0 || status === query.status) && chip(status, label, counts[status])));
  }
  const [procedures, triggers] = await Promise.all([get("/procedures", { limit: 200 }), get("/triggers"), recount()]);
  const choice = (name, label, options) => {
    const isGone = query[name] && !options.some(([value]) => value === query[name]);
    const all = [["", `any ${name}`], ...options, ...(isGone ? [[query[name], query[name]]] : [])];
    return all.length > 1 && select(name, label, all, query[name]);
  };
  const date = (name, label) => h("label", { class: "inline" }, label, h("input", { name, type: "date", value: query[name] }));
  // A year that is half typed makes a whole date too.
  const change = (event) => event.target.value.startsWith("0") && event.target.type === "date" || event.currentTarget.requestSubmit();
  const fields = form({ class: "row filters", "aria-label": "Filters", change }, (chosen) => go("runs", null, { status: query.status, ...chosen }),
    choice("procedure", "Procedure", procedures.items.map(({ id, name }) => [id, name])),
    choice("trigger", "Trigger", triggers.map(({ name }) => [name, name])),
    date("since", "From"), date("until", "To"),
    Object.keys(query).length > 0 && link("runs", null, "Clear"));
  return [[chips, fields], recount];
}
