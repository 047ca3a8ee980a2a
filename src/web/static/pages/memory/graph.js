// Neighbourhoods of the concept graph. Only what has been expanded is ever loaded.

import { go } from "../../address.js";
import { get, memoryPath } from "../../api.js";
import { button, form, report } from "../../controls.js";
import { badge, card, empty, h, link, put, row, shorten, svg } from "../../dom.js";

const NEIGHBOURS = 12;
const LINK_LENGTH = 210;
const [LEAST_ZOOM, MOST_ZOOM] = [0.05, 4];
const KINDS = ["semantic", "episodic", "procedural", "strategic"];
const KEYS = { ArrowLeft: [-60, 0], ArrowRight: [60, 0], ArrowUp: [0, -60], ArrowDown: [0, 60], "+": [0, 0, 1.25], "-": [0, 0, 0.8] };

export async function graphPage({ id }) {
  const find = async ({ q }) => {
    const { items: [best], matches } = await get("/memory", { q, limit: 1 });
    if (!matches) throw new Error("Nothing matches.");
    go("graph", best.id, { namespace: best.namespace });
  };
  const finder = form({ class: "row", role: "search" }, find,
    h("input", { name: "q", type: "search", class: "grow", placeholder: "Start from the memory that best matches…", "aria-label": "Start from", required: true }),
    h("button", { class: "primary" }, "Show"));
  const starts = id ? [(await get(memoryPath(id))).memory] : (await get("/memory", { kind: "semantic", limit: 4 })).items;
  if (!starts.length) return [finder, card(null, empty("There are no concepts yet. Run a goal, or add a memory, and its links appear here."))];
  const graph = new Graph();
  for (const memory of starts.toReversed()) await graph.expand(graph.add(memory));
  new ResizeObserver(() => graph.fit()).observe(graph.canvas);
  const legend = h("div", { class: "item row heading", role: "note", "aria-label": "Legend" },
    row(KINDS.map((kind) => h("small", { class: "key", "data-tone": kind }, kind)), h("small", {}, "Read a link along its arrow.")),
    row(button("Zoom in", () => graph.move(...KEYS["+"]), "quiet"), button("Zoom out", () => graph.move(...KEYS["-"]), "quiet"), button("Fit", () => graph.fit(), "quiet")));
  return [finder, h("section", { class: "card list" }, legend, graph.canvas), graph.panel];
}

// Zooming moves things apart, and leaves their size alone.
const at = (x, y, ...children) => svg("g", { transform: `translate(${x} ${y})` }, svg("g", { class: "unscaled" }, children));

class Graph {
  nodes = new Map();
  edges = new Map();
  view = { x: 0, y: 0, zoom: 1 };
  panel = card(null);
  canvas = svg("svg", {
    class: "graph",
    tabindex: 0,
    "aria-label": "Concept graph. Arrow keys pan; plus and minus zoom.",
    wheel: (event) => (event.preventDefault(), this.move(0, 0, 0.999 ** event.deltaY)),
    pointermove: (event) => event.buttons && this.move(-event.movementX, -event.movementY),
    keydown: (event) => KEYS[event.key] && (event.preventDefault(), this.move(...KEYS[event.key])),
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
    for (const { memory, type, direction } of page.items) {
      const other = this.add(memory, node);
      const [a, b] = direction === "out" ? [node, other] : [other, node];
      const key = JSON.stringify([a.memory.id, b.memory.id]);
      this.edges.set(key, { a, b, types: new Set(this.edges.get(key)?.types).add(type) });
    }
    if (page.items.length || !node.loaded) this.settle();
    this.chosen = node;
    this.draw();
    if (this.canvas.isConnected) this.fit();
    put(this.panel,
      h("div", { class: "text" }, shorten(node.memory.text, 600)),
      row(badge(node.memory.kind), link("memory", node.memory.id, "Open this memory"),
        h("small", { class: "grow" }, node.loaded ? "Choose a node to expand it. Drag to pan, scroll to zoom." : "It has no links yet."),
        page.more && button("More neighbours", () => this.expand(node), "quiet")));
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
    const [narrowing, flattening] = innerWidth > innerHeight ? [0.996, 0.985] : [0.96, 0.996]; // to the shape of the screen
    for (let round = 0; round < Math.min(200, 20000 / nodes.length); round++) {
      nodes.forEach((a, index) => nodes.slice(index + 1).forEach((b) => push(a, b, (distance) => 60000 / distance ** 2)));
      for (const { a, b } of this.edges.values()) push(a, b, (distance) => (LINK_LENGTH - distance) * 0.05);
      for (const node of nodes) Object.assign(node, { x: node.x * narrowing, y: node.y * flattening });
    }
  }

  draw() {
    const hadFocus = this.canvas.contains(document.activeElement);
    const open = (node) => this.expand(node).catch(report);
    const edge = ({ a, b, types }) => {
      const degrees = (Math.atan2(b.y - a.y, b.x - a.x) * 180) / Math.PI;
      const along = (share, ...children) => at(a.x + (b.x - a.x) * share, a.y + (b.y - a.y) * share, children);
      return [
        svg("line", { x1: a.x, y1: a.y, x2: b.x, y2: b.y }, svg("title", {}, [...types].join(", "))),
        along(0.6, svg("path", { class: "arrow", d: "M-6-5 6 0-6 5z", transform: `rotate(${degrees})` })),
        along(0.42, svg("text", { y: 4 }, [...types].join(", "))),
      ];
    };
    const point = (node) =>
      svg("g", {
        role: "button",
        tabindex: 0,
        "data-tone": node.memory.kind,
        "aria-current": node === this.chosen && "true",
        click: () => open(node),
        keydown: (event) => ["Enter", " "].includes(event.key) && (event.preventDefault(), open(node)),
        focus: (event) => event.target.matches(":focus-visible") && this.centre(node),
      }, svg("title", {}, shorten(node.memory.text, 600)),
      at(node.x, node.y, svg("circle", { r: 11 }), svg("text", { y: 29 }, shorten(node.memory.title ?? node.memory.text, 26))));
    this.canvas.replaceChildren(...[...this.edges.values()].flatMap(edge), ...[...this.nodes.values()].map(point));
    this.labelledAt = null;
    if (hadFocus) this.canvas.querySelector("[aria-current]").focus();
  }

  fit() {
    const [xs, ys] = ["x", "y"].map((axis) => [...this.nodes.values()].map((node) => node[axis]));
    const [middle, extent] = [(all) => (Math.max(...all) + Math.min(...all)) / 2, (all) => Math.max(...all) - Math.min(...all)];
    this.view.zoom = Math.min(1.3, (this.canvas.clientWidth - 220) / extent(xs), (this.canvas.clientHeight - 90) / extent(ys));
    this.centre({ x: middle(xs), y: middle(ys) });
  }

  centre({ x, y }) {
    Object.assign(this.view, { x, y });
    this.move(0, 0);
  }

  // By pixels of the screen.
  move(dx, dy, factor = 1) {
    const zoom = Math.min(MOST_ZOOM, Math.max(LEAST_ZOOM, this.view.zoom * factor));
    const { x, y } = (this.view = { x: this.view.x + dx / zoom, y: this.view.y + dy / zoom, zoom });
    const [width, height] = [this.canvas.clientWidth / zoom, this.canvas.clientHeight / zoom];
    this.canvas.setAttribute("viewBox", `${x - width / 2} ${y - height / 2} ${width} ${height}`);
    this.canvas.style.setProperty("--zoom", zoom);
    if (this.labelledAt !== zoom) this.hideOverlaps();
    this.labelledAt = zoom;
  }

  // A label that would cover another, or a node, shows only under the pointer, or after zooming in. Nodes go before links.
  hideOverlaps() {
    const labels = new Set(["[aria-current] text", "[role] text", "text"].flatMap((which) => [...this.canvas.querySelectorAll(which)]));
    const taken = [...this.canvas.querySelectorAll("circle")].map((circle) => circle.getBoundingClientRect());
    for (const [label, box] of [...labels].map((each) => [each, each.getBoundingClientRect()])) {
      const isCovered = taken.some((other) => box.left < other.right && other.left < box.right && box.top < other.bottom && other.top < box.bottom);
      label.classList.toggle("covered", isCovered);
      if (!isCovered) taken.push(box);
    }
  }
}
