// A list whose entries are kept and rewritten, so that what somebody is typing or pressing in one stays put.

import { $ } from "../dom.js";

// `begin(key, part)` is called once for each new entry, and returns what shows an item in it.
export function keptList(list, template, begin) {
  const entries = new Map();
  return (items, keyOf) => {
    const wanted = new Map(items.map((item) => [keyOf(item), item]));
    for (const [key, { node }] of entries) if (!wanted.has(key) && entries.delete(key)) node.remove();
    [...wanted].forEach(([key, item], index) => {
      if (!entries.has(key)) {
        const node = $(template).content.firstElementChild.cloneNode(true);
        entries.set(key, { node, show: begin(key, (selector) => node.querySelector(selector)) });
      }
      const { node, show } = entries.get(key);
      if (list.children[index] !== node) list.insertBefore(node, list.children[index] ?? null);
      show(item);
    });
  };
}

export const inWords = (word) => word[0].toUpperCase() + word.slice(1).replaceAll("_", " ");

export const duration = (seconds) => (seconds < 100 ? `${Math.round(seconds)} s` : `${Math.round(seconds / 60)} min`);

export const joined = (...parts) => parts.filter(Boolean).join(" · ");

const TONES = { delivered: "good", cancelled: "calm", stranded: "warning" };
export const toneOf = ({ status, finished }) => TONES[status] ?? (finished ? "warning" : "calm");
