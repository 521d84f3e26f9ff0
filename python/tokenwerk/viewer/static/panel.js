// One tokenizer's view of the text.

import { counted, element, figure, spell } from "./dom.js";
import { ask, oneAtATime } from "./server.js";
import { NO_TOKENS, TokenList } from "./token-list.js";

export class Panel {
  /** The last answer from the server, with the text and the tokenizer that it is about. */
  result = null;
  #text = "";
  #budget = null;
  #chosen = null;
  #events;

  /** `events` has `onResult()`, `onPoint(start, end)` and `onPriceProblem(message)`. */
  constructor(side, tokenizers, selected, events) {
    this.#events = events;
    this.root = document.getElementById("panel").content.firstElementChild.cloneNode(true);
    this.root.id = side;
    this.root.ariaLabel = `The ${side} tokenizer`;
    this.select = this.#part("select");
    this.select.ariaLabel = `Name of the ${side} tokenizer`;
    this.select.append(...tokenizers.map((name) => new Option(name, name, false, name === selected)));
    this.select.addEventListener("change", this.#tokenize);
    this.#part(".tokens").ariaLabel = `Tokens of the ${side} tokenizer`;
    this.list = new TokenList(this.#part(".tokens"), side, {
      onPoint: (index) => this.#showDetail(index),
      onChoose: (index) => {
        this.#chosen = index;
        this.#showDetail(index);
        this.#showMerges();
      },
    });
  }

  /** `text` is null when there is none that can be shown. */
  setText(text) {
    this.#text = text;
    this.#tokenize();
  }

  /** `budget` is null while one of its fields is wrong. */
  setBudget(budget) {
    this.#budget = budget;
    this.#showWindow();
    this.#showCost();
  }

  compareWith(other) {
    const [ours, theirs] = [this.result?.ids.length, other.result?.ids.length];
    const percent = Math.abs((100 * (ours - theirs)) / theirs).toFixed(Math.abs(ours / theirs - 1) < 0.1 ? 1 : 0);
    const difference = ours === theirs ? "as many tokens" : `${percent}% ${ours > theirs ? "more" : "fewer"} tokens`;
    // One unknown token can stand for any amount of text, so such a count is not compared.
    const comparable = ours && theirs && !this.result.unknown.characters && !other.result.unknown.characters;
    this.#write(".difference", comparable ? difference : "");
  }

  #part(selector) {
    return this.root.querySelector(selector);
  }

  #write(selector, ...content) {
    this.#part(selector).replaceChildren(...content);
  }

  #tokenize = oneAtATime(async () => {
    const [text, tokenizer] = [this.#text, this.select.value];
    // Several input events can bring one text. Drawing it again would drop the token that was chosen meanwhile.
    if (this.result?.text === text && this.result.tokenizer === tokenizer) return this.#events.onResult();
    let [result, problem] = [null, ""];
    try {
      if (text !== null) result = { text, tokenizer, ...(await ask("tokens", { tokenizer }, text)) };
    } catch (error) {
      problem = error.message;
    }
    this.result = result;
    this.#write(".problem", problem);
    const unknown = result?.unknown.characters;
    this.#write(".lost", unknown ? `${figure(unknown)} of ${counted(result.characters, "character")} unknown` : "");
    this.#write(".count", result ? figure(result.ids.length) : "–");
    this.#write(".words", result ? figure(result.words) : "–");
    this.#write(".ratio", result?.words ? (result.ids.length / result.words).toFixed(2) : "–");
    this.list.show(result ?? NO_TOKENS);
    this.setBudget(this.#budget);
    this.#events.onResult();
  });

  #showWindow() {
    const known = this.result && this.#budget?.window;
    this.#part(".window").hidden = !known;
    if (!known) return;
    const { window, reserve } = this.#budget;
    const used = this.result.ids.length;
    const room = window - reserve - used;
    const share = (tokens) => `${(100 * tokens) / Math.max(window, used + reserve)}%`;
    const verdict = room < 0 ? `${figure(-room)} over the window` : `${figure(room)} free`;
    this.#part(".window").classList.toggle("over", room < 0);
    this.#part(".bar .used").style.width = used ? `max(3px, ${share(used)})` : 0;
    this.#part(".bar .reserved").style.width = share(reserve);
    this.#part(".bar").ariaValueNow = parseFloat(share(used + reserve));
    this.#part(".bar").ariaValueText = verdict;
    this.#write(".key.used", `${figure(used)} text`);
    this.#write(".key.reserved", `${figure(reserve)} answer`);
    this.#write(".room", verdict);
  }

  #showCost = oneAtATime(async () => {
    const budget = this.#budget;
    let cost = "–";
    if (this.result && (budget?.input || budget?.output)) {
      const prices = { input: budget.input || 0, output: budget.output || 0 };
      try {
        ({ cost } = await ask("cost", { ...prices, input_tokens: this.result.ids.length, output_tokens: budget.reserve }));
      } catch (error) {
        if (budget === this.#budget) this.#events.onPriceProblem(error.message);
      }
    }
    this.#write(".cost", cost);
  });

  #showDetail(index) {
    this.#part(".hint").hidden = index !== null;
    this.#part(".detail").hidden = index === null;
    if (index === null) return this.#events.onPoint();
    const { ids, starts, ends, vocabulary } = this.result;
    const [spelling, bytes] = vocabulary[ids[index]];
    this.#write(".spelling", element("span", "token hue-0", ...spell(spelling)));
    this.#write(".id", ids[index]);
    this.#write(".bytes", bytes);
    this.#events.onPoint(starts[index], ends[index]);
  }

  #showMerges = oneAtATime(async () => {
    if (this.#chosen === null) return this.#write(".merges");
    const { text, tokenizer, ids } = this.result;
    try {
      const { rows, note } = await ask("merges", { tokenizer, id: ids[this.#chosen] }, text);
      const title = element("h2", "", note ?? `${counted(rows.length - 1, "merge")}, in order`);
      this.#write(".merges", title, element("ol", "", ...rows.map(mergeRow)));
    } catch (error) {
      this.#write(".merges", element("p", "hint", error.message));
    }
    this.#part(".merges").scrollIntoView({ block: "nearest" });
  });
}

function mergeRow({ parts, joined }) {
  const chip = (part, index) => element("span", `token ${index === joined ? "hue-1" : "waiting"}`, ...spell(part));
  return element("li", "", ...parts.map(chip));
}
