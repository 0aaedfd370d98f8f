// Messages on their way to the daemon. Each has an id, so sending it again never doubles it.
//
// They go one at a time, in order. While the daemon is away they wait here, and those without
// files outlive a reload. One that is refused stays, with the reason, for the owner to take back.

import { Refused, Unreachable, call } from "../api.js";
import { refresh } from "../events.js";
import { useLayoutEffect, useState } from "../html.js";
import { encoded } from "../ui/index.js";

const RETRY = 3000;
const watchers = new Set();
// {id, agent, text, files, state: "sending" | "offline" | "refused" | "stored", error}
let messages = JSON.parse(sessionStorage.getItem("outgoing")) ?? [];
let isSending = false;

const isUnsent = ({ state }) => state !== "stored";
const isDue = ({ state }) => state === "sending" || state === "offline";

function set(all) {
  messages = all;
  for (const watcher of watchers) watcher(all);
  sessionStorage.removeItem("outgoing");
  try {
    const kept = all.filter((one) => isUnsent(one) && !one.files.length);
    sessionStorage.setItem("outgoing", JSON.stringify(kept));
  } catch {
    // They are too large to store, and leaving the page asks first.
  }
}

const update = (id, change) => set(messages.map((one) => (one.id === id ? { ...one, ...change } : one)));

export const discard = (id) => set(messages.filter((one) => one.id !== id));

async function deliver({ id, agent, text, files }) {
  const message = { id, agent, text, files: await Promise.all(files.map(encoded)), wait: false };
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  await call("send", { ...message, zone }).catch((error) => {
    if (!error.message.includes("is no time zone")) throw error;
    return call("send", message);
  });
}

export async function sendWaiting() {
  if (isSending) return;
  isSending = true;
  for (let next; (next = messages.find(isDue)); ) {
    try {
      await deliver(next);
      update(next.id, { state: "stored" });
      refresh();
    } catch (error) {
      if (error instanceof Unreachable || error instanceof Refused) {
        set(messages.map((one) => (isDue(one) ? { ...one, state: "offline" } : one)));
        setTimeout(sendWaiting, RETRY);
        break;
      }
      update(next.id, { state: "refused", error: error.message });
    }
  }
  isSending = false;
}

export function send(agent, text, files) {
  const id = `page-${crypto.getRandomValues(new Uint32Array(3)).join("-")}`;
  set([...messages, { id, agent, text, files, state: "sending" }]);
  sendWaiting();
}

export function useOutgoing(agent) {
  const [all, setAll] = useState(() => (messages = messages.filter(isUnsent)));
  useLayoutEffect(() => {
    watchers.add(setAll);
    return () => watchers.delete(setAll);
  }, []);
  return all.filter((one) => one.agent === agent);
}

addEventListener("beforeunload", (event) => messages.some(isDue) && event.preventDefault());
