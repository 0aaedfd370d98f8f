// Where the owner writes.

import { call } from "../api.js";
import { useDraft } from "../drafts.js";
import { html } from "../html.js";
import { Form } from "../ui/index.js";

export function Composer() {
  const [text, setText] = useDraft("message", "");
  return html`
    <${Form} class="inline" label="Send" keep run=${() => call("send", { text }).then(() => setText(""))}>
      <input aria-label="Message" value=${text} onInput=${({ target }) => setText(target.value)} />
    <//>`;
}
