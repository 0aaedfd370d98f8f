// An unsaved edit of a core block. The daemon keeps it, key by key, and the browser stores nothing:
// forgetting could not reach the storage of a tab that is hidden or closed.

import { call } from "../api.js";
import { useLayoutEffect, useMemo, useState } from "../html.js";
import { route } from "../route.js";

const unsent = new Map(); // by agent and block; these outlive their view

class Edit {
  text = null; // null while there is no edit
  base = null; // the block's text when the edit began
  failed = false;
  isOrphan = false; // its view has gone
  redraw = () => {};
  #erasures;
  #changed = false;
  #sending = false;

  constructor(agent, block, kept, erasures) {
    Object.assign(this, { agent, block, key: `${agent} ${block}` });
    this.#take(kept, erasures);
  }

  set(text, base) {
    Object.assign(this, text === base ? { text: null, base: null } : { text, base });
    this.#changed = true;
    this.redraw();
    this.send();
  }

  drop = () => this.set(null, null);

  /** With each `memory.blocks`. After an erasure, the daemon says what is left of the edit. */
  follow(erasures) {
    if (this.text === null && !this.#changed) this.#erasures = erasures;
    else if (erasures !== this.#erasures) this.#changed = true;
    if (this.#changed) this.send();
  }

  async send() {
    unsent.set(this.key, this);
    if (this.#sending) return;
    this.#sending = true;
    try {
      while (this.#changed) {
        this.#changed = false;
        const { edit, erasures } = await this.request();
        // If more was typed meanwhile, that goes with the old number too, and is checked.
        if (erasures !== this.#erasures && !this.#changed) this.#take(edit, erasures);
      }
      unsent.delete(this.key);
      this.failed = false;
    } catch {
      this.#changed = this.failed = true;
    }
    this.#sending = false;
    this.redraw();
  }

  request(options) {
    const { agent, block } = this;
    const params = { agent, block, text: this.text ?? "", base: this.base ?? "", erasures: this.#erasures };
    return call("memory.keep_edit", params, options);
  }

  #take(kept, erasures) {
    Object.assign(this, { text: kept?.text ?? null, base: kept?.base ?? null });
    this.#erasures = erasures;
  }
}

addEventListener("pagehide", () => unsent.forEach((edit) => edit.request({ keepalive: true }).catch(() => {})));
addEventListener("beforeunload", (event) => {
  if ([...unsent.values()].some((edit) => edit.failed && edit.text !== null)) event.preventDefault();
});

/** Resolves once the daemon has what was typed in a view that has gone, or cannot be reached. */
export const delivered = () =>
  Promise.allSettled([...unsent.values()].filter((edit) => edit.isOrphan).map((edit) => edit.request()));

/** `core` is the result of `memory.blocks`. */
export function useEdit(block, core) {
  const { agent } = route();
  const [, redraw] = useState();
  const edit = useMemo(() => unsent.get(`${agent} ${block}`)
    ?? new Edit(agent, block, core.unsaved.find((one) => one.block === block), core.erasures), []);
  useLayoutEffect(() => {
    Object.assign(edit, { redraw: () => redraw({}), isOrphan: false });
    return () => Object.assign(edit, { redraw() {}, isOrphan: true });
  }, []);
  useLayoutEffect(() => edit.follow(core.erasures), [core]);
  return edit;
}
