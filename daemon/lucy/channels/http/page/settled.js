// useSettled(text): the value as it was when it last stood still, for asking while someone types.

import { useEffect, useState } from "./html.js";

export function useSettled(value, milliseconds = 250) {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(setSettled, milliseconds, value);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}
