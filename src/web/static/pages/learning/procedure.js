// One procedure: read it, run it, and decide how far it is trusted.

import { go } from "../../address.js";
import { api, Conflict, get, post } from "../../api.js";
import { button, checkbox, confirm, drafted, forgetDrafts, form, notify, report, select } from "../../controls.js";
import { badge, callout, card, count, figures, folded, h, link, pairs, prose, put, row, shorten, when, whole } from "../../dom.js";
import { paged } from "../../lists.js";
import { callText, diffView } from "../../values.js";
import { runItem } from "../runs/summary.js";
import { netSaving } from "./savings.js";

export const NEW = "+"; // no procedure can have this name
const AUTHORS = { person: "a person", model: "a model", tracer: "copying a run" };
const TEMPLATE = `def greet(name: str):
    """Say what it does, for a model that has to choose.

    Examples:
        Say hello to [Sam](name)
    """
    return f"Hello, {name}."
`;

const pathOf = (id) => `/procedures/${encodeURIComponent(id)}`;
const part = (title, ...children) => h("section", { class: "part", "aria-label": title }, h("h3", {}, title), children);

export async function procedureView(id, onChange) {
  const procedure = await get(pathOf(id));
  const { name, trust, version, revision, archived } = procedure;
  const isPartlyGranted = trust === "trusted" && procedure.acts && !("*" in procedure.grants);
  const change = async (method, suffix, body, done) => {
    const changed = await api(method, pathOf(procedure.id) + suffix, { body });
    await onChange();
    notify(done(changed));
  };
  // A decision on an older state is refused, and the page then shows what stands now.
  const showConflict = (error) => (error instanceof Conflict ? onChange().then(() => report(error)) : Promise.reject(error));
  const approve = () => change("POST", "/approve", { revision }, () => `\`${name}\` is approved, and runs unattended.`).catch(showConflict);
  const retire = async () => {
    const fields = await confirm(`Retire ${name}?`, "Retire", h("p", {}, "It no longer runs, and is kept with your reason. Approving brings it back."),
      h("label", {}, "Reason", h("input", { name: "reason" })));
    if (fields) await change("POST", "/retire", fields, () => `\`${name}\` is retired.`);
  };
  const rollBack = (to) => change("POST", "/roll-back", { to, revision }, (now) => `Version ${to} is back, as version ${now.version}.`).catch(showConflict);
  let seen = revision;
  const theirs = h("div", { class: "stack", role: "alert" });
  const showTheirs = async (error) => {
    if (!(error instanceof Conflict)) throw error;
    const now = await get(pathOf(procedure.id));
    seen = now.revision;
    code.querySelector(".primary").textContent = "Save mine anyway";
    put(theirs, callout("waiting", `It has been changed meanwhile, and is ${now.trust}. Yours is still below. It now reads:`), listing(now.highlighted));
  };
  const save = ({ source, drop_tests }) =>
    change("PUT", "", { source, revision: seen, drop_tests: Boolean(drop_tests) }, (now) => now.version === version ? "Nothing has changed." : `Saved as version ${now.version}, with ${count(now.tests.length, "test")} passing.`).catch(showTheirs);

  const code = h("div", { class: "stack" }, listing(procedure.highlighted));
  const edit = () =>
    put(code, theirs, editor(`${procedure.id} ${version}`, procedure.source, save,
      button("Cancel", () => (forgetDrafts(code), onChange())),
      procedure.tests.length > 0 && checkbox("drop_tests", "Drop the tests that it fails"))).querySelector("textarea").focus();
  const runs = h("div", { class: "card list" });
  await paged(runs, (paging) => get("/runs", { procedure: procedure.id, ...paging }), (found) => found.map((run) => runItem(run)), "It has no runs on record.");

  return h("section", { class: "card stack", "aria-label": "Procedure" },
    row(h("h2", { class: "mono" }, name), badge(trust), h("span", { class: "spacer" }),
      !archived && (trust !== "trusted" || isPartlyGranted) && button("Approve", approve, "primary"),
      !archived && button("Edit", edit),
      !archived && trust !== "retired" && button("Retire", retire, "danger")),
    h("small", {}, `Version ${version}, by ${AUTHORS[procedure.author]} · ${procedure.verified_at ? `verified ${when(procedure.verified_at)}` : "never verified"} · `,
      link("memory", procedure.id, "as a memory")),
    procedure.runbook && h("p", {}, "It carries out a ", link("runbooks", procedure.id, "runbook"), ", which you can correct in words."),
    archived && callout("draft", "It is archived, and is not run. Restore it as a memory."),
    procedure.reason && callout(trust, prose(`It is ${trust === "draft" ? "a draft" : trust}: ${procedure.reason.replace(/\.$/, "")}.`)),
    isPartlyGranted && callout("draft", "Until you approve all of it, a change that no case or confirmed run has reached is checked before it is made."),
    figures([whole(procedure.attempts), "runs"], [whole(procedure.successes), "succeeded"], [whole(procedure.hand_overs), "handed over"],
      procedure.tokens_saved !== 0 && netSaving(procedure.tokens_saved)),
    code,
    !archived && trust !== "retired" && part("Run it", runForm(procedure)),
    procedure.wordings.length > 0 && part("Goals that need no model", procedure.wordings.map(wording)),
    part("Tests", procedure.tests.length ? procedure.tests.map(test) : h("small", {}, "None yet. A run that you rate as good becomes one.")),
    part("Versions", procedure.changes.toReversed().map((each) => difference(each, each.version.number < version && rollBack))),
    Object.keys(procedure.failure_points).length > 0 &&
      part("Hand-overs", h("dl", {}, pairs(Object.entries(procedure.failure_points).map(([point, times]) => [count(times, "time"), point])))),
    part("Runs", runs));
}

export function newProcedure(onChange) {
  const save = async ({ source }) => {
    const { id } = await post("/procedures", { source });
    await onChange();
    go("learning", id);
  };
  return card("A new procedure", h("small", {}, "Python, in which each tool is a function that takes keywords."), editor(NEW, TEMPLATE, save));
}

const listing = (lines) =>
  h("pre", { class: "code numbered", "aria-label": "Source" },
    lines.map((pieces) => h("div", {}, pieces.map(([colour, text]) => (colour ? h("span", { class: colour }, text) : text)))));

const editor = (key, source, save, ...more) =>
  form({ class: "stack" }, save,
    drafted(`source ${key}`, h("textarea", { name: "source", class: "code", rows: source.split("\n").length + 2, spellcheck: "false", autocapitalize: "off", "aria-label": "Source" }, source)),
    row(h("button", { class: "primary" }, "Test and save"), more),
    h("small", {}, "What you save is trusted, and runs unattended."));

function runForm({ id, parameters: { properties = {}, required = [] } }) {
  // The fields are read apart from the button, whose name a parameter may have too.
  const fields = Object.entries(properties).map(([name, schema]) => [name, field(name, schema, required.includes(name))]);
  const run = async ({ mode }) => {
    const args = Object.fromEntries(fields.filter(([, input]) => input.value !== "").map(([name, input]) => [name, input.value]));
    go("runs", (await post(`${pathOf(id)}/runs`, { args, dry_run: mode !== "real" })).run_id);
  };
  return form({ class: "row bottom" }, run,
    fields.map(([name, input]) => h("label", { class: "grow" }, name.replaceAll("_", " "), drafted(`${id} ${name}`, input))),
    h("button", { name: "mode", value: "dry" }, "Try it dry"), h("button", { name: "mode", value: "real", class: "primary" }, "Run"));
}

// Values go as text, which the server reads as people write it, and which rounds no number.
function field(name, schema, required) {
  const fallback = schema.default === undefined ? "" : String(schema.default);
  if (!schema.enum) return h("input", { type: schema.format === "date" ? "date" : "text", required, placeholder: fallback || schema.description });
  return Object.assign(select(null, name, [["", fallback && `${fallback} (default)`], ...schema.enum.map((choice) => [choice, String(choice)])]), { required });
}

const wording = (text) =>
  h("div", { class: "text" }, text.split(/<(\w+)>/).map((piece, place) => (place % 2 ? badge(piece, "procedure") : piece)));

const test = ({ goal, args, calls, answer, confirmed }) =>
  folded([shorten(goal || JSON.stringify(args.input ?? args), 140), " ", confirmed && badge("confirmed", "ok")],
    h("dl", {}, pairs([
      ...calls.flatMap((call) => [["Call", callText(call)], [call.ok ? "Result" : "Error", h("pre", {}, shorten(JSON.stringify(call.result), 4000))]]),
      answer && ["Answer", h("div", { class: "text" }, answer)],
    ])));

const difference = ({ version: { number, at, reason }, diff }, rollBack) =>
  folded([`Version ${number} `, h("small", {}, `${reason} · ${when(at)}`)],
    h("div", { class: "stack" },
      diffView(diff),
      rollBack && row(button(`Roll back to version ${number}`, () => rollBack(number)))));
