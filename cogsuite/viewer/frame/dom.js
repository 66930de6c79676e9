// Building and updating elements. Nothing here parses markup, so text always stays text.

const SVG_TAGS = new Set(["svg", "g", "path", "circle", "ellipse", "rect", "polyline"]);
const HANDLERS = ["onclick", "onfocus", "onblur", "onpointerenter", "onpointerleave"];

/** `h("p.note", { is: { open: true }, style: { "--at": 3 }, title }, ...children)`. */
export function h(selector, { is = {}, style = {}, ...attributes } = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  classes.push(...Object.keys(is).filter((name) => is[name]));
  if (classes.length) element.setAttribute("class", classes.join(" "));
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null) continue;
    if (name.startsWith("on")) element[name] = value;
    else if (typeof value !== "boolean" || name.startsWith("aria-"))
      element.setAttribute(name, value);
    else if (value) element.setAttribute(name, "");
  }
  element.append(...present(children));
  return element;
}

function present(children) {
  return children.flat(Infinity).filter((child) => child || child === 0);
}

/**
 * Makes `parent` hold `children`, keeping the elements that it already has, so that transitions
 * run and focus stays. An element whose `data-key` changes is replaced, and so animates in.
 * One that is the same in all else keeps its old handlers.
 */
export function patch(parent, ...children) {
  const wanted = present(children).map((child) =>
    child instanceof Node ? child : new Text(child),
  );
  wanted.forEach((next, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(next);
    else if (old.nodeName !== next.nodeName || old.dataset?.key !== next.dataset?.key)
      old.replaceWith(next);
    else if (!old.isEqualNode(next)) update(old, next);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function update(old, next) {
  if (old instanceof Text) return old.replaceWith(next);
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !next.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  for (const name of HANDLERS) old[name] = next[name];
  patch(old, [...next.childNodes]);
}

/** A line drawing on a 24 by 24 grid. */
export function icon(d) {
  return h("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": true }, h("path", { d }));
}

export function range(length) {
  return Array.from({ length }, (_, index) => index);
}

export function signed(value, digits = 2) {
  const size = Math.abs(value).toFixed(digits);
  return Number(size) === 0 ? size : `${value < 0 ? "−" : "+"}${size}`;
}
