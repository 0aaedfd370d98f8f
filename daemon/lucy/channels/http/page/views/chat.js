// The conversation, with the context beside it.

import { Composer } from "../chat/composer.js";
import { ContextPanel } from "../chat/context.js";
import { Conversation } from "../chat/conversation.js";
import { useOutgoing } from "../chat/outgoing.js";
import { classes, html, useState } from "../html.js";
import { go } from "../route.js";
import { useDrop } from "../ui/index.js";

export const id = "chat";
export const title = "Chat";
export const icon = "chat";
// A call that waits is asked about in a message, so the two would count it twice.
export const badge = ({ agent }) => Math.max(agent.approvals, agent.undelivered) + agent.parked;

const attached = new Map(); // by agent

/** Like the text beside them, they outlive a look at another view or agent. */
function useAttached(agent) {
  const [, redraw] = useState();
  const now = () => attached.get(agent) ?? [];
  function setFiles(files) {
    attached.set(agent, files);
    redraw(files);
  }
  return { files: now(), setFiles, attach: (more) => setFiles([...now(), ...more]) };
}

function turnPage(way) {
  const frame = document.querySelector("#talk .scroll");
  frame.scrollBy(0, way * 0.85 * frame.clientHeight);
}

export function View({ route: { agent, message } }) {
  const { files, setFiles, attach } = useAttached(agent);
  const [unfinished, setUnfinished] = useState([]);
  const { over, handlers } = useDrop(attach);
  const outgoing = useOutgoing(agent);
  const leaveMessage = () => message && go({ view: id }, { replace: true });
  return html`
    <div id="chat">
      <div id="talk" class=${classes(over && "over")} ...${handlers}>
        <h1 class="unseen">Chat</h1>
        <${Conversation} key=${message} agent=${agent} at=${Number(message) || undefined}
          outgoing=${outgoing} onUnfinished=${setUnfinished} onLatest=${leaveMessage} />
        <${Composer} ...${{ agent, files, setFiles, attach, unfinished, turnPage }} />
      </div>
      <${ContextPanel} />
    </div>`;
}
