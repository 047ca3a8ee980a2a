// Buttons, forms, notices and questions to the user.

import { here } from "./address.js";
import { h, prose, put, row } from "./dom.js";

let noticeTimer;

// A failure stays until it is dismissed, or the next action begins.
export function notify(text, { isFailure = false } = {}) {
  const notice = document.getElementById("notice");
  notice.dataset.tone = isFailure ? "failed" : "ok";
  put(notice, text && h("span", {}, prose(text)), isFailure && button("Dismiss", () => {}, "quiet"));
  clearTimeout(noticeTimer);
  if (!isFailure) noticeTimer = setTimeout(() => put(notice), 6000);
}

export const report = (error) => error.name === "AbortError" || notify(error.message, { isFailure: true });

// Runs an action once at a time. Disabling the control instead would take the keyboard's focus away.
async function attempt(control, action, onError) {
  if (control.ariaBusy) return;
  control.ariaBusy = "true";
  notify("");
  try {
    await action();
  } catch (error) {
    onError(error);
  } finally {
    control.ariaBusy = null;
  }
}

// The second half of a double click would land on whatever has taken the button's place.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest(".asks button")) (event.preventDefault(), event.stopPropagation());
}, { capture: true });

export const button = (label, action, kind) =>
  h("button", { type: "button", class: kind, click: (event) => attempt(event.currentTarget, action, report) }, label);

// `action` gets the fields, with the button that was pressed. Its error is shown in the form.
// With `data-keeps-drafts`, the drafts outlast sending, for work that may yet fail.
export function form(attributes, action, ...children) {
  const problem = h("div", { class: "callout", "data-tone": "failed", role: "alert" });
  const send = async (submitter) => {
    put(problem);
    await action(Object.fromEntries(new FormData(element, submitter)));
    if (!("keepsDrafts" in element.dataset)) forgetDrafts(element);
  };
  const submit = (event) => {
    event.preventDefault();
    attempt(element, () => send(event.submitter), (error) =>
      problem.isConnected ? put(problem, prose(error.message)).scrollIntoView({ block: "nearest" }) : report(error));
  };
  const element = h("form", { ...attributes, submit }, children, problem);
  return element;
}

const draftedPart = (field) => (field.type === "checkbox" ? "checked" : "value");

// What is typed or ticked in the field outlasts leaving the page, until its form is sent.
export function drafted(name, field) {
  const stored = sessionStorage.getItem((field.dataset.draft = `unsent ${here().namespace} ${name}`));
  if (stored !== null) field[draftedPart(field)] = JSON.parse(stored);
  return field;
}

// A form is saved whole, so that a goal never comes back without the ticks that stood beside it.
addEventListener("input", ({ target }) => {
  for (const field of target.form?.querySelectorAll("[data-draft]") ?? []) sessionStorage.setItem(field.dataset.draft, JSON.stringify(field[draftedPart(field)]));
});

export function forgetDrafts(element) {
  for (const field of element.querySelectorAll("[data-draft]")) sessionStorage.removeItem(field.dataset.draft);
}

export function messageBox(name, label, placeholder) {
  const keydown = (event) => {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) (event.preventDefault(), event.target.form.requestSubmit());
  };
  return h("textarea", { name, class: "grow message", rows: 1, placeholder, "aria-label": label, required: true, keydown });
}

export function checkbox(name, label, { checked, draft } = {}) {
  const box = h("input", { name, type: "checkbox", checked });
  return h("label", { class: "check" }, draft ? drafted(`${draft} ${name}`, box) : box, label);
}

export const select = (name, label, options, chosen) =>
  h("select", { name, "aria-label": label }, options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)));

// Resolves to the dialog's fields, or to null if it is cancelled.
export const confirm = (title, action, ...children) =>
  new Promise((resolve) => {
    const dialog = h("dialog", { class: "card", "aria-label": title, close: () => (dialog.remove(), resolve(null)) },
      form({ class: "stack" }, (fields) => (resolve(fields), dialog.close()),
        h("h2", {}, title), children, row(button("Back", () => dialog.close()), h("button", { class: "danger" }, action))));
    document.body.append(dialog);
    dialog.showModal();
  });
