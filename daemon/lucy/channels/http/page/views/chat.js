// The conversation, with the context beside it.

import { Composer } from "../chat/composer.js";
import { ContextPanel } from "../chat/context.js";
import { Conversation } from "../chat/conversation.js";
import { html } from "../html.js";

export const id = "chat";
export const title = "Chat";
export const icon = "chat";
export const badge = ({ agent }) => agent.approvals + agent.undelivered;

export const View = ({ route }) => html`
  <div id="chat">
    <div id="talk">
      <h1 class="unseen">Chat</h1>
      <${Conversation} agent=${route.agent} />
      <${Composer} />
    </div>
    <${ContextPanel} />
  </div>`;
