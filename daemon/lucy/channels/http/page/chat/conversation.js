// An agent's conversation, kept current. It fills the height that its parent gives it.
//
//   <${Conversation} agent="telegram-123" guest />   a guest's, for the owner to read

import { call } from "../api.js";
import { useEvents } from "../events.js";
import { html, useLayoutEffect, useRef } from "../html.js";
import { useCall } from "../load.js";
import { Markdown } from "../ui/index.js";

export function Conversation({ agent, guest }) {
  const { data } = useCall("conversation", { agent }, ["conversation"]);
  const scroll = useRef();
  useEvents(({ type, id }) => type === "message" && !guest && call("acknowledge", { agent, id }), agent);
  useLayoutEffect(() => scroll.current.scrollTo(0, scroll.current.scrollHeight), [data]);
  return html`
    <div class="conversation">
      <div class="scroll" ref=${scroll} tabindex="0" role="log" aria-label="Messages">
        ${data?.items.map(({ id, role, text }) => html`
          <article key=${id} class=${`message ${role === "user" ? "theirs" : "hers"}`}>
            ${role === "user" ? html`<p class="text">${text}</p>` : html`<${Markdown} text=${text} />`}
          </article>`)}
      </div>
    </div>`;
}
