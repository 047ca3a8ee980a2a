// The router. Each page is a function from the address to its nodes.

import { address, go, here } from "./address.js";
import { get, NoToken } from "./api.js";
import { form } from "./controls.js";
import { card, empty, focus, h, prose, put, whole } from "./dom.js";
import { apiPage } from "./pages/api.js";
import { attentionPage } from "./pages/attention.js";
import { costsPage } from "./pages/costs.js";
import { learningPage } from "./pages/learning/page.js";
import { graphPage } from "./pages/memory/graph.js";
import { memoryPage } from "./pages/memory/page.js";
import { priorityPage } from "./pages/memory/priority.js";
import { profilePage } from "./pages/memory/profile.js";
import { runbooksPage } from "./pages/runbooks/page.js";
import { runsPage } from "./pages/runs/page.js";
import { settingsPage } from "./pages/settings.js";
import { triggersPage } from "./pages/triggers.js";
import { poll } from "./polling.js";

const COUNT_MILLISECONDS = 5000;
const PAGES = {
  attention: ["Attention", attentionPage],
  runs: ["Runs", runsPage],
  runbooks: ["Runbooks", runbooksPage],
  triggers: ["Triggers", triggersPage],
  costs: ["Costs", costsPage],
  learning: ["Learning", learningPage],
  profile: ["Profile", profilePage],
  memory: ["Memory", memoryPage],
  graph: ["Graph", graphPage],
  priority: ["Priority", priorityPage],
  settings: ["Settings", settingsPage],
  api: ["API", apiPage],
};
const main = document.querySelector("main");
const namespace = document.getElementById("namespace");
let leaving = new AbortController();
let shown = {};
let [title, needs] = ["Pengenuity", 0];

const pageName = () => (Object.hasOwn(PAGES, here().page) ? here().page : "attention");

// The address but for the item that is chosen, and the namespace that this is shared `from`.
const listAddress = () => address(here().page, null, { ...here().query, from: null });

async function show() {
  if (location.hash.startsWith("#token=")) {
    localStorage.setItem("token", location.hash.slice("#token=".length));
    history.replaceState(null, "", "#/attention");
  }
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const view = (shown = {});
  let content;
  try {
    if (!JSON.rawJSON) throw new Error("This browser would round long numbers. Please use a newer one.");
    title = PAGES[pageName()][0];
    await showPlace(signal);
    countNeeds().catch(() => {}); // the poll reports it, if it lasts
    poll(signal, COUNT_MILLISECONDS, countNeeds);
    content = await PAGES[pageName()][1]({ ...here(), signal, reload: show, onChoice: (choose) => (view.choose = choose) });
    view.list = listAddress();
  } catch (error) {
    content = error instanceof NoToken ? tokenForm(error.message) : card(null, empty(error.message));
  }
  if (signal.aborted) return;
  showTitle();
  if (!main.contains(document.activeElement)) focus(main);
  put(main, h("h1", {}, title), h("div", { class: "stack" }, content));
}

async function countNeeds() {
  needs = (await get("/attention")).count;
  put(document.getElementById("needs"), needs > 0 && whole(needs));
  showTitle();
}

const showTitle = () => (document.title = `${needs ? `(${needs}) ` : ""}${title} · Pengenuity`);

async function showPlace(signal) {
  const { items } = await get("/namespaces", { limit: 200 });
  signal.throwIfAborted();
  const page = pageName(); // only now: the address changes a moment before its event, and must not be put back
  put(document.getElementById("namespaces"), items.map((value) => h("option", { value })));
  namespace.value = here().namespace || items[0];
  history.replaceState(null, "", address(page, here().id, { ...here().query, namespace: namespace.value }));
  for (const link of document.querySelectorAll("header [data-page]")) {
    link.href = address(link.dataset.page);
    link.ariaCurrent = link.dataset.page === page ? "page" : null;
  }
  document.querySelector("nav [aria-current]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function tokenForm(reason) {
  const save = ({ token }) => {
    localStorage.setItem("token", token.trim());
    return show();
  };
  return card(reason,
    h("p", { class: "soft" }, prose("Open the link that `pengenuity serve` printed, or enter `AGENT_API_TOKEN`.")),
    form({ class: "row" }, save,
      h("input", { name: "token", type: "password", class: "grow", "aria-label": "Token", required: true, autocomplete: "off" }),
      h("button", { class: "primary" }, "Unlock")));
}

namespace.addEventListener("change", () => go(here().page, null, { namespace: namespace.value.trim() }));

const root = document.documentElement;
root.dataset.theme = localStorage.getItem("theme") ?? "";
document.getElementById("theme").addEventListener("click", () => {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem("theme", (root.dataset.theme = isDark ? "light" : "dark"));
});

addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    [...main.querySelectorAll("input, textarea")].find((field) => field.checkVisibility())?.focus();
  }
});
// Opening the server's new link in one tab unlocks the others.
addEventListener("storage", (event) => event.key === "token" && show());
addEventListener("hashchange", () => (shown.choose && shown.list === listAddress() ? shown.choose() : show().then(() => scrollTo(0, 0))));
show();
