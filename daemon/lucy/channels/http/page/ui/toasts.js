// A word about something that has no place left on the page, such as what was just erased.
//
//   toast("Erased 3 messages.")          goes after a few seconds
//   toast(error.message, "bad")          stays until it is dismissed
//
// Toasts outlive an erasure, so they never hold stored text.

import { html, useState } from "../html.js";
import { Icon } from "./icons.js";

const LASTS = 8000;
let change = () => {};

const dismiss = (one) => change((all) => all.filter((other) => other !== one));

export function toast(text, tone = "good") {
  const one = { text, tone };
  change((all) => [...all.filter((other) => other.text !== text), one]);
  if (tone === "good") setTimeout(dismiss, LASTS, one);
}

export function Toasts() {
  const [all, setAll] = useState([]);
  change = setAll;
  return html`
    <div id="toasts" aria-live="polite">
      ${all.map((one) => html`
        <p key=${one.text} class=${`toast ${one.tone}`}>
          <${Icon} name=${one.tone === "good" ? "check" : "warning"} /><span>${one.text}</span>
          <button type="button" class="icon" aria-label="Dismiss" onClick=${() => dismiss(one)}>
            <${Icon} name="close" />
          </button>
        </p>`)}
    </div>`;
}
