// const { copy, outcome } = useCopy(). For a moment after `copy(text)`, `outcome` says how it went.

import { useState } from "../html.js";

/** A page that is reached over plain HTTP from another machine has no `navigator.clipboard`. */
function copyByCommand(text) {
  function give(event) {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  }
  document.addEventListener("copy", give);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", give);
  return isCopied;
}

export function useCopy() {
  const [outcome, setOutcome] = useState();
  async function copy(text) {
    try {
      await navigator.clipboard.writeText(text);
      setOutcome("Copied");
    } catch {
      setOutcome(copyByCommand(text) ? "Copied" : "Not copied");
    }
    setTimeout(setOutcome, 2000, undefined);
  }
  return { copy, outcome };
}
