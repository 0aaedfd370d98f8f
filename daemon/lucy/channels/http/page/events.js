// The daemon's events, over one connection for each agent that the page listens to.
//
//   useEvents((event) => …)            the agent in the address
//   useEvents((event) => …, "guest")   another
//
// The page adds three types: "subscribed" on every (re)connection, "offline" when one is lost, and
// "refresh" after the user has changed something. A browser opens six connections to an address at
// most, so listen to few agents at a time, and never wait in a call for a turn to end.

import { Refused, subscribe } from "./api.js";
import { useLayoutEffect, useRef } from "./html.js";
import { route } from "./route.js";

const RETRY = 1500;
const feeds = new Map();

export const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

class Feed {
  listeners = new Set();
  drafts = new Map(); // the latest replies as they stream, by turn and step
  #closed = false;
  #connection;

  /** Only the agent in the address is sent messages: those of others wait to be seen. */
  constructor(agent, unprompted) {
    this.#run({ agent, unprompted, changes: true, drafts: true });
  }

  tell(event) {
    if (event.type === "draft") this.#extend(event);
    for (const listener of [...this.listeners]) listener(event);
  }

  close() {
    this.#closed = true;
    this.#connection.abort();
  }

  #extend({ turn, step, text, fresh }) {
    const key = `${turn} ${step}`;
    this.drafts.set(key, (fresh ? "" : (this.drafts.get(key) ?? "")) + text);
    if (this.drafts.size > 3) this.drafts.delete(this.drafts.keys().next().value);
  }

  /** A hidden tab hangs up, so that reminders go to the notify command at once. */
  async #run(params) {
    while (!this.#closed) {
      const connection = (this.#connection = new AbortController());
      const { signal } = connection;
      const ended = new Promise((resume) => signal.addEventListener("abort", resume));
      document.addEventListener("visibilitychange", () => connection.abort(), { signal });
      if (document.hidden) await ended;
      else await this.#listen(params, signal);
      await Promise.race([ended, pause(RETRY)]);
      connection.abort();
    }
  }

  async #listen(params, signal) {
    let refused = false;
    try {
      let isFirst = true;
      for await (const event of subscribe(params, signal)) {
        if (isFirst) this.drafts.clear(); // the daemon sends what it still has, and a restart loses it
        isFirst = false;
        this.tell(event);
      }
    } catch (error) {
      refused = error instanceof Refused;
    }
    if (!signal.aborted) this.tell({ type: "offline", refused });
  }
}

const keyOf = (agent) => `${agent} ${agent === route().agent}`;

/** What has streamed so far in that step of that turn. */
export const draftOf = (agent, turn, step) =>
  feeds.get(keyOf(agent))?.drafts.get(`${turn} ${step}`) ?? "";

/** Returns the function that stops listening. */
export function listen(agent, listener) {
  const key = keyOf(agent);
  if (!feeds.has(key)) feeds.set(key, new Feed(agent, agent === route().agent));
  const feed = feeds.get(key);
  feed.listeners.add(listener);
  return () => {
    feed.listeners.delete(listener);
    if (feed.listeners.size) return;
    feeds.delete(key);
    feed.close();
  };
}

export function useEvents(listener, agent = route().agent) {
  const latest = useRef();
  latest.current = listener;
  useLayoutEffect(() => listen(agent, (event) => latest.current(event)), [agent]);
}

/** Has everything on the page loaded again. */
export function refresh() {
  for (const feed of [...feeds.values()]) feed.tell({ type: "refresh" });
}
