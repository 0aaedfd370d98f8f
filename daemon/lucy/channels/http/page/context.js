// The context as a bar of sections against the budget, and what has lately happened to it.

import { call } from "./api.js";
import { $, fill, h } from "./dom.js";
import { clock, counted, number } from "./words.js";

const MOST_HAPPENINGS = 3;
const LABELS = { core: "core memory", event: "this turn" };
const ACTIVITIES = {
  recalled: (count) => `Recalled ${counted(count, "memory", "memories")}`,
  evicted: (count) => `Moved ${counted(count, "older message")} out of the context`,
  summarised: (count) => `Folded ${counted(count, "older message")} into the summary`,
  learned: (count) => `Noted ${counted(count, "fact")}`,
  studied: (count) => `Drew ${counted(count, "lesson")}`,
};

const segments = new Map();
let inTurn = false;

function draw({ sections, budget }) {
  const total = sections.reduce((sum, { tokens }) => sum + tokens, 0);
  for (const { name, tokens } of sections) {
    if (!segments.has(name)) segments.set(name, $("#bar").appendChild(h(`span.${name}`)));
    segments.get(name).style.width = `${(100 * tokens) / budget}%`;
    segments.get(name).hidden = !tokens;
  }
  const share = Math.round((100 * total) / budget);
  $("#bar").ariaLabel = `${share}% of the budget is in use`;
  fill($("#total"), h("strong", number(total)), ` of ${number(budget)} tokens · ${share}%`);
  fill($("#legend"), sections.map(({ name, tokens }) =>
    h("li", h(`i.${name}`), LABELS[name] ?? name, h("b", number(tokens)))));
}

function note(kind, text) {
  const list = $("#happenings");
  list.prepend(h(`li.${kind}`, h("time", clock(Date.now())), text));
  list.children[MOST_HAPPENINGS]?.remove();
}

export async function refresh() {
  const next = await call("context");
  if (!inTurn) draw(next);
}

export function hear(event) {
  if (event.type === "step") {
    inTurn = true;
    draw(event);
  } else if (["done", "subscribed"].includes(event.type)) {
    inTurn = false;
    if (event.kind === "heartbeat") {
      note("heartbeat", event.acted ? "Heartbeat: it woke, and acted" : "Heartbeat: nothing to do");
    }
  } else if (event.type === "activity" && event.action in ACTIVITIES) {
    note(event.action, ACTIVITIES[event.action](event.count));
  }
}
