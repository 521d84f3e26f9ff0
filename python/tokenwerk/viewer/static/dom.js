// Builds elements. Text only ever enters the page as text nodes, so it is never read as markup.

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export const figure = (number) => number.toLocaleString("en-US");
export const counted = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;

// Spaces, and characters without a shape. The server spells a stray byte as the lone surrogate U+DC00 + byte.
const UNSEEN = /( +|[\p{Cc}\p{Cs}\p{Cf}\p{Z}])/u;
const MARKS = { "\n": "↵", "\r": "␍", "\t": "→" };
const LONG_RUN = 8;

const hex = (number, digits) => number.toString(16).toUpperCase().padStart(digits, "0");

function unseen(part, breakLines) {
  if (part[0] === " ") return element("span", part.length > LONG_RUN ? "space long" : "space", part);
  if (part in MARKS) {
    const mark = element("span", part === "\t" ? "mark tab" : "mark");
    mark.dataset.mark = MARKS[part];
    if (breakLines && part !== "\r") mark.append(part);
    return mark;
  }
  const code = part.codePointAt(0);
  const isByte = code >= 0xdc80 && code <= 0xdcff;
  return element("span", "code", isByte ? hex(code - 0xdc00, 2) : `U+${hex(code, 4)}`);
}

/** The nodes that show a token's text. */
export function spell(text, { breakLines = false } = {}) {
  return text.split(UNSEEN).flatMap((part, index) => (index % 2 ? unseen(part, breakLines) : part || []));
}
