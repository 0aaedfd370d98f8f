// Where the owner writes, attaches files, and stops a turn.

import { call } from "../api.js";
import { useDraft } from "../drafts.js";
import { refresh } from "../events.js";
import { html, useLayoutEffect, useRef, useState } from "../html.js";
import { FileButton, Icon, useAction } from "../ui/index.js";
import { Attached } from "./files.js";
import { discard, send } from "./outgoing.js";

const COMMAND = /^\/(allow|deny|forget)\b/i;
const MIB = 1 << 20;
const hasKeyboard = matchMedia("(pointer: coarse)").matches === false;

/** The agent names these in its replies, and none of them must reach it as a message. */
async function command(text) {
  const [name, id, scope] = text.slice(1).toLowerCase().split(/\s+/);
  if (name === "forget") throw new Error("To erase something, use Forget in Memory, or `lucy forget`.");
  if (!/^\d+$/.test(id)) throw new Error(`Give the call's number, as in /${name} 1.`);
  const forTask = name === "allow" && scope === "task" ? { task: true } : {};
  await call(`approvals.${name}`, { id: Number(id), wait: false, ...forTask });
  refresh();
}

/** The daemon has the same limits. This only saves reading a huge file in order to be told so. */
function checkSize(files) {
  const large = files.find((file) => file.size > 20 * MIB);
  if (large) throw new Error(`${large.name} is too large. A file may have 20 MiB.`);
  if (files.reduce((sum, file) => sum + file.size, 0) > 30 * MIB) {
    throw new Error("These files are too large together. A message may carry 30 MiB.");
  }
}

/** It names the turn that the page shows, so it cannot hit one that has begun since. */
function Stop({ unfinished, onDone }) {
  const { act, held, error } = useAction();
  const live = unfinished.filter(({ state, kind }) => state !== "failed" && kind !== "heartbeat");
  const turn = live.find(({ state }) => state === "running") ?? live[0];
  function stop() {
    act(() => call("cancel", { id: turn.turn }));
    onDone();
  }
  return turn && html`
    ${error && html`<span class="problem" role="alert">${error.message}</span>`}
    <button type="button" class="stop" aria-disabled=${Boolean(held)} onClick=${stop}>
      <${Icon} name="stop" />Stop
    </button>`;
}

/** Whether a key that was pressed elsewhere on the page can only have been meant for a message. */
function isTyping({ key, ctrlKey, metaKey, altKey, target }) {
  if (altKey || target.closest("input, textarea, select, dialog")) return false;
  return ctrlKey || metaKey ? key === "v" : /^\S$/u.test(key);
}

export function Composer({ agent, files, setFiles, attach, unfinished, turnPage }) {
  const [text, setText] = useDraft("message", "");
  const [problem, setProblem] = useState("");
  const box = useRef();
  const focus = () => hasKeyboard && box.current.focus();
  useLayoutEffect(() => {
    if (document.activeElement === document.body) focus();
    function takeBack({ detail: message }) {
      setText([message.text, box.current.value].join("\n").trim());
      attach(message.files);
      discard(message.id);
      box.current.focus();
    }
    const ending = new AbortController();
    const { signal } = ending;
    addEventListener("take-back", takeBack, { signal });
    addEventListener("keydown", (event) => isTyping(event) && box.current.focus(), { signal });
    return () => ending.abort();
  }, []);
  // Not every browser has field-sizing.
  useLayoutEffect(() => {
    if (CSS.supports("field-sizing", "content")) return;
    box.current.style.height = "auto";
    box.current.style.height = `${box.current.scrollHeight}px`;
  }, [text]);

  async function submit(event) {
    event.preventDefault();
    const typed = box.current.value;
    if (!typed.trim() && !files.length) return;
    setProblem("");
    try {
      if (COMMAND.test(typed)) {
        await command(typed.trim());
      } else {
        checkSize(files);
        send(agent, typed.replace(/^\s*\n/, "").trimEnd(), files);
        setFiles([]);
      }
      if (box.current.value === typed) setText((box.current.value = ""));
    } catch (error) {
      setProblem(error.message);
    }
  }
  function onKeyDown(event) {
    if (event.key === "Enter" && hasKeyboard && !event.shiftKey && !event.isComposing) submit(event);
    const way = { PageUp: -1, PageDown: 1 }[event.key];
    if (!way || box.current.scrollHeight > box.current.clientHeight + 1) return;
    event.preventDefault();
    turnPage(way);
  }
  function onPaste(event) {
    // A spreadsheet's cells come as text and as a picture of them, and the text is what is meant.
    const { files: pasted, types } = event.clipboardData;
    if (!pasted.length || (types.includes("text/plain") && types.includes("text/html"))) return;
    event.preventDefault();
    attach([...pasted]);
  }
  return html`
    <form id="composer" onSubmit=${submit}>
      ${problem && html`<p class="problem" role="alert">${problem}</p>`}
      <div class="box">
        <${Attached} files=${files} remove=${(file) => setFiles(files.filter((one) => one !== file))} />
        <div class="row">
          <${FileButton} class="icon" aria-label="Attach files" title="Attach files" onFiles=${attach}>
            <${Icon} name="plus" />
          <//>
          <textarea ref=${box} rows="1" dir="auto" aria-label="Message" placeholder="Message Lucy"
            value=${text} onInput=${({ target }) => setText(target.value)} ...${{ onKeyDown, onPaste }} />
          <${Stop} unfinished=${unfinished} onDone=${focus} />
          <button class="primary icon" aria-label="Send" title="Send"><${Icon} name="up" /></button>
        </div>
      </div>
    </form>`;
}
