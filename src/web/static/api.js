// The JSON API, with the token and the chosen namespace on every request.

export class NoToken extends Error {}

async function send(method, path, { query = {}, body, signal } = {}) {
  const given = Object.entries({ namespace: sessionStorage.getItem("namespace"), ...query });
  const search = new URLSearchParams(given.filter(([, value]) => value !== "" && value != null));
  const token = localStorage.getItem("token");
  if (!token) throw new NoToken("This page needs the token.");
  const response = await fetch(`/api${path}?${search}`, {
    method,
    signal,
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
  }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server does not answer. Is `pengenuity serve` running?");
  });
  if (response.status === 401) throw new NoToken("That token is not the server's.");
  if (!response.ok) throw new Error((await response.json()).detail);
  return response;
}

export async function api(method, path, options) {
  const response = await send(method, path, options);
  return response.status === 204 ? null : response.json();
}

export const get = (path, query) => api("GET", path, { query });
export const memoryPath = (id) => `/memory/${encodeURIComponent(id)}`;

// EventSource cannot send a token, so the stream is read by hand.
export async function* events(path, after, signal) {
  const reader = (await send("GET", path, { query: { after }, signal })).body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (unread + chunk.value).split("\n");
    unread = lines.pop();
    for (const line of lines) if (line.startsWith("data: ")) yield JSON.parse(line.slice(6));
  }
}
