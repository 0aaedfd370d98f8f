import { call } from "../api.js";
import { button, empty, h, meta } from "../dom.js";

export const title = "Schedules";

export function controls(act) {
  const field = (name, label, placeholder) =>
    h("input", { name, "aria-label": label, placeholder, required: true });
  const add = async (form) => {
    const { timeZone: zone } = Intl.DateTimeFormat().resolvedOptions();
    await call("schedule.add", { ...Object.fromEntries(new FormData(form)), zone });
    form.reset();
  };
  return h("form.row", { onsubmit: ({ target }) => act(add(target)) },
    field("when", "When", "every day at 8:30"), field("text", "What", "Ask what matters today"),
    h("button.primary", "Add"));
}

export const load = () => call("schedule.list");

export function render({ schedules }, act) {
  if (!schedules.length) return empty("Nothing is scheduled.");
  return schedules.map(({ id, text, when, author }) => h("article.card.row",
    h("div", h("p.text", text),
      meta(`Due ${when}`, author === "owner" ? "set by you" : "set by Lucy")),
    button("Cancel", () => act(call("schedule.cancel", { id })))));
}
