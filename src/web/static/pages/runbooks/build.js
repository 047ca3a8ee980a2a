// A build or correction: its progress, and then what it has written.

import { here } from "../../address.js";
import { get, NotFound, post } from "../../api.js";
import { button } from "../../controls.js";
import { callout, count, figures, folded, h, money, prose, put, row, tokens, whole } from "../../dom.js";
import { lookAgain, poll } from "../../polling.js";
import { diffView } from "../../values.js";
import { changedRun, failingCase, firstFew } from "./cases.js";

export const NEW = "+"; // no procedure can have this name
const REFRESH_MILLISECONDS = 600;
const TITLES = { working: "Building", proposed: "Keep this change?", kept: "Built", failed: "Nothing was stored" };

// The browser remembers each runbook's latest build, so that it is there in any tab and after leaving the page.
const keyOf = (runbook) => `build ${here().namespace} ${runbook}`;
export const rememberBuild = (runbook, build) => localStorage.setItem(keyOf(runbook), build.id);
export const forgetBuild = (runbook) => localStorage.removeItem(keyOf(runbook));

// `onKept` is called when the build is stored while this is shown, or was a new runbook's.
export async function buildPanel(runbook, signal, onKept) {
  const id = localStorage.getItem(keyOf(runbook));
  if (!id) return null;
  const element = h("section", { class: "card stack need", "aria-label": "Build" });
  const close = () => (forgetBuild(runbook), put(element));
  const discard = async () => (await post(`/builds/${id}/discard`), close());
  const keep = async (relabel) => (show(await post(`/builds/${id}/keep`, { relabel })), lookAgain());
  let shown;

  function show(build) {
    if (build.status === "discarded") return close();
    if (build.status === "kept" && (shown || runbook === NEW)) return onKept(build);
    if (JSON.stringify(build) === JSON.stringify(shown)) return;
    shown = build;
    element.dataset.tone = { proposed: "waiting", failed: "failed" }[build.status] ?? "ok";
    put(element, row(h("h2", {}, TITLES[build.status]), h("span", { class: "spacer" }), ["kept", "failed"].includes(build.status) && button("Close", close, "quiet")),
      build.status === "working" ? progress(build, discard) : build.error ? callout("failed", prose(build.error)) : result(build),
      build.status === "proposed" && choices(build.built, keep, discard));
  }

  const load = () => get(`/builds/${id}`).catch((error) => {
    if (!(error instanceof NotFound)) throw error;
    forgetBuild(runbook);
    return shown ? { status: "failed", error: error.message } : { status: "discarded" };
  });
  const isOpen = () => ["working", "proposed"].includes(shown?.status) && element.hasChildNodes();
  show(await load());
  poll(signal, () => REFRESH_MILLISECONDS * (shown?.status === "working" ? 1 : 5), async () => isOpen() && (show(await load()), true));
  return element;
}

const progress = ({ progress: lines, built }, discard) => [
  h("div", { role: "log" }, lines.slice(0, -1).map((line) => h("div", { class: "soft" }, prose(line))), h("div", { class: "activity" }, prose(lines.at(-1) ?? "Starting…"))),
  !built && row(button("Stop", discard)),
];

function result({ status, built }) {
  const { passed, failed, held_out, held_out_passed, notes, diff, changed, compared, not_compared, usage } = built;
  const isProposed = status === "proposed";
  const part = (title, ...children) => h("section", { class: "part", "aria-label": title }, h("h3", {}, title), children);
  return [
    figures([`${whole(passed)} of ${whole(passed + failed.length)}`, "cases pass"],
      held_out > 0 && [`${held_out_passed} of ${held_out}`, "unseen cases pass"],
      compared > 0 && [`${whole(changed.length)} of ${whole(compared)}`, "past runs would change"],
      usage.cost > 0 ? [money(usage.cost), "to build"] : [whole(tokens(usage)), "tokens to build"]),
    notes.length > 0 && part("Notes", notes.map((note) => callout("waiting", prose(note)))),
    diff && (isProposed ? part("The change to the program", diffView(diff)) : folded("The change to the program", diffView(diff))),
    isProposed && changed.length > 0 && part("Past runs that would go differently", firstFew(changed, changedRun)),
    not_compared > 0 && h("small", {}, `${count(not_compared, "past run")} could not be compared, as the program now asks something new.`),
    isProposed && failed.length > 0 && part("Cases that fail", firstFew(failed, failingCase)),
  ];
}

const choices = ({ failed }, keep, discard) =>
  row(failed.length
    ? [button("The program is right: keep it, and update those cases", () => keep(true), "choice"), button("Keep it as a draft", () => keep(false))]
    : button("Keep it", () => keep(false), "primary"),
  button("Discard", discard, "danger"));
