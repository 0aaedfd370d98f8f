// Core memory: the blocks that Lucy always has in mind, and the owner's edits of them.

import { call } from "../api.js";
import { html, useLayoutEffect, useRef, useState } from "../html.js";
import { useLoad } from "../load.js";
import { Conflict, hasConflicts, mergedText } from "../memory/conflict.js";
import { delivered, useEdit } from "../memory/edit.js";
import { Difference, History } from "../memory/history.js";
import { Action, Actions, Badge, Dialog, Disclosure, Field, Form, Icon, Loaded, Meter, Page } from "../ui/index.js";
import { number } from "../words.js";

export const id = "core";
export const title = "Core memory";
export const icon = "core";

const ABOUT = {
  persona: "Who Lucy is, and how it behaves.",
  human: "What Lucy knows about you.",
  standing_orders: "What Lucy does on each heartbeat.",
};

/** Replaces only the part that differs, so that the caret stays by its words. */
function patch(box, text) {
  const old = box.value;
  if (old === text) return;
  let start = 0;
  let end = 0;
  while (start < old.length && old[start] === text[start]) start++;
  while (end < Math.min(old.length, text.length) - start && old.at(-1 - end) === text.at(-1 - end)) end++;
  box.setRangeText(text.slice(start, text.length - end), start, old.length - end, "preserve");
}

function Block({ block, core }) {
  const { name, tokens, limit } = block;
  const edit = useEdit(name, core);
  const box = useRef();
  const [merge, setMerge] = useState(null);
  const [saved, setSaved] = useState({}); // it is shown until the blocks have been loaded again
  const current = saved.over === core ? saved.text : block.text;
  const isEdited = edit.text !== null;
  useLayoutEffect(() => patch(box.current, edit.text ?? current));
  useLayoutEffect(() => {
    if (isEdited && edit.text.trim() === current && edit.base !== current) edit.drop();
  }, [current]);

  async function write(text, { current: expected, typed }) {
    const { after } = await call("memory.set", { block: name, text, expected, merge: true });
    setSaved({ text: after, over: core });
    setMerge(null);
    if (edit.text === typed) edit.drop();
    else if (edit.text !== null) edit.set(edit.text, typed); // more was typed meanwhile
  }
  async function save() {
    const typed = edit.text;
    const merged = { ...(await call("memory.merge", { block: name, text: typed, expected: edit.base })), typed };
    if (hasConflicts(merged)) return setMerge(merged);
    await write(mergedText(merged), merged);
    return "Saved";
  }
  const marks = [block.inherited ? "from the template" : block.read_only && "Lucy cannot change it", block.isGone && "removed"];
  return html`
    <section class="card block" aria-label=${`The block ${name}`}>
      <div class="row spread">
        <div>
          <h2 class="row"><label for=${`block-${name}`}>${name}</label>
            ${marks.filter(Boolean).map((mark) => html`<${Badge}>${mark}<//>`)}
            ${isEdited && html`<${Badge} tone="warn">not saved<//>`}</h2>
          <p class="meta">${ABOUT[name]}</p>
        </div>
        ${!block.isGone && html`
          <div class="fullness">
            <p class="meta">${number(tokens)} of ${number(limit)} tokens</p>
            <${Meter} value=${tokens} most=${limit} label="How full it is" tone=${tokens > 0.9 * limit && "warn"} />
          </div>`}
      </div>
      <textarea id=${`block-${name}`} ref=${box} rows="3" readonly=${block.inherited} autocomplete="off"
        placeholder="Empty" onInput=${({ target }) => edit.set(target.value, edit.base ?? current)} />
      ${!block.inherited && html`
        <${Actions}>
          <${Action} run=${save} done=${(outcome) => outcome} tone=${isEdited ? "primary" : undefined}
            disabled=${!isEdited}>Save<//>
          ${isEdited && html`
            <button type="button" class="quiet" onClick=${() => (edit.drop(), box.current.focus())}>Discard</button>`}
        <//>`}
      ${isEdited && edit.base.trim() !== current && html`
        <div class="meanwhile" role="status">
          <p class="meta">This has changed since you began. Saving merges it with your edit.</p>
          <${Difference} before=${edit.base} after=${current} />
        </div>`}
      ${!block.inherited && html`<${Disclosure} label="History"><${History} item=${name} undoable /><//>`}
      ${merge && html`
        <${Conflict} name=${name} merge=${merge} save=${(text) => write(text, merge)} onClose=${() => setMerge(null)} />`}
    </section>`;
}

const NewBlock = ({ onClose }) => html`
  <${Dialog} title="New block" onClose=${onClose}>
    <${Form} label="Add" run=${({ block }) => call("memory.set", { block, reason: "added" }).then(onClose)}>
      <${Field} label="Name" hint="One word, such as rules or projects.">
        <input name="block" required autofocus autocomplete="off" />
      <//>
    <//>
  <//>`;

function Blocks({ core }) {
  // A block that is removed stays on the page for as long as there is an edit of it.
  const gone = core.unsaved.filter((edit) => !core.blocks.some(({ name }) => name === edit.block))
    .map((edit) => ({ name: edit.block, text: "", isGone: true }));
  return [...core.blocks, ...gone].map((block) => html`<${Block} key=${block.name} block=${block} core=${core} />`);
}

export function View() {
  const [adding, setAdding] = useState(false);
  const core = useLoad(() => delivered().then(() => call("memory.blocks")), [], { topics: ["core", "context"] });
  return html`
    <${Page} title=${title} about="What Lucy has in mind in every conversation. You and Lucy both edit it."
      tools=${html`<button type="button" onClick=${() => setAdding(true)}><${Icon} name="plus" />New block</button>`}>
      <${Loaded} from=${core}>${(data) => html`<${Blocks} core=${data} />`}<//>
      ${adding && html`<${NewBlock} onClose=${() => setAdding(false)} />`}
    <//>`;
}
