// Elements. A job's text enters the page only through here, and so only as text.
"use strict";

function present(children) {
  return children.flat(Infinity).filter((child) => child || child === 0);
}

// el("p.quiet", {title: "..."}, "text", child). Children that are null, false or "" are left out.
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const properties = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style")
      Object.entries(value).forEach((pair) => element.style.setProperty(...pair));
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

// `key` lets the keyboard's focus find it again after an update.
function button(key, label, onclick, properties = {}) {
  return el("button", { type: "button", "data-key": key, onclick, ...properties }, label);
}

function refill(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...present(children));
  if (!focused) return;
  const again = [...parent.querySelectorAll("[data-key]")].find(
    (each) => each.dataset.key === focused,
  );
  again?.focus({ preventScroll: true });
}

// Leaves alone what has not changed, so that a live page keeps selected text and open details.
const shownIn = new WeakMap();
function renew(parent, data, render) {
  const text = JSON.stringify(data);
  if (shownIn.get(parent) === text) return;
  shownIn.set(parent, text);
  refill(parent, render());
}

function swatch(colour, kind = "") {
  return el(`span.swatch${kind && "." + kind}`, { style: { "--colour": `var(--${colour})` } });
}

function meter(share, colour) {
  const style = { width: `${100 * clamp(share, 0, 1)}%`, background: `var(--${colour})` };
  return el("span.meter", { "aria-hidden": "true" }, el("span", { style }));
}

function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

// Sizes a canvas for its place and the screen, and clears it.
function freshContext(canvas, height) {
  const ratio = Math.max(devicePixelRatio, theme.isPrinting ? 2 : 1);
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * ratio;
  canvas.height = height * ratio;
  const context = canvas.getContext("2d");
  context.scale(ratio, ratio);
  context.font = `11px ${theme.get("sans")}`;
  context.textBaseline = "middle";
  return context;
}
