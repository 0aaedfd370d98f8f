// The pieces that views are made of. Each file's header says how to use them, and ui.css lists the
// classes that go with them.

export * from "./actions.js";
export * from "./copying.js";
export * from "./dialog.js";
export * from "./icons.js";
export * from "./list.js";
export * from "./markdown.js";
export * from "./parts.js";
export * from "./toasts.js";
export * from "./uploads.js";
