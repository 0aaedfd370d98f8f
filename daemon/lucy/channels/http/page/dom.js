// Building elements. A string only ever becomes a text node.

export const $ = (selector) => document.querySelector(selector);

/** h("p.meta", {title: "…", onclick}, "text", child, [more]). Null and false are left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), guarded(value));
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (isShown(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, rest);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isShown));
  return element;
}

const isShown = (value) => value !== null && value !== undefined && value !== false;

export function complain(message) {
  const dismiss = h("button.quiet", { type: "button", onclick: () => complain() }, "Dismiss");
  fill($("#problem"), message ? [h("span", message), dismiss] : []);
}

/** A handler whose failure is shown to the user. */
export const guarded = (handle) => async (event) => {
  if (event?.type === "submit") event.preventDefault();
  try {
    await handle(event);
  } catch (error) {
    complain(error.message);
  }
};

export const button = (label, onclick, attributes = {}) =>
  h("button", { type: "button", onclick, ...attributes }, label);

export const meta = (...parts) => h("p.meta", parts.filter(Boolean).join(" · "));

export const empty = (text) => h("p.empty", text);

/** Its contents are fetched each time it is opened. */
export function disclosure(label, load) {
  const body = h("div.disclosed");
  const ontoggle = async ({ target }) => target.open && fill(body, await load());
  return h("details", { ontoggle }, h("summary", label), body);
}
