import { call } from "../api.js";
import { button, disclosure, empty, h, meta } from "../dom.js";
import { clipped, counted, when } from "../words.js";

export const title = "Lessons";
export const waiting = "proposed";

export const load = () => call("lessons.list");

export function render({ lessons, total }, act) {
  if (!total) return empty("No lessons yet. They come from tasks in which Lucy used a tool.");
  const more = total > lessons.length && empty(`\`lucy lessons\` lists all ${total}.`);
  return [lessons.map((lesson) => card(lesson, act)), more];
}

export const record = ({ uses, wins, losses }) =>
  (uses ? `Used ${counted(uses, "time")}: ${wins} won, ${losses} lost` : "Not used yet");

function card(lesson, act) {
  const { id, state, pinned } = lesson;
  const action = (label) =>
    button(label, () => act(call(`lessons.${label.toLowerCase()}`, { id })));
  return h("article.card",
    h("div.row", h("h3", lesson.title || lesson.kind), h(`span.tag.${state}`, state)),
    h("p.text", lesson.text),
    h("div.row", meta(lesson.kind, record(lesson), state !== "trusted" && lesson.reason),
      h("div.row", ["proposed", "retired"].includes(state) && action("Approve"),
        state !== "retired" && [action(pinned ? "Unpin" : "Pin"), action("Retire")])),
    disclosure("Evidence and trials", () => episodes(id)));
}

async function episodes(id) {
  const { evidence, trials } = await call("lessons.show", { id });
  const list = (label, found) => found.episodes.map((episode) => h("blockquote",
    meta(label, when(episode.time), episode.verdict ?? "not judged"),
    h("p.text", clipped(episode.task, 300))));
  return [list("Learned from", evidence), list("Used in", trials)];
}
