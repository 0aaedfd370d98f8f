// State that outlives a look at another view, but not a reload or an erasure. It suits what may
// hold forgotten text, such as a search, and so belongs in neither the address nor the storage.
//
//   const [query, setQuery] = useKept("query", "");

import { useLayoutEffect, useState } from "../html.js";
import { useStatus } from "../load.js";
import { route } from "../route.js";

const slots = new Map();
let era;

export function useKept(name, initial) {
  const { started, last_erasure: erasure } = useStatus();
  if (era !== `${started} ${erasure}`) slots.clear();
  era = `${started} ${erasure}`;
  const key = `${route().agent} ${name}`;
  if (!slots.has(key)) slots.set(key, { value: initial });
  const slot = slots.get(key);
  const [, redraw] = useState();
  useLayoutEffect(() => {
    slot.redraw = redraw;
    return () => (slot.redraw = null);
  }, [slot]);
  function set(value) {
    slot.value = typeof value === "function" ? value(slot.value) : value;
    slot.redraw?.({});
  }
  return [slot.value, set];
}
