// Preact, its hooks, and the `html` template tag. A string only ever becomes a text node.
//
//   html`<p class="meta" onClick=${open}>${text} <${Badge} tone="good">done<//></p>`

import htm from "./vendor/htm.module.js";
import { h } from "./vendor/preact.module.js";

export * from "./vendor/hooks.module.js";
export { Component, Fragment, createContext, h, render } from "./vendor/preact.module.js";

export const html = htm.bind(h);

/** classes("card", gone && "gone") */
export const classes = (...names) => names.filter(Boolean).join(" ");
