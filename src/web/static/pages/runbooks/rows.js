// Applying a runbook to a table of rows, and fetching the results.

import { api, download, get, post } from "../../api.js";
import { button, confirm, form } from "../../controls.js";
import { badge, callout, count, h, link, prose, row, when, whole } from "../../dom.js";
import { paged } from "../../lists.js";
import { lookAgain, poll } from "../../polling.js";
import { spent } from "../runs/summary.js";
import { tablePicker } from "./tables.js";

const REFRESH_MILLISECONDS = 1000;
const TONES = { running: "running", unfinished: "waiting", finished: "completed" };

export async function rowsPart(path, signal) {
  const [list, picker] = [h("div", { class: "stack" }), tablePicker("A table, with one input a row", { required: true })];
  const onChange = () => refresh().then(lookAgain); // so that the poll takes up its quicker pace
  const refresh = await paged(list, (paging) => get(`${path}/uploads`, paging), (uploads) => uploads.map((upload) => uploadView(upload, onChange)));
  poll(signal, () => REFRESH_MILLISECONDS * (list.querySelector("progress") ? 1 : 5), refresh);
  const start = async ({ mode }) => {
    const { file, expect } = await picker.read();
    await post(`${path}/uploads`, { rows: file, expect, dry_run: mode !== "real" });
    if (mode === "real") picker.clear();
    await onChange();
  };
  return [
    form({ class: "stack" }, start, picker.nodes,
      row(h("button", { name: "mode", value: "dry" }, "Run the rows dry"), h("button", { name: "mode", value: "real", class: "primary" }, "Run the rows"))),
    list,
  ];
}

function uploadView({ id, file, dry_run, at, status, ended, rows, summary, error }, onChange) {
  const path = `/uploads/${id}`;
  const action = (label, name) => Object.assign(button(label, () => post(`${path}/${name}`).then(onChange)), { name: `${name} ${id}` });
  const remove = async () => {
    if (await confirm(`Delete ${file}?`, "Delete", h("p", {}, "Its rows and results are deleted from the server. Its runs stay."))) await api("DELETE", path).then(onChange);
  };
  return h("article", { class: "stack case", "aria-label": file },
    row(h("strong", { class: "text" }, file), badge(status, TONES[status]), dry_run && badge("dry run"), h("small", {}, when(at))),
    status === "running"
      ? row(h("progress", { class: "grow", value: ended, max: rows, "aria-label": "Rows done" }), h("small", {}, `${whole(ended)} of ${count(rows, "row")}`), action("Stop", "stop"))
      : [
        summary && scores(summary),
        error && callout("failed", prose(error)),
        row(summary && button("Download the results", () => download(`${path}/results`, `${file.replace(/\.\w+$/, "")}-results.csv`)),
          status === "unfinished" && action("Go on", "resume"), button("Delete", remove, "quiet danger")),
      ]);
}

const scores = ({ goals, passed, failed, unfinished, done_before, usage, fields, status }) =>
  h("div", {},
    h("div", {}, [count(goals, "row"), `${whole(passed)} passed`, failed > 0 && `${whole(failed)} failed`, unfinished > 0 && `${whole(unfinished)} unfinished`, spent(usage)].filter(Boolean).join(" · ")),
    done_before > 0 && h("div", { class: "soft" }, `${count(done_before, "row")} had been done before, and did not run again.`),
    status === "waiting" && h("div", { class: "soft" }, "Some rows wait for you under ", link("attention", null, "Attention"), ". Afterwards, go on here to get their results."),
    Object.entries(fields).map(([name, { right, rows, confusions }]) =>
      h("div", { class: "soft" }, `${name}: ${whole(right)} of ${whole(rows)} right`, confusions.map((each) => `; “${each.got}” for “${each.expected}” in ${each.rows}`))));
