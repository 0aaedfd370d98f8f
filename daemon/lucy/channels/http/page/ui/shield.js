// The second click of a hasty pair must land on nothing, whatever has come under the pointer since.

const LASTS = 900;
let last = { timeStamp: -Infinity };

addEventListener("pointerdown", (event) => (last = event), { capture: true });

/** Covers the spot that was just clicked, for a moment. */
export function shield() {
  if (performance.now() - last.timeStamp > LASTS) return;
  const cover = document.createElement("div");
  cover.className = "shield";
  Object.assign(cover.style, { left: `${last.clientX}px`, top: `${last.clientY}px` });
  cover.addEventListener("mousedown", (event) => event.preventDefault()); // the focus stays
  ([...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body).append(cover);
  setTimeout(() => cover.remove(), LASTS);
}
