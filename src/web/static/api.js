// The JSON API, with the token and the address's namespace on every request.

import { here, searchOf } from "./address.js";

export class NoToken extends Error {}
export class Conflict extends Error {}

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
  if (response.status === 500) throw new Error("The server has failed. The terminal where `pengenuity serve` runs says why.");
  throw new (response.status === 409 ? Conflict : Error)((await response.json()).detail);
}

export async function api(method, path, options) {
  const response = await send(method, path, options);
  return response.status === 204 ? null : parse(await response.text());
}

export const get = (path, query) => api("GET", path, { query });
export const post = (path, body) => api("POST", path, { body });
export const memoryPath = (id) => `/memory/${encodeURIComponent(id)}`;

// EventSource cannot send a token, so the stream is read by hand.
export async function* events(path, query, signal) {
  const reader = (await send("GET", path, { query, signal })).body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  const next = () => reader.read().catch(unreachable);
  for (let chunk = await next(); !chunk.done; chunk = await next()) {
    const lines = (unread + chunk.value).split("\n");
    unread = lines.pop();
    for (const line of lines) if (line.startsWith("data: ")) yield parse(line.slice(6));
  }
}
