// Connects the text, the budget and the switches to the two panels.

import { counted, figure } from "./dom.js";
import { Panel } from "./panel.js";
import { ask, oneAtATime } from "./server.js";

const SAMPLE = `Language models read tokens, not words. Common words are one token, and rarer ones, like "antidisestablishmentarianism", take several.
Die Lieferverzögerung betrifft 2026 Pakete. 🦊
for (let i = 0; i < 10; i++) total += price[i];`;

const byId = (id) => document.getElementById(id);
const editor = byId("text");
const form = byId("budget");

const setup = await ask("setup");
const tooLarge = (what, most) => `${what} is over ${figure(most / 2 ** 20)} MiB. Count it with: tokenwerk count -f FILE`;

const panels = ["first", "second"].map(
  (side, number) =>
    new Panel(side, setup.tokenizers, setup.tokenizers[number], {
      onResult: () => panels[1].compareWith(panels[0]),
      onPoint: (start, end) => panels[1 - number].list.link(start, end),
      onPriceProblem: (message) => (byId("budget-problem").textContent = message),
    }),
);

// A text area turns every line end into LF, so a file's own text is kept here until it is edited.
let text = "";

function setText(newText, fileName = "") {
  const bytes = new TextEncoder().encode(newText).length;
  const fits = bytes <= setup.max_bytes;
  const lineEnds = newText.includes("\r") && "its CR line ends count until you edit it";
  text = fits ? newText : null;
  byId("size").textContent = [fileName, counted(bytes, "byte"), lineEnds].filter(Boolean).join(" · ");
  byId("text-problem").textContent = fits ? "" : tooLarge("This text", setup.max_bytes);
  for (const panel of panels) if (!panel.root.hidden) panel.setText(text);
}

function replaceText(newText, fileName) {
  editor.value = newText;
  setText(newText, fileName);
}

async function openFile(file) {
  const refuse = (message) => (byId("text-problem").textContent = message);
  if (file.size > setup.max_file_bytes) return refuse(tooLarge(file.name, setup.max_file_bytes));
  try {
    // The server reads the file, as the command line would.
    const found = await ask("file", { name: file.name }, file);
    const leftOut = found.left_out.length ? ` (without ${found.left_out.join(", ")})` : "";
    replaceText(found.text, file.name + leftOut);
  } catch (error) {
    refuse(error.message);
  }
}

/** The server reads the number, with the command line's parser. */
async function readTokens(field, name) {
  try {
    const tokens = await ask("whole", { name, typed: field.value });
    field.ariaInvalid = false;
    return { tokens };
  } catch (error) {
    field.ariaInvalid = true;
    return { problem: error.message };
  }
}

const readBudget = oneAtATime(async () => {
  const fields = form.elements;
  const [window, reserve] = await Promise.all([
    readTokens(fields.window, "The context window"),
    readTokens(fields.reserve, "The answer reserve"),
  ]);
  const problem = window.problem ?? reserve.problem ?? "";
  byId("budget-problem").textContent = problem;
  const prices = { input: fields.input.value.trim(), output: fields.output.value.trim() };
  const budget = problem ? null : { window: window.tokens, reserve: reserve.tokens, ...prices };
  for (const panel of panels) panel.setBudget(budget);
});

editor.addEventListener("input", () => setText(editor.value));
form.addEventListener("input", readBudget);
byId("open").addEventListener("click", () => byId("file").click());
byId("clear").addEventListener("click", () => {
  replaceText("");
  editor.focus();
});
byId("file").addEventListener("change", async ({ target }) => {
  if (target.files.length) await openFile(target.files[0]);
  target.value = "";
});

for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") openFile(event.dataTransfer.files[0]);
  });
}

document.querySelector(".switch").addEventListener("change", () => {
  for (const panel of panels) panel.list.showAsIds(byId("ids").checked);
});
byId("whitespace").addEventListener("change", ({ target }) => byId("panels").classList.toggle("spaces", target.checked));
byId("compare").addEventListener("change", ({ target }) => {
  panels[1].root.hidden = !target.checked;
  if (target.checked) panels[1].setText(text);
});
byId("theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const current = dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  dataset.theme = current === "dark" ? "light" : "dark";
});

byId("panels").append(...panels.map((panel) => panel.root));
readBudget();
replaceText(editor.value || SAMPLE);
