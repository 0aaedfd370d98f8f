import { call } from "../api.js";
import { button, disclosure, h, meta } from "../dom.js";
import { clipped, number, when } from "../words.js";

const AUTHORS = { owner: "You", agent: "Lucy", lucy: "The daemon" };

// An edit outlives a redraw, and remembers the text it began from so as to overwrite nothing.
const edits = new Map();

export const title = "Core";

export const load = () => call("memory.blocks");

export const render = ({ blocks }, act) => blocks.map((block) => card(block, act));

function card(block, act) {
  const { name } = block;
  const text = h("textarea", { id: `block-${name}`, rows: 2, oninput: keep },
    edits.get(name)?.text ?? block.text);
  const actions = h("div.row.end", { hidden: !edits.has(name) },
    button("Discard", () => ((text.value = block.text), keep(), text.focus())),
    h("button.primary", "Save"));

  function keep() {
    const expected = edits.get(name)?.expected ?? block.text;
    if (text.value === block.text) edits.delete(name);
    else edits.set(name, { text: text.value, expected });
    actions.hidden = !edits.has(name);
  }

  async function save() {
    if (edits.get(name).expected !== block.text) {
      edits.get(name).expected = block.text;
      const now = clipped(block.text, 400);
      throw new Error(`The block has changed, to “${now}”. Save again to replace that.`);
    }
    await call("memory.set", { block: name, ...edits.get(name) });
    edits.delete(name);
    text.focus();
    actions.hidden = true;
  }

  const size = `${number(block.tokens)} of ${number(block.limit)} tokens`;
  return h("form.card", { onsubmit: () => act(save()) },
    h("div.row", h("h3", h("label", { for: text.id }, name)),
      meta(block.read_only && "read-only to the agent", size)),
    text, actions, disclosure("History", () => history(name, act)));
}

async function history(item, act) {
  const { changes } = await call("memory.history", { item, limit: 20 });
  return changes.map((change) => h("div.change",
    h("div.row", meta(AUTHORS[change.author], change.reason, when(change.time)),
      change.before !== change.after &&
        button("Undo", () => act(call("memory.undo", { change: change.id })))),
    lines("del", change.before, change.after), lines("ins", change.after, change.before)));
}

/** Those of one text that the other lacks. */
function lines(tag, text, other) {
  const known = new Set((other ?? "").split("\n"));
  const changed = (text ?? "").split("\n").filter((line) => line && !known.has(line));
  return changed.map((line) => h(`${tag}.text`, line));
}
