"use strict";
// Numbers as words, and words as elements. Whatever a peer has named only ever becomes a text node.

const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), className ? { className } : {});
  node.append(...children);
  return node;
}

const cell = (className, ...children) => element("td", className, ...children);
const row = (className, ...cells) => element("tr", className, ...cells);

/** Leaves what has not changed alone, so that text can be selected and tips stay open. */
function fill(parent, children) {
  children.forEach((child, i) => {
    const old = parent.children[i];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.children.length > children.length) parent.lastElementChild.remove();
}

function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

const whole = (count) => count.toLocaleString("en-US");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const threeDigits = (value) => Number(value.toPrecision(3));

/** Three digits and an SI prefix. */
function brief(value, unit = "", prefixes = ["", "k", "M", "G", "T", "P"]) {
  let step = 0;
  for (; value >= 999.5 && step < prefixes.length - 1; ++step) value /= 1000;
  return `${threeDigits(value)} ${prefixes[step]}${unit}`.trim();
}

const duration = (seconds) => brief(seconds * 1e9, "s", ["n", "µ", "m", ""]);

function clock(seconds) {
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  const two = (number) => String(number).padStart(2, "0");
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(Math.floor(seconds) % 60)}`;
}

function gauge(share) {
  const bar = element("i");
  bar.style.width = `${Math.round(100 * Math.min(share, 1))}%`;
  return element("span", "gauge", bar);
}
