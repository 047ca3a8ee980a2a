// Neighbourhoods of the concept graph. Only what has been expanded is ever loaded.

import { get, memoryPath } from "../api.js";
import { address, attempt, badge, button, card, empty, form, h, notify, put, shorten, svg } from "../dom.js";

const NEIGHBOURS = 12;
const LINK_LENGTH = 210;

export async function graphPage({ id }) {
  const find = async ({ q }) => {
    const [best] = (await get("/memory", { q, limit: 1 })).items;
    if (best) location.hash = address("graph", best.id);
    else notify("Nothing matches.");
  };
  const finder = form({ class: "row", role: "search" }, find,
    h("input", { name: "q", type: "search", class: "grow", placeholder: "Start from the memory that best matches…", "aria-label": "Start from", required: true }),
    h("button", { class: "primary" }, "Show"));
  const starts = id ? [(await get(memoryPath(id))).memory] : (await get("/memory", { kind: "semantic", limit: 4 })).items;
  if (!starts.length) return [finder, card(null, empty("There are no concepts yet. Run a goal, or add a memory, and its links appear here."))];
  const graph = new Graph();
  for (const memory of starts.toReversed()) await graph.expand(graph.add(memory));
  graph.fit();
  return [finder, h("section", { class: "card list" }, graph.canvas), graph.panel];
}

class Graph {
  nodes = new Map();
  edges = new Map();
  view = { x: 0, y: 0, size: 900 };
  panel = h("section", { class: "card stack" });
  canvas = svg("svg", {
    class: "graph",
    tabindex: 0,
    "aria-label": "Concept graph. Arrow keys pan; plus and minus zoom.",
    wheel: (event) => (event.preventDefault(), this.move(0, 0, 1.001 ** event.deltaY)),
    pointermove: (event) => {
      const scale = this.canvas.getScreenCTM().a;
      if (event.buttons) this.move(-event.movementX / scale, -event.movementY / scale);
    },
    keydown: (event) => {
      const step = { ArrowLeft: [-60, 0], ArrowRight: [60, 0], ArrowUp: [0, -60], ArrowDown: [0, 60], "+": [0, 0, 0.8], "-": [0, 0, 1.25] }[event.key];
      if (step) (event.preventDefault(), this.move(...step));
    },
  });

  add(memory, near = { x: 0, y: 0 }) {
    const angle = this.nodes.size * 2.4; // the golden angle, so that no two start on one line
    const place = { x: near.x + LINK_LENGTH * Math.cos(angle), y: near.y + LINK_LENGTH * Math.sin(angle) };
    if (!this.nodes.has(memory.id)) this.nodes.set(memory.id, { memory, loaded: 0, ...place });
    return this.nodes.get(memory.id);
  }

  async expand(node) {
    const page = await get(`${memoryPath(node.memory.id)}/neighbours`, { offset: node.loaded, limit: NEIGHBOURS });
    node.loaded += page.items.length;
    for (const { memory, type } of page.items) {
      this.edges.set(JSON.stringify([node.memory.id, memory.id].sort()), { a: node, b: this.add(memory, node), type });
    }
    if (page.items.length || !node.loaded) this.settle();
    this.draw(node);
    put(this.panel,
      h("div", { class: "text" }, shorten(node.memory.text, 600)),
      h("div", { class: "row" }, badge(node.memory.kind),
        h("a", { href: address("memory", node.memory.id) }, "Open this memory"),
        h("small", { class: "grow" }, node.loaded ? "Click a node to expand it. Drag to pan, scroll to zoom." : "It has no links yet."),
        page.more && button("More neighbours", () => this.expand(node), "quiet"),
        button("Zoom in", () => this.move(0, 0, 0.8), "quiet"),
        button("Zoom out", () => this.move(0, 0, 1.25), "quiet"),
        button("Fit", () => this.fit(), "quiet")));
  }

  // Nodes push each other away, and links pull their ends to one length.
  settle() {
    const nodes = [...this.nodes.values()];
    const push = (a, b, force) => {
      const [dx, dy] = [a.x - b.x, a.y - b.y];
      const distance = Math.hypot(dx, dy) || 1;
      const share = Math.max(-20, Math.min(20, force(distance))) / distance;
      Object.assign(a, { x: a.x + dx * share, y: a.y + dy * share });
      Object.assign(b, { x: b.x - dx * share, y: b.y - dy * share });
    };
    for (let round = 0; round < Math.min(200, 20000 / nodes.length); round++) {
      nodes.forEach((a, index) => nodes.slice(index + 1).forEach((b) => push(a, b, (distance) => 60000 / distance ** 2)));
      for (const { a, b } of this.edges.values()) push(a, b, (distance) => (LINK_LENGTH - distance) * 0.05);
      for (const node of nodes) Object.assign(node, { x: node.x * 0.996, y: node.y * 0.985 });
    }
  }

  draw(chosen) {
    const hadFocus = this.canvas.contains(document.activeElement);
    const open = (node) => attempt(null, () => this.expand(node));
    put(this.canvas,
      [...this.edges.values()].map(({ a, b, type }) => [
        svg("line", { x1: a.x, y1: a.y, x2: b.x, y2: b.y }),
        svg("text", { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 }, type),
      ]),
      [...this.nodes.values()].map((node) =>
        svg("g", {
          role: "button",
          tabindex: 0,
          transform: `translate(${node.x} ${node.y})`,
          "data-tone": node.memory.kind,
          "aria-current": node === chosen && "true",
          click: () => open(node),
          keydown: (event) => event.key === "Enter" && open(node),
        }, svg("circle", { r: 11 }), svg("text", { y: 29 }, shorten(node.memory.title ?? node.memory.text, 30)))));
    if (hadFocus) this.canvas.querySelector("[aria-current]").focus();
  }

  fit() {
    const [xs, ys] = ["x", "y"].map((axis) => [...this.nodes.values()].map((node) => node[axis]));
    const [middle, extent] = [(all) => (Math.max(...all) + Math.min(...all)) / 2, (all) => Math.max(...all) - Math.min(...all)];
    this.view = { x: middle(xs), y: middle(ys), size: Math.max(900, extent(xs) + 300, (extent(ys) + 120) / 0.6) };
    this.move(0, 0);
  }

  move(dx, dy, zoom = 1) {
    const { x, y, size } = (this.view = { x: this.view.x + dx, y: this.view.y + dy, size: Math.min(9000, Math.max(250, this.view.size * zoom)) });
    this.canvas.setAttribute("viewBox", `${x - size / 2} ${y - size * 0.3} ${size} ${size * 0.6}`);
  }
}
