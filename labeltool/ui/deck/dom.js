// Building blocks for the deck. Text always goes in as text, never as markup.

export function el(tag, className = "", ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

export const SHORT_WORDS = { normal: "✓ Normal", abnormal: "▲ Abnormal", null: "○ Leave out" };
export const PRESUMPTIVE = "▲ Abnormal screen (presumptive)";
export const WORDS = { ...SHORT_WORDS, unsure: "? Unsure", unreadable: "⊘ Unreadable" };

/** A verdict as a word and a symbol, after the name of whoever gave it. */
export const state = (who, verdict) => [el("span", "who", who), el("span", `state ${verdict}`, WORDS[verdict])];

export const remark = (text) => [el("span", "state", text)];

export const modelName = (version) => (version === "chart" ? "Chart alone (not yet validated)" : `Model ${version}`);

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
