import { call } from "../api.js";
import { button, disclosure, empty, h, meta } from "../dom.js";
import { when } from "../words.js";
import { record } from "./lessons.js";

const ORIGINS = { agent: "The agent’s", home: "The home’s", shared: "Shared", configured: "Yours" };

export const title = "Skills";

export async function load() {
  const [found, { lessons }] = await Promise.all([
    call("skills.list"), call("lessons.list", { kinds: ["workflow"] })]);
  return { ...found, lessons };
}

export function render({ skills, unreadable, lessons }, act) {
  const broken = unreadable.map(({ folder, problem }) => h("div.card", meta(folder, problem)));
  const learned = (skill) => lessons.find((lesson) => lesson.title === skill.name);
  if (!skills.length) return [empty("No skills yet. `lucy skills add` installs one."), broken];
  return [skills.map((skill) => card(skill, learned(skill), act)), broken];
}

function card({ name, description, origin, pinned }, lesson, act) {
  const pin = () => act(call(pinned ? "skills.unpin" : "skills.pin", { name }));
  return h("article.card",
    h("div.row", h("h3", name), lesson && h(`span.tag.${lesson.state}`, lesson.state)),
    h("p.text", description),
    h("div.row", meta(lesson ? "Learned" : ORIGINS[origin], lesson && record(lesson)),
      button(pinned ? "Unpin" : "Pin", pin)),
    disclosure("Text and versions", async () => {
      const { body, versions } = await call("skills.show", { name });
      return [h("blockquote", h("p.text", body)), versions.map((version) =>
        meta(`Version ${version.number}`, version.author, version.reason, when(version.time)))];
    }));
}
