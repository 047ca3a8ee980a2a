// The API's documentation, from its OpenAPI description.

import { badge, card, h, prose } from "../dom.js";

export async function apiPage() {
  const spec = await (await fetch("/openapi.json")).json();
  const operations = Object.entries(spec.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ path, method, ...operation })));
  const item = ({ path, method, description, parameters = [], requestBody }) => {
    const body = spec.components.schemas[requestBody?.content["application/json"].schema.$ref.split("/").pop()];
    const query = parameters.filter((parameter) => parameter.in === "query").map((parameter) => parameter.name);
    return h("div", { class: "item" },
      h("div", { class: "row" }, badge(method.toUpperCase(), method === "get" ? "ok" : "waiting"), h("code", {}, path)),
      h("div", {}, prose(description)),
      h("small", {}, query.length > 0 && `Query: ${query.join(", ")}. `, body && `Body: ${Object.keys(body.properties).join(", ")}.`));
  };
  return [
    card(null, h("div", {}, "Send the token as ", h("code", {}, "Authorization: Bearer TOKEN"), ". The full description is ", h("a", { href: "/openapi.json" }, "openapi.json"), ".")),
    Object.entries(Object.groupBy(operations, (operation) => operation.tags[0])).map(([tag, found]) =>
      h("section", { class: "part" }, h("h2", {}, tag), h("div", { class: "card list" }, found.map(item)))),
  ];
}
