// The conversation as it is stored, followed by what is not stored yet.

import { agent, call } from "./api.js";
import { $, button, complain, disclosure, empty, fill, guarded, h, meta } from "./dom.js";
import { clipped, counted, speaker, when } from "./words.js";

const PAGE = 50;
const COMMAND = /^\/(allow|deny|forget)\b/i;
const SENDERS = { owner: "You", queue: "A queue", webhook: "A webhook", agent: "Another agent" };
const [log, scroll, box] = [$("#log"), $("#scroll"), $("#composer textarea")];

const shown = new Map(); // elements, by record
const unstored = new Map(); // messages that await their turn, by turn
let draft = null;
let following = true;
let queued = false; // the banner says that a message is waiting

// What is being typed outlives a reload, and a look at another agent.
box.value = sessionStorage.getItem(`typed ${agent}`) ?? "";
window.addEventListener("pagehide", () => sessionStorage.setItem(`typed ${agent}`, box.value));

function message(side, label, text, ...more) {
  return h(`article.message.${side}`, h("p.meta", label), h("p.text", text), more);
}

function line(item) {
  if (item.kind === "call") {
    const [name, ...rest] = item.text.split(" ");
    return h("p.call", h("code", name), " ", clipped(rest.join(" "), 160));
  }
  const theirs = item.role === "user";
  const label = `${theirs ? (SENDERS[item.source] ?? item.source) : "Lucy"} · ${when(item.time)}`;
  const element = message(theirs ? "theirs" : "hers", label, item.text);
  if (item.cut) {
    element.append(button("Show it all", async ({ target }) => {
      fill(element.querySelector(".text"), (await call("memory.get", { id: item.id })).text);
      target.remove();
    }, { class: "quiet" }));
  }
  if (!theirs && item.recalled) {
    const count = counted(item.recalled, "memory", "memories");
    element.append(disclosure(`Recalled ${count}`, () => recalled(item.id)));
  }
  return element;
}

async function recalled(id) {
  const { hits, lessons } = await call("conversation.recalled", { id });
  const found = [
    ...hits.map((hit) => [meta(speaker(hit), when(hit.time), hit.source), hit.text]),
    ...lessons.map((lesson) => [meta(`Lesson ${lesson.id}`, lesson.kind), lesson.text]),
  ];
  if (!found.length) return h("p.meta", "They have since been forgotten.");
  return found.map(([about, text]) => h("blockquote", about, h("p.text", clipped(text, 600))));
}

/** Lines already there stay as they are, so that focus and selections survive. */
function place(items) {
  for (const item of items.filter(({ id }) => !shown.has(id))) {
    const next = Math.min(...[...shown.keys()].filter((id) => id > item.id));
    shown.set(item.id, log.insertBefore(line(item), shown.get(next) ?? null));
  }
}

export async function refresh() {
  const finished = draft?.classList.contains("finished") && draft;
  const { events } = await call("inbox.list");
  const { items } = await call("conversation", { limit: PAGE });
  const ids = new Set(items.map(({ id }) => id));
  const joinsUp = items.length === PAGE && shown.has(items[0].id);
  for (const [id, element] of shown) {
    if (!ids.has(id) && !(joinsUp && id < items[0].id)) {
      element.remove();
      shown.delete(id);
    }
  }
  if (!joinsUp) $("#earlier").hidden = items.length < PAGE;
  place(items);
  for (const { key, kind, state, text } of events) {
    if (kind === "message" && state === "pending" && !unstored.has(key)) {
      unstored.set(key, message("theirs", "Waiting", text));
    }
  }
  for (const { turn } of items) unstored.delete(turn);
  if (finished === draft) draft = null;
  showTail();
}

function showTail() {
  const tail = [draft, ...unstored.values()].filter(Boolean);
  const welcome = "Say anything. Lucy keeps it, and finds it again when it matters.";
  fill($("#tail"), tail, !tail.length && !shown.size && empty(welcome));
}

export function hear(event) {
  if (queued && event.kind === "message" && event.type === "done") {
    queued = false;
    complain();
  }
  if (event.type === "step") {
    $("#stop").hidden = false;
    if (!["heartbeat", "task"].includes(event.kind)) draft = message("hers.draft", "Lucy", "");
    guarded(refresh)();
  } else if (event.type === "text") {
    draft ??= message("hers.draft", "Lucy", "");
    draft.querySelector(".text").append(event.text);
  } else if (event.type === "retract") {
    draft?.querySelector(".text").replaceChildren();
  } else if (["done", "offline", "subscribed"].includes(event.type)) {
    $("#stop").hidden = true;
    draft?.classList.add("finished");
  } else {
    return;
  }
  if (event.type === "text" && !draft.isConnected) showTail();
}

/** The agent names these in its replies, and none of them must reach it as a message. */
async function command(name, id) {
  if (/forget/i.test(name)) throw new Error("To erase something, run `lucy forget TEXT`.");
  if (!/^\d+$/.test(id)) throw new Error(`Give the call's number, as in ${name} 1.`);
  box.value = "";
  await call(`approvals.${name.slice(1).toLowerCase()}`, { id: Number(id) });
}

async function send() {
  const text = box.value.trim();
  if (!text) return;
  if (COMMAND.test(box.value)) return command(...text.split(/\s+/));
  const id = crypto.getRandomValues(new Uint32Array(3)).join("-");
  box.value = "";
  unstored.set(id, message("theirs", "You", text));
  following = true;
  complain();
  showTail();
  try {
    await call("send", { text, id });
  } catch (error) {
    if (!error.queued && unstored.delete(id)) box.value = [text, box.value].join("\n").trim();
    queued = Boolean(error.queued);
    hear({ type: "done" });
    document.dispatchEvent(new Event("changed"));
    throw error;
  }
}

$("#composer").addEventListener("submit", guarded(send));
box.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    box.form.requestSubmit();
  }
});
$("#stop").addEventListener("click", guarded(() => (box.focus(), call("cancel"))));
$("#earlier").addEventListener("click", guarded(async () => {
  const before = Math.min(...shown.keys());
  const { items } = await call("conversation", { before, limit: PAGE });
  following = false;
  place(items);
  $("#earlier").hidden = items.length < PAGE;
  if ($("#earlier").hidden) scroll.focus();
  shown.get(before).scrollIntoView();
}));

// The view follows new text only while the reader is at the end.
scroll.addEventListener("scroll", () => {
  following = scroll.scrollHeight - scroll.scrollTop - scroll.clientHeight < 60;
});
const growth = new ResizeObserver(() => following && scroll.scrollTo(0, scroll.scrollHeight));
for (const element of [log, $("#tail"), scroll]) growth.observe(element);
