// Connects the text, the budget and the switches to the two panels.

import { counted, figure } from "./dom.js";
import { Panel } from "./panel.js";
import { ask } from "./server.js";

const SAMPLE = `Language models read tokens, not words. Common words are one token, and rarer ones, like "antidisestablishmentarianism", take several.
Die Lieferverzögerung betrifft 2026 Pakete. 🦊
for (let i = 0; i < 10; i++) total += price[i];`;

const byId = (id) => document.getElementById(id);
const editor = byId("text");
const form = byId("budget");

const setup = await ask("setup");
const tooLarge = (what) => `${what} is over ${figure(setup.max_bytes / 2 ** 20)} MiB. Count it with: tokenwerk count -f FILE`;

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
  byId("text-problem").textContent = fits ? "" : tooLarge("This text");
  for (const panel of panels) if (!panel.root.hidden) panel.setText(text);
}

function replaceText(newText, fileName) {
  editor.value = newText;
  setText(newText, fileName);
}

async function openFile(file) {
  const refuse = (message) => (byId("text-problem").textContent = message);
  if (file.size > setup.max_bytes) return refuse(tooLarge(file.name));
  try {
    replaceText(new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer()), file.name);
  } catch {
    refuse(`${file.name} is not a UTF-8 text file. Save it as UTF-8, or paste its text.`);
  }
}

/** Reads 8192, 128,000, 128.000 or 128k. An empty field is 0, and anything else is NaN. */
function readTokens(field) {
  const typed = field.value.trim().toLowerCase();
  let tokens = NaN;
  if (/^(\d{0,12}|\d{1,3}([,.' ]\d{3}){1,3})$/.test(typed)) tokens = Number(typed.replace(/\D/g, ""));
  else if (/^\d{1,6}[km]$/.test(typed)) tokens = parseInt(typed) * (typed.endsWith("k") ? 1e3 : 1e6);
  field.ariaInvalid = Number.isNaN(tokens);
  return tokens;
}

function readBudget() {
  const { window, reserve, input, output } = form.elements;
  const tokens = { window: readTokens(window), reserve: readTokens(reserve) };
  const valid = !Object.values(tokens).some(Number.isNaN);
  byId("budget-problem").textContent = valid ? "" : "Write the window and the reserve as whole numbers, such as 8192 or 128k.";
  const budget = valid ? { ...tokens, input: input.value.trim(), output: output.value.trim() } : null;
  for (const panel of panels) panel.setBudget(budget);
}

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
