// Showing what the daemon holds, and keeping it current.
//
//   const { data, error, loading, reload } = useCall("task.list", {}, ["tasks"]);
//
// The call is made again when its params change, when the daemon says that one of the topics has
// changed (with none given: on any change, and as turns go), after a reconnection, and after any
// Action. service/changes.py lists the topics. One call runs at a time,
// and an answer to older params is dropped. `data` is undefined until the first answer,
// and then stays while the next one loads, so nothing flickers. `loading` says that it belongs to
// older params. With null for params nothing is called. With `agent` among them, that agent is
// listened to, which takes a connection: never do that for each row of a list.
//
//   const pages = usePages("memory.list", { kinds, limit: 50 }, ["archive"], {
//     field: "items",
//     next: ({ items }) => items.length === 50 && { before: items.at(-1).id },
//   });
//   html`<${List} items=${pages.items} …/><${More} pages=${pages} />`
//
// `next` gives the params that fetch the page after a result, or nothing at the end. `data` is the
// first page's whole result. For several calls that belong together there is `useLoad`.

import { Unreachable, call } from "./api.js";
import { pause, useEvents } from "./events.js";
import { createContext, useContext, useLayoutEffect, useMemo, useState } from "./html.js";

const REST = 100; // milliseconds between two loads, however fast things change

function concerns(event, topics) {
  if (["subscribed", "refresh"].includes(event.type)) return true;
  if (!topics) return ["changed", "step", "done", "activity"].includes(event.type);
  return event.type === "changed" && event.topics.some((topic) => topics.includes(topic));
}

class Loader {
  stopped = false;
  #stale = false;
  #running = false;

  constructor(load, show) {
    Object.assign(this, { load, show });
  }

  reload = async () => {
    this.#stale = true;
    if (this.#running || !this.load) return;
    this.#running = true;
    while (this.#stale && !this.stopped) {
      this.#stale = false;
      const outcome = await this.load().then((data) => ({ data }), (error) => ({ error }));
      if (!this.stopped) this.show(outcome, this);
      await pause(REST);
    }
    this.#running = false;
  };
}

/** useLoad(async () => …, [what it depends on], {topics, agent}). `load` may be null. */
export function useLoad(load, inputs, { topics, agent } = {}) {
  const [state, setState] = useState({});
  // While the daemon is away, the shell says so, and what was loaded stays.
  const show = (outcome, from) => setState(({ data }) =>
    outcome.error instanceof Unreachable && data ? { data, from } : { data, ...outcome, from });
  const loader = useMemo(() => new Loader(load, show), [JSON.stringify(inputs), !load]);
  useLayoutEffect(() => {
    loader.reload();
    return () => (loader.stopped = true);
  }, [loader]);
  useEvents((event) => concerns(event, topics) && loader.reload(), agent);
  const { data, error, from } = load ? state : { from: loader };
  const loading = from !== loader;
  return { data, error: loading ? undefined : error, loading, reload: loader.reload };
}

export function useCall(method, params = {}, topics = undefined) {
  const load = params && (() => call(method, params));
  return useLoad(load, [method, params], { topics, agent: params?.agent });
}

export function usePages(method, params, topics, { field, next }) {
  const asked = JSON.stringify([method, params]);
  const [wanted, setWanted] = useState({});
  const count = wanted.asked === asked ? wanted.count : 1;
  async function load() {
    const pages = [];
    let cursor = {};
    while (cursor && pages.length < count) {
      pages.push(await call(method, { ...params, ...cursor }));
      cursor = next(pages.at(-1), pages.flatMap((page) => page[field]));
    }
    return { first: pages[0], items: pages.flatMap((page) => page[field]), more: Boolean(cursor) };
  }
  const { data, ...rest } = useLoad(params && load, [asked, count], { topics, agent: params?.agent });
  const showMore = () => setWanted({ asked, count: count + 1 });
  return { ...rest, data: data?.first, items: data?.items, hasMore: data?.more, showMore };
}

export const Status = createContext();

/** The result of `status` for the agent in the address, which the shell keeps current. */
export const useStatus = () => useContext(Status);
