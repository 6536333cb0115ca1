// Text is only ever set as text, so nothing that a user types becomes markup.
export const $ = (id) => document.getElementById(id);
export const percent = (share) => `${Math.round(100 * share)}%`;

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function shape(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

export function bars(texts, values, best) {
  return texts.map((text, row) =>
    element(
      "div",
      { className: row === best ? "bar best" : "bar" },
      element("span", {}, text),
      element("progress", { value: values[row], ariaHidden: "true" }),
      element("span", {}, percent(values[row])),
    ),
  );
}
