// The JSON API, with the token and the address's namespace on every request.

import { here, searchOf } from "./address.js";

export class NoToken extends Error {}
export class Conflict extends Error {}
export class NotFound extends Error {}

// A number that JavaScript would write back differently, such as 1234567890123456789 or 1.0.
class ExactNumber extends Number {
  constructor(source) {
    super(source);
    this.source = source;
  }
  toString = () => this.source;
  toJSON = () => JSON.rawJSON(this.source);
}

export const parse = (text) =>
  JSON.parse(text, (_, value, { source }) => (typeof value === "number" && String(value) !== source ? new ExactNumber(source) : value));

function unreachable(error) {
  throw error.name === "AbortError" ? error : new Error("The server does not answer. Is `pengenuity serve` running?");
}

async function send(method, path, { query = {}, body, signal } = {}) {
  const token = localStorage.getItem("token");
  if (!token) throw new NoToken("This page needs the token.");
  const response = await fetch(`/api${path}?${searchOf({ namespace: here().namespace, ...query })}`, {
    method,
    signal,
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
  }).catch(unreachable);
  if (response.ok) return response;
  if (response.status === 401) throw new NoToken("That token is not the server's. Open the link that it printed.");
  if ([502, 504].includes(response.status)) unreachable({}); // says a proxy
  if (response.status === 500) throw new Error("The server has failed. The terminal where `pengenuity serve` runs says why.");
  throw new ({ 404: NotFound, 409: Conflict }[response.status] ?? Error)((await response.json()).detail);
}

export async function api(method, path, options) {
  const response = await send(method, path, options);
  return response.status === 204 ? null : parse(await response.text());
}

export const get = (path, query) => api("GET", path, { query });
export const post = (path, body) => api("POST", path, { body });
export const memoryPath = (id) => `/memory/${encodeURIComponent(id)}`;

// The server-sent events that there are now.
export async function events(path, query, signal) {
  const lines = (await (await send("GET", path, { query: { ...query, wait: false }, signal })).text()).split("\n");
  return lines.filter((line) => line.startsWith("data: ")).map((line) => parse(line.slice("data: ".length)));
}

// A plain link could not carry the token.
export async function download(path, name) {
  const href = URL.createObjectURL(await (await send("GET", path)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}
