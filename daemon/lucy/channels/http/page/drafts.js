// What is being typed outlives a reload, and a look at another view or agent.
//
//   const [text, setText] = useDraft("message", "");
//
// A draft is any JSON value, kept for this tab under its name and the agent in the address.
// Setting it to null, or to the fallback, drops it.

import { useState } from "./html.js";
import { route } from "./route.js";

export function useDraft(name, fallback = null) {
  const key = `draft ${route().agent} ${name}`;
  const [latest, setLatest] = useState({});
  function set(value) {
    setLatest({ key, value });
    sessionStorage.removeItem(key);
    try {
      if (value != null && value !== fallback) sessionStorage.setItem(key, JSON.stringify(value));
    } catch {
      // It is too large to store, and lasts only as long as its view.
    }
  }
  const value = latest.key === key ? latest.value : JSON.parse(sessionStorage.getItem(key));
  return [value ?? fallback, set];
}
