// An address is #/page/id?query. It names the namespace too, so that each tab and each link has its own.

export function here() {
  const [path, search] = location.hash.slice(2).split("?");
  const [page, id] = path.split("/");
  const { namespace, ...query } = Object.fromEntries(new URLSearchParams(search));
  return { page, id: id && decodeURIComponent(id), query, namespace };
}

export const searchOf = (fields) => new URLSearchParams(Object.entries(fields).filter(([, value]) => value !== "" && value != null));

export function address(page, id, query = {}) {
  const search = searchOf({ namespace: here().namespace, ...query });
  return `#/${page}${id ? `/${encodeURIComponent(id)}` : ""}${search.size ? `?${search}` : ""}`;
}

export const go = (...where) => (location.hash = address(...where));
