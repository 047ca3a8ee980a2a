// Choosing a table to send, and the columns of it that hold the right answers.

import { post } from "../../api.js";
import { report } from "../../controls.js";
import { h, put, row } from "../../dom.js";

const MOST_BYTES = 3_000_000; // as Base64, it fits a request

async function encoded(file) {
  if (file.size > MOST_BYTES) throw new Error(`${file.name} is over the limit of 3 MB. Split it, or use the command line.`);
  const reader = new FileReader();
  await new Promise((onload, onerror) => Object.assign(reader, { onload, onerror: () => onerror(reader.error) }).readAsDataURL(file));
  return { name: file.name, content: reader.result.split(",")[1] ?? "" };
}

// `read` gives the file, if there is one, and the columns that are ticked.
export function tablePicker(label, { required = false } = {}) {
  const columns = h("div", { class: "part" });
  async function showColumns() {
    put(columns);
    const [file] = input.files;
    const names = file ? await post("/columns", await encoded(file)) : [];
    const isCaseFile = /json/i.test(file?.name.split(".").pop()) && names.includes("input");
    if (names.length < 2 || isCaseFile || input.files[0] !== file) return;
    put(columns, h("small", {}, "Tick any columns that hold the right answers. The program never sees them, and is scored on them."),
      row(names.map((value) => h("label", { class: "check chip" }, h("input", { type: "checkbox", value }), value))));
  }
  const input = h("input", { type: "file", required, accept: ".csv,.tsv,.txt,.xlsx,.jsonl,.ndjson,.json", change: () => showColumns().catch(report) });
  return {
    nodes: [h("label", {}, label, input), columns],
    read: async () => ({
      file: input.files[0] && (await encoded(input.files[0])),
      expect: [...columns.querySelectorAll(":checked")].map((box) => box.value),
    }),
    clear: () => ((input.value = ""), put(columns)),
  };
}
