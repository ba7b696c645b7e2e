// Making elements. Text only ever goes in as text.

export const $ = (selector, within = document) => within.querySelector(selector);

export function make(tag, className = "", ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** A text with a share from 0 to 1. */
export function bar(text, share) {
  const progress = Object.assign(make("progress"), { value: share });
  return make("div", "line", make("p", "", text), progress, make("span", "number", share.toFixed(2)));
}

export function showError(error) {
  if (error?.name === "AbortError") return;
  const text = error?.message ?? "";
  $("#error").textContent = text.charAt(0).toUpperCase() + text.slice(1);
  $("#error").hidden = !text;
}
