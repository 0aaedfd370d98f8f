// The address: #agent=main&view=memory, and whatever else a view keeps there.
//
//   href=${link({ view: "memory", tab: "notes" })}   a view of the same agent, unless one is given
//   href=${messageLink(id)}                          a message, in its conversation
//   go({ view: "tasks" })                            the same from a script
//
// A browser keeps addresses in its history, beyond the reach of forgetting. So they hold names and
// ids, and never what anyone said or searched for.

import { useEffect, useState } from "./html.js";

export const route = () => ({
  agent: "main",
  view: "chat",
  ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))),
});

export function link(to) {
  const given = Object.entries({ agent: route().agent, ...to }).filter(([, value]) => value != null);
  return `#${new URLSearchParams(given)}`;
}

export const messageLink = (id, agent = route().agent) => link({ agent, view: "chat", message: id });

export function go(to, { replace = false } = {}) {
  if (replace) location.replace(link(to));
  else location.assign(link(to));
}

export function useRoute() {
  const [, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = () => setHash(location.hash);
    follow();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route();
}
