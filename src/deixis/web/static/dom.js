// Small helpers for drawing. Text is only ever set as text, so nothing that a user types becomes markup.
export const $ = (id) => document.getElementById(id);
export const percent = (share) => `${Math.round(100 * share)}%`;

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const drawnFrom = new WeakMap();

// Rebuilds a node's children only if one of `inputs` has changed, so that a button keeps the focus
// and a screen reader does not repeat itself. Returns whether it did.
export function fill(node, inputs, build) {
  const earlier = drawnFrom.get(node);
  if (earlier?.length === inputs.length && earlier.every((input, index) => input === inputs[index])) return false;
  drawnFrom.set(node, inputs);
  node.replaceChildren(...build());
  return true;
}

export const setText = (node, text) => fill(node, [text], () => (text ? [text] : []));

export function setPressed(buttons, pressedIndex) {
  [...buttons].forEach((button, index) => button.setAttribute("aria-pressed", index === pressedIndex));
}
