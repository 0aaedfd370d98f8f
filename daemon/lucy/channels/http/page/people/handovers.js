// A conversation that a guest's agent has handed over, and the owner's reply into it.

import { call } from "../api.js";
import { useDraft } from "../drafts.js";
import { html } from "../html.js";
import { link } from "../route.js";
import { Action, Badge, Field, Form, Meta } from "../ui/index.js";
import { counted, when } from "../words.js";

export const keyOf = ({ agent, id }) => `${agent}/${id}`;

export function Reply({ handover: { agent, id }, name }) {
  const [text, setText] = useDraft(`reply ${agent}/${id}`, "");
  async function send() {
    await call("handovers.reply", { agent, id, text });
    setText("");
  }
  const close = html`
    <${Action} run=${() => call("handovers.close", { agent, id })} done="Closed" final>Close the hand-over<//>`;
  return html`
    <${Form} label="Send" done="Sent" run=${send} buttons=${close}>
      <${Field} label=${`Reply to ${name}`}>
        <textarea required placeholder="They get your very words." value=${text}
          onInput=${(e) => setText(e.target.value)} />
      <//>
    <//>`;
}

export function Handover({ handover, name, gone }) {
  const { agent, state, reason, time, messages, left_out: earlier } = handover;
  const names = { guest: name, agent: "Lucy", owner: "You" };
  const whole = html`<a href=${link({ view: "people", guest: agent })}>Whole conversation</a>`;
  return html`
    <div class="lead">
      <h3>${name}</h3>
      ${!gone && (state === "waiting"
        ? html`<${Badge} tone="warn">Waits for you<//>` : html`<${Badge} tone="good">Answered<//>`)}
      <${Meta} parts=${[`Handed over ${when(time)}`, whole]} />
    </div>
    <p class="text">${reason}</p>
    <div class="inset">
      ${earlier > 0 && html`<p class="meta">${counted(earlier, "earlier message")} not shown</p>`}
      <dl class="pairs said">
        ${messages.map(({ from, text }) => html`<dt>${names[from]}</dt><dd class="text">${text}</dd>`)}
      </dl>
    </div>
    <${Reply} handover=${handover} name=${name} />`;
}
