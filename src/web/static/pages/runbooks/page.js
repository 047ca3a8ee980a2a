// Runbooks: write one, have its program built, try it, correct it, and give it rows.

import { address, go } from "../../address.js";
import { get, post } from "../../api.js";
import { button, drafted, forgetDrafts, form } from "../../controls.js";
import { badge, callout, folded, h, link, prose, put, row, shorten, whole } from "../../dom.js";
import { paged, panes } from "../../lists.js";
import { markdown, valueEditor } from "../../values.js";
import { buildPanel, forgetBuild, NEW, rememberBuild } from "./build.js";
import { failingCase, firstFew, trialView } from "./cases.js";
import { rowsPart } from "./rows.js";
import { tablePicker } from "./tables.js";
import { correctionForm } from "./teaching.js";

const EXAMPLE = "Decide on one refund request. Return `decision` (refund or decline) and `reason`.\n\n1. Decline it if the order is more than 30 days old.\n2. Ask me about anything over 500 euros.\n3. Otherwise refund it.";

const section = (title, hint, ...children) =>
  h("section", { class: "card stack", "aria-label": title }, h("div", {}, h("h2", {}, title), hint && h("small", {}, hint)), children);

export async function runbooksPage(page) {
  const runbooks = h("div", {});
  const item = (found) =>
    h("a", { class: "item", href: address("runbooks", found.id), "data-id": found.id },
      h("strong", { class: "mono" }, found.name), h("span", { class: "soft" }, shorten(found.title, 120)),
      row(badge(found.trust)));
  const refresh = await paged(runbooks, (paging) => get("/runbooks", paging), (found) => found.map(item), "No runbooks yet.");
  const list = h("section", { class: "card list", "aria-label": "Runbooks" },
    h("div", { class: "item row heading" }, h("h2", {}, "Policies"), link("runbooks", NEW, "Write one")), runbooks);
  const detailOf = (id, signal, redraw) => (id && id !== NEW ? runbookView : newRunbook)(id, signal, () => Promise.all([refresh(), redraw()]));
  const element = await panes(list, detailOf, page, "All runbooks");
  element.classList.add("wide-detail");
  return element;
}

const textBox = (key, text) => drafted(`runbook ${key}`, h("textarea", { name: "runbook", rows: 10, required: true, placeholder: EXAMPLE, "aria-label": "Runbook" }, text));

// With the `revision`, an old tab cannot bring back the text from before a correction.
async function startBuild({ runbook, name, revision }, picker) {
  const { file, expect } = (await picker?.read()) ?? {};
  return post("/builds", { runbook, name: name || null, revision, cases: file, expect });
}

async function newRunbook(_, signal, onChange) {
  const picker = tablePicker("Cases, if you have some: a table of past inputs with their right answers");
  // Only the panel is drawn again, so that the file is still chosen if the build fails.
  const panel = h("div", {});
  let watching;
  async function showBuild() {
    watching?.abort();
    watching = new AbortController();
    put(panel, await buildPanel(NEW, AbortSignal.any([signal, watching.signal]), open));
  }
  async function build({ runbook, name }) {
    rememberBuild(NEW, await startBuild({ runbook, name: name.trim() }, picker));
    await showBuild();
    scrollTo(0, 0);
  }
  const editor = form({ class: "stack", "data-keeps-drafts": true }, build,
    textBox(NEW), h("label", {}, "Name", drafted("runbook name", h("input", { name: "name", placeholder: "refunds" }))),
    picker.nodes, row(h("button", { class: "primary" }, "Build")));
  const open = (kept) => {
    forgetBuild(NEW);
    forgetDrafts(editor);
    rememberBuild(kept.built.id, kept);
    go("runbooks", kept.built.id);
    onChange();
  };
  await showBuild();
  return [
    panel,
    section("A new runbook", "Write the policy as you would for a new colleague. It becomes a tested program. While it is built, your tools only look things up.", editor),
  ];
}

async function runbookView(id, signal, onChange) {
  const path = `/runbooks/${encodeURIComponent(id)}`;
  const [runbook, score] = await Promise.all([get(path), get(`${path}/score`)]);
  const { name, trust, reason } = runbook;
  const follow = async (build) => (rememberBuild(runbook.id, build), await onChange(), scrollTo(0, 0));
  const text = h("div", {}, markdown(runbook.rendered));
  const edit = () => put(text, form({ class: "stack", "data-keeps-drafts": true }, async (fields) => follow(await startBuild({ ...runbook, ...fields })),
    textBox(`${runbook.id} ${runbook.version}`, runbook.runbook),
    row(h("button", { class: "primary" }, "Build again"), button("Cancel", () => put(text, markdown(runbook.rendered)))))).querySelector("textarea").focus();
  return [
    await buildPanel(runbook.id, signal, onChange),
    h("section", { class: "card stack", "aria-label": "Policy" },
      h("div", {}, row(h("h2", { class: "mono" }, name), badge(trust), h("span", { class: "spacer" }), button("Edit", edit)),
        h("small", {}, `Version ${runbook.version} · `, link("learning", runbook.id, "its program"), " · ", link("runs", null, "its runs", { procedure: runbook.id }))),
      reason && callout(trust, prose(`It is ${trust === "draft" ? "a draft" : trust}: ${reason.replace(/\.$/, "")}. `), link("learning", runbook.id, "Read and approve it"), ", or correct it below."),
      text),
    casesSection(runbook, score, follow),
    section("Try an input", "It looks things up for real, and changes nothing.", trial(path, score.example)),
    section("Correct it", "You see the change, and the past runs that would go differently, before anything is stored.", correctionForm(runbook.id, follow)),
    section("Rows", null, await rowsPart(path, signal)),
  ];
}

function casesSection(runbook, { passed, failed }, onStarted) {
  const [picker, all] = [tablePicker("A table of inputs with their right answers", { required: true }), passed + failed.length];
  return section("Cases", all ? `${whole(passed)} of ${whole(all)} pass.` : "None yet. Add a table of them here, or make one from any run.",
    firstFew(failed, failingCase),
    folded("Add cases", form({ class: "stack" }, async () => onStarted(await startBuild(runbook, picker)),
      picker.nodes, row(h("button", { class: "primary" }, "Add them and build")))));
}

function trial(path, example) {
  const [input, outcome] = [valueEditor("Input to try", example), h("div", { class: "stack", role: "status" })];
  const tryIt = async () => (put(outcome), put(outcome, trialView(await post(`${path}/trials`, { input: input.read() }))));
  return [form({ class: "stack" }, tryIt, input.nodes, row(h("button", {}, "Try it dry"))), outcome];
}
