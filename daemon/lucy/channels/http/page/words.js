// Numbers and times, as people read them.

export const number = (value) => value.toLocaleString("en");

export const counted = (count, one, many = `${one}s`) =>
  `${number(count)} ${count === 1 ? one : many}`;

export const clock = (time) =>
  new Date(time).toLocaleTimeString([], { timeStyle: "short" });

export function when(time) {
  const date = new Date(time);
  const today = new Date();
  if (date.toDateString() === today.toDateString()) return clock(date);
  const year = date.getFullYear() === today.getFullYear() ? undefined : "numeric";
  return `${date.toLocaleDateString([], { day: "numeric", month: "short", year })}, ${clock(date)}`;
}

export const clipped = (text, most) => (text.length > most ? `${text.slice(0, most)}…` : text);

export const speaker = (item) =>
  ({ user: "You", assistant: "Lucy" })[item.speaker] ?? item.speaker ?? item.kind;

export function size(bytes) {
  if (bytes < 1000) return counted(bytes, "byte");
  return bytes < 1e6 ? `${Math.round(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** Characters that would hide or reorder text are spelled out, for what the owner must judge. */
export const revealed = (text) =>
  text.replace(/(?![\n\t])[\p{C}\p{Zl}\p{Zp}]/gu, (one) => `\\u{${one.codePointAt(0).toString(16)}}`);

export function day(time) {
  const date = new Date(time);
  const today = new Date();
  const ago = Math.round((today.setHours(0, 0, 0, 0) - date.setHours(0, 0, 0, 0)) / 864e5);
  const year = date.getFullYear() === today.getFullYear() ? undefined : "numeric";
  return ["Today", "Yesterday"][ago] ??
    date.toLocaleDateString([], { weekday: "long", day: "numeric", month: "long", year });
}
