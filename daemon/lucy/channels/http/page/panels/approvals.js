import { call } from "../api.js";
import { button, empty, h, meta } from "../dom.js";
import { when } from "../words.js";

export const title = "Approvals";
export const waiting = "approvals";

export const load = () => call("approvals.list");

export function render({ approvals }, act) {
  if (!approvals.length) return empty("No tool call is waiting for you.");
  return approvals.map(({ id, tool, source, expires, arguments: given }) => {
    const answer = (verb) => () => act(call(`approvals.${verb}`, { id }));
    return h("article.card",
      h("h3", tool), h("pre.text", visible(JSON.stringify(JSON.parse(given), null, 2))),
      h("div.row", meta(`Source: ${source}`, `expires ${when(expires)}`),
        h("div.row", button("Deny", answer("deny")),
          button("Allow", answer("allow"), { class: "primary" }))));
  });
}

/** What is approved must read as it will run, so characters that hide or reorder are spelled out. */
const visible = (text) => text.replace(/\p{Cf}/gu, (one) => `\\u{${one.codePointAt().toString(16)}}`);
