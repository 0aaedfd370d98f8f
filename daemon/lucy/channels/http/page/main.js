// Starts the page, and passes each of the agent's events to the parts that show it.

import { Refused, call, events, hasToken, redeemTicket, useToken } from "./api.js";
import * as context from "./context.js";
import * as conversation from "./conversation.js";
import { $, complain, guarded } from "./dom.js";
import * as header from "./header.js";
import * as tabs from "./tabs.js";

const PARTS = [header, conversation, context, tabs];
const CHANGES = ["subscribed", "done", "message", "activity"];
const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

let stale = false;
let refreshing = false;
const unconfirmed = []; // messages count as delivered once they are on the page

/** However many events ask for it, one refresh runs at a time. */
const refresh = guarded(async () => {
  stale = true;
  if (refreshing) return;
  refreshing = true;
  try {
    while (stale) {
      stale = false;
      const shown = unconfirmed.length;
      await Promise.all(PARTS.map((part) => part.refresh()));
      if (!document.hidden) {
        for (const id of unconfirmed.splice(0, shown)) await call("acknowledge", { id });
      }
      await pause(200);
    }
  } finally {
    refreshing = false;
  }
});

/** A hidden tab hangs up, so that reminders go to the notify command at once. */
async function listen() {
  for (;;) {
    const leaving = new AbortController();
    const { signal } = leaving;
    const changed = new Promise((resume) => {
      document.addEventListener("visibilitychange", resume, { signal });
    }).then(() => leaving.abort());
    if (document.hidden) {
      await changed;
      continue;
    }
    try {
      for await (const event of events(signal)) {
        if (event.action === "erased") return location.reload();
        for (const part of PARTS) part.hear?.(event);
        if (event.type === "message") unconfirmed.push(event.id);
        if (CHANGES.includes(event.type)) refresh();
      }
    } catch (error) {
      if (error instanceof Refused) throw error;
    }
    if (!signal.aborted) {
      for (const part of PARTS) part.hear?.({ type: "offline" });
      await Promise.race([changed, pause(2000)]);
    }
    leaving.abort();
  }
}

function show(id) {
  for (const main of document.querySelectorAll("main")) main.hidden = main.id !== id;
  $(`#${id} :is(input, textarea)`).focus();
}

async function enter(first = () => {}) {
  try {
    await first();
    if (!hasToken()) throw new Refused("");
    await call("agents.list");
    complain();
    show("app");
    await listen();
  } catch (error) {
    show("gate");
    complain(error.message);
  }
}

$("#gate form").addEventListener("submit", (event) => {
  event.preventDefault();
  enter(() => useToken(event.target.token.value.trim()));
});
document.addEventListener("changed", refresh);
window.addEventListener("hashchange", () => location.reload());
enter(redeemTicket);
