// A modal dialog, which is open for as long as it is rendered. Escape and its close button call
// `onClose`, and the focus then returns to where it was.
//
//   ${asking && html`<${Dialog} title="Forget this?" onClose=${() => setAsking(false)} wide>…<//>`}

import { classes, html, useId, useLayoutEffect, useRef } from "../html.js";
import { Apart } from "./actions.js";
import { Icon } from "./icons.js";
import { shield } from "./shield.js";

export function Dialog({ title, onClose, wide, children }) {
  const dialog = useRef();
  const id = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element.showModal();
    shield();
    return () => {
      element.close();
      shield();
    };
  }, []);
  const closed = ({ target }) => target.isConnected && onClose();
  return html`
    <dialog ref=${dialog} class=${classes(wide && "wide")} aria-labelledby=${id} onClose=${closed}>
      <div class="row spread">
        <h2 id=${id}>${title}</h2>
        <button type="button" class="icon" aria-label="Close" onClick=${onClose}>
          <${Icon} name="close" />
        </button>
      </div>
      <div class="stack" tabindex="0" role="group" aria-label="Details">
        <${Apart}>${children}<//>
      </div>
    </dialog>`;
}
