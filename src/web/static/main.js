// The router. An address is #/page/id?query, and each page is a function from that to its nodes.

import { get, NoToken } from "./api.js";
import { card, empty, form, h, put } from "./dom.js";
import { apiPage } from "./pages/api.js";
import { graphPage } from "./pages/graph.js";
import { learningPage } from "./pages/learning.js";
import { memoryPage } from "./pages/memory.js";
import { priorityPage } from "./pages/priority.js";
import { runsPage } from "./pages/runs.js";
import { settingsPage } from "./pages/settings.js";

const PAGES = {
  runs: ["Runs", runsPage],
  memory: ["Memory", memoryPage],
  graph: ["Graph", graphPage],
  learning: ["Learning", learningPage],
  priority: ["Priority", priorityPage],
  settings: ["Settings", settingsPage],
  api: ["API", apiPage],
};
const main = document.querySelector("main");
const namespace = document.getElementById("namespace");
let leaving = new AbortController();

async function show() {
  if (location.hash.startsWith("#token=")) {
    localStorage.setItem("token", location.hash.slice("#token=".length));
    history.replaceState(null, "", "#/runs");
  }
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [path, query] = location.hash.slice(2).split("?");
  const [asked, id] = path.split("/");
  const name = Object.hasOwn(PAGES, asked) ? asked : "runs";
  const [title, page] = PAGES[name];
  document.title = `${title} · Pengenuity`;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  let content;
  try {
    await listNamespaces();
    content = await page({ id: id && decodeURIComponent(id), query: new URLSearchParams(query), signal, reload: show });
  } catch (error) {
    content = error instanceof NoToken ? tokenForm(error.message) : card(null, empty(error.message));
  }
  if (signal.aborted) return;
  const field = main.contains(document.activeElement) && document.activeElement.name;
  put(main, h("h1", {}, title), h("div", { class: "stack" }, content));
  (main.querySelector(`[name="${field}"]`) ?? main).focus({ preventScroll: true });
}

async function listNamespaces() {
  const { items } = await get("/namespaces", { limit: 200 });
  put(document.getElementById("namespaces"), items.map((value) => h("option", { value })));
  namespace.value = sessionStorage.getItem("namespace") || items[0];
}

function tokenForm(reason) {
  const save = ({ token }) => {
    localStorage.setItem("token", token.trim());
    return show();
  };
  return card(
    reason,
    h("p", { class: "soft" }, "Open the link that `pengenuity serve` printed, or enter AGENT_API_TOKEN."),
    form({ class: "row" }, save,
      h("input", { name: "token", type: "password", class: "grow", "aria-label": "Token", required: true, autocomplete: "off" }),
      h("button", { class: "primary" }, "Unlock")),
  );
}

namespace.addEventListener("change", () => {
  sessionStorage.setItem("namespace", namespace.value.trim());
  history.replaceState(null, "", location.hash.split("?")[0].split("/").slice(0, 2).join("/"));
  show();
});

const root = document.documentElement;
root.dataset.theme = localStorage.getItem("theme") ?? "";
document.getElementById("theme").addEventListener("click", () => {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem("theme", (root.dataset.theme = isDark ? "light" : "dark"));
});

addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    main.querySelector("input, textarea")?.focus();
  }
});
addEventListener("hashchange", show);
show();
