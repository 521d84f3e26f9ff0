// The coloured tokens. They are laid out in blocks, and only blocks near the visible part hold elements,
// so the work for a keystroke does not grow with the text.

import { element, spell } from "./dom.js";

const HUES = 5;
// A block ends at the first line end after BLOCK tokens, and at LONGEST_BLOCK in any case.
const BLOCK = 150;
const LONGEST_BLOCK = 1200;
const LINE_HEIGHT = 28;
const TOKEN_WIDTH = 40;

export const NO_TOKENS = { ids: [], labels: [], gaps: [""], starts: [], ends: [] };

/** The first index for which `holds` is true, given that it is true for all later ones. */
function firstWhere(length, holds) {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (holds(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

function cutIntoBlocks({ labels, gaps }) {
  const blocks = [];
  let [start, lines] = [0, 0];
  labels.forEach((label, index) => {
    const endsLine = (gaps[index + 1] || label).endsWith("\n");
    const size = index + 1 - start;
    lines += endsLine;
    if ((endsLine && size >= BLOCK) || size === LONGEST_BLOCK || index + 1 === labels.length) {
      blocks.push({ start, end: index + 1, lines });
      [start, lines] = [index + 1, 0];
    }
  });
  return blocks;
}

export class TokenList {
  #root;
  #name;
  #observer;
  #tokens = NO_TOKENS;
  #blocks = [];
  #asIds = false;
  #active = 0;
  #chosen = null;

  /** `onPoint` and `onChoose` get a token's index, or null. */
  constructor(root, name, { onPoint, onChoose }) {
    this.#root = root;
    this.#name = name;
    this.onPoint = onPoint;
    this.onChoose = onChoose;
    this.#observer = new IntersectionObserver((entries) => this.#scrolled(entries), { root, rootMargin: "400px" });

    const indexAt = (event) => event.target.closest(".token")?.index ?? null;
    root.addEventListener("pointerover", (event) => indexAt(event) === null || onPoint(indexAt(event)));
    root.addEventListener("pointerleave", () => onPoint(this.#chosen));
    root.addEventListener("click", (event) => this.#choose(indexAt(event)));
    root.addEventListener("focus", () => root.matches(":focus-visible") && this.#activate(this.#active));
    root.addEventListener("blur", () => onPoint(this.#chosen));
    root.addEventListener("keydown", (event) => this.#pressed(event));
  }

  show(tokens) {
    this.#tokens = tokens;
    this.#blocks = cutIntoBlocks(tokens);
    this.#active = Math.max(0, Math.min(this.#active, tokens.ids.length - 1));
    this.#choose(null);
    this.#draw();
  }

  showAsIds(asIds) {
    this.#asIds = asIds;
    this.#root.classList.toggle("ids", asIds);
    this.#draw();
  }

  /** Outlines the tokens that overlap the span from `start` to `end` of the text. */
  link(start = 0, end = 0) {
    const { starts, ends } = this.#tokens;
    for (const token of this.#root.querySelectorAll(".linked")) token.classList.remove("linked");
    for (let index = firstWhere(ends.length, (at) => ends[at] > start); starts[index] < end; index++) {
      this.#token(index)?.classList.add("linked");
    }
  }

  #token(index) {
    return document.getElementById(`${this.#name}-${index}`);
  }

  // The blocks' elements are reused, which keeps their heights and so the scroll position.
  #draw() {
    const root = this.#root;
    const tokensInLine = Math.max(1, root.clientWidth / TOKEN_WIDTH);
    while (root.children.length > this.#blocks.length) {
      this.#observer.unobserve(root.lastChild);
      root.lastChild.remove();
    }
    this.#blocks.forEach(({ start, end, lines }, number) => {
      let box = root.children[number];
      if (!box) {
        box = Object.assign(element("div", "block"), { number, role: "presentation" });
        box.style.height = `${Math.ceil(Math.max(lines, (end - start) / tokensInLine)) * LINE_HEIGHT}px`;
        root.append(box);
        this.#observer.observe(box);
      }
      if (number === 0 || box.firstChild) this.#fill(box);
    });
  }

  #scrolled(entries) {
    for (const { target: box, isIntersecting, boundingClientRect } of entries) {
      if (!box.isConnected) continue;
      if (isIntersecting && !box.firstChild) this.#fill(box);
      if (!isIntersecting && box.firstChild) {
        box.style.height = `${boundingClientRect.height}px`;
        box.replaceChildren();
      }
    }
  }

  #fill(box) {
    const { ids, labels, gaps, unknown } = this.#tokens;
    const { start, end } = this.#blocks[box.number];
    const content = new DocumentFragment();
    if (start === 0 && !this.#asIds) content.append(gaps[0]);
    for (let index = start; index < end; index++) {
      const label = this.#asIds ? [ids[index]] : spell(labels[index], { breakLines: true });
      const token = element("span", `token hue-${index % HUES}`, ...label);
      Object.assign(token, { index, id: `${this.#name}-${index}`, role: "option", ariaSelected: index === this.#chosen });
      if (ids[index] === unknown.id) token.dataset.unknown = unknown.spelling;
      token.classList.toggle("active", index === this.#active);
      if (this.#asIds || labels[index][0] === " ") content.append(element("wbr", ""));
      content.append(token);
      const gap = gaps[index + 1];
      if (!this.#asIds) content.append(gap);
      else if ((labels[index] + gap).includes("\n")) content.append("\n");
    }
    box.replaceChildren(content);
    box.style.height = "";
  }

  /** A token's element, with its block filled if need be. */
  #summon(index) {
    const box = this.#root.children[firstWhere(this.#blocks.length, (at) => this.#blocks[at].end > index)];
    if (!box.firstChild) this.#fill(box);
    return this.#token(index);
  }

  #activate(wanted) {
    const count = this.#tokens.ids.length;
    if (count === 0) return;
    this.#token(this.#active)?.classList.remove("active");
    this.#active = Math.max(0, Math.min(wanted, count - 1));
    const token = this.#summon(this.#active);
    token.classList.add("active");
    token.scrollIntoView({ block: "nearest" });
    this.#root.setAttribute("aria-activedescendant", token.id);
    this.onPoint(this.#active);
  }

  #choose(index) {
    this.#token(this.#chosen)?.setAttribute("aria-selected", false);
    this.#chosen = index === this.#chosen || index >= this.#tokens.ids.length ? null : index;
    if (this.#chosen !== null) {
      this.#activate(index);
      this.#token(index).setAttribute("aria-selected", true);
    }
    this.onChoose(this.#chosen);
  }

  /** The token in the line above (-1) or below (1) that is nearest to the active one. */
  #inNextLine(step) {
    const place = (index) => this.#summon(index).getClientRects()[0];
    const { left } = place(this.#active);
    let index = this.#active;
    for (; index + step >= 0 && index + step < this.#tokens.ids.length; index += step) {
      const [from, here, next] = [place(this.#active), place(index), place(index + step)];
      if (Math.abs(here.top - from.top) < LINE_HEIGHT / 2) continue;
      const lineEnds = Math.abs(next.top - here.top) > LINE_HEIGHT / 2;
      if (lineEnds || Math.abs(next.left - left) >= Math.abs(here.left - left)) break;
    }
    return index;
  }

  #pressed(event) {
    const action = {
      ArrowLeft: () => this.#activate(this.#active - 1),
      ArrowRight: () => this.#activate(this.#active + 1),
      ArrowUp: () => this.#activate(this.#inNextLine(-1)),
      ArrowDown: () => this.#activate(this.#inNextLine(1)),
      Home: () => this.#activate(0),
      End: () => this.#activate(Infinity),
      Enter: () => this.#choose(this.#active),
      " ": () => this.#choose(this.#active),
      Escape: () => this.#choose(null),
    }[event.key];
    if (!action || event.altKey || event.metaKey || this.#tokens.ids.length === 0) return;
    event.preventDefault();
    action();
  }
}
