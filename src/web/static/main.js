// The router. Each page is a function from the address to its nodes.

import { address, go, here } from "./address.js";
import { get, NoToken } from "./api.js";
import { form } from "./controls.js";
import { card, empty, focus, h, prose, put } from "./dom.js";
import { apiPage } from "./pages/api.js";
import { graphPage } from "./pages/graph.js";
import { learningPage } from "./pages/learning.js";
import { memoryPage } from "./pages/memory.js";
import { priorityPage } from "./pages/priority.js";
import { profilePage } from "./pages/profile.js";
import { runsPage } from "./pages/runs.js";
import { settingsPage } from "./pages/settings.js";

const PAGES = {
  runs: ["Runs", runsPage],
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

const pageName = () => (Object.hasOwn(PAGES, here().page) ? here().page : "runs");

// The address but for the item that is chosen, and the namespace that this is shared `from`.
const listAddress = () => address(here().page, null, { ...here().query, from: null });

async function show() {
  if (location.hash.startsWith("#token=")) {
    localStorage.setItem("token", location.hash.slice("#token=".length));
    history.replaceState(null, "", "#/runs");
  }
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const view = (shown = {});
  let [title, content] = ["Pengenuity"];
  try {
    if (!JSON.rawJSON) throw new Error("This browser would round long numbers. Please use a newer one.");
    title = PAGES[pageName()][0];
    await showPlace(signal);
    content = await PAGES[pageName()][1]({ ...here(), signal, reload: show, onChoice: (choose) => (view.choose = choose) });
    view.list = listAddress();
  } catch (error) {
    content = error instanceof NoToken ? tokenForm(error.message) : card(null, empty(error.message));
  }
  if (signal.aborted) return;
  document.title = `${title} · Pengenuity`;
  if (!main.contains(document.activeElement)) focus(main);
  put(main, h("h1", {}, title), h("div", { class: "stack" }, content));
}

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
addEventListener("hashchange", () => (shown.choose && shown.list === listAddress() ? shown.choose() : show().then(() => scrollTo(0, 0))));
show();
