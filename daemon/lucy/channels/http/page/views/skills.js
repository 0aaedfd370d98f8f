// The skills that were installed, those that the agent wrote, and those that it learned.

import { call } from "../api.js";
import { html, useState } from "../html.js";
import { Approve, Evidence, IN_USE, Pin, Retire, State, Text, record } from "../learning/lesson.js";
import { SkillDialog } from "../learning/skill.js";
import { useLoad } from "../load.js";
import { link } from "../route.js";
import { Actions, Badge, Dialog, Empty, Icon, List, Loaded, Meta, Page, Tabs } from "../ui/index.js";

export const id = "skills";
export const title = "Skills";
export const icon = "skills";

const ORIGINS = {
  agent: "Installed for this agent",
  template: "From its template",
  home: "Installed",
  shared: "Shared with other programs",
  configured: "From a folder in your settings",
};
const PINNING = "Always name it in the context, and keep Lucy from changing it";

/** A learned skill is a lesson, and a workflow also has a folder once it has been in use. */
async function load() {
  const [{ skills, retired, unreadable }, { lessons }] = await Promise.all([
    call("skills.list"),
    call("lessons.list", { kinds: ["workflow", "code"], limit: 10_000 }),
  ]);
  const learned = lessons.map((lesson) => {
    const folders = lesson.kind === "code" || lesson.state === "proposed" ? []
      : IN_USE.includes(lesson.state) ? skills : retired;
    const skill = folders.find(({ name, origin }) => name === lesson.title && origin === "agent");
    return { id: lesson.id, name: lesson.title, lesson, skill };
  });
  const others = skills.filter((skill) => !learned.some((one) => one.skill === skill));
  const waits = ({ lesson }) => lesson?.state === "proposed";
  const all = [...learned, ...others.map((skill) => ({ id: skill.name, name: skill.name, skill }))];
  return { all: all.sort((a, b) => waits(b) - waits(a) || a.name.localeCompare(b.name)), unreadable };
}

function origin(skill, lesson) {
  if (lesson) return lesson.kind === "code" ? "Learned as code" : "Learned";
  return skill.own ? "Written by Lucy" : ORIGINS[skill.origin];
}

function Skill({ name, skill, lesson, gone }) {
  const [open, setOpen] = useState(false);
  const { pinned } = skill ?? lesson;
  const about = skill?.description ?? lesson.applies;
  const inUse = !lesson || IN_USE.includes(lesson.state);
  const close = () => setOpen(false);
  const pin = skill
    ? html`<${Pin} of="skills" which=${{ name }} pinned=${pinned} title=${PINNING} />`
    : html`<${Pin} of="lessons" which=${{ id: lesson.id }} pinned=${pinned} />`;
  return html`
    <div class="lead">
      <h2>${name}</h2>
      ${pinned && html`<${Badge}>Pinned<//>`}${lesson && !gone && html`<${State} of=${lesson.state} />`}
      <${Meta} parts=${[origin(skill, lesson), lesson && !gone && record(lesson)]} />
    </div>
    ${about && html`<p class="text">${about}</p>`}
    ${lesson?.state === "proposed" && html`<${Text} lesson=${lesson} />`}
    ${skill?.problems.map((problem) => html`<p class="meta">${problem}</p>`)}
    <${Actions}>
      ${lesson && html`<${Approve} lesson=${lesson} />`}
      <button type="button" onClick=${() => setOpen(true)}>View</button>
      ${inUse && pin}
      ${lesson && html`<${Retire} lesson=${lesson} />`}
    <//>
    ${open && (skill ? html`<${SkillDialog} name=${name} onClose=${close} />` : html`
      <${Dialog} title=${name} onClose=${close} wide>
        <${Text} lesson=${lesson} /><${Evidence} id=${lesson.id} />
      <//>`)}`;
}

export function View({ route }) {
  const skills = useLoad(load, [], { topics: ["skills", "lessons"] });
  const isRetired = route.tab === "retired";
  const shown = ({ lesson }) => (lesson?.state === "retired") === isRetired;
  const tabs = [
    { id: "used", title: "In use", href: link({ view: id }) },
    { id: "retired", title: "Retired", href: link({ view: id, tab: "retired" }) },
  ];
  const none = isRetired
    ? html`<${Empty} icon="skills" title="Nothing is retired">
        A learned skill that you retire is kept here whole, until you approve it again.
      <//>`
    : html`<${Empty} icon="skills" title="No skills yet">
        Lucy learns one when the same steps work twice, and <code>lucy skills add</code> installs one.
      <//>`;
  return html`
    <${Page} title=${title} about="Procedures that Lucy looks up when a job calls for them.">
      <${Tabs} label="States" tabs=${tabs} current=${isRetired ? "retired" : "used"} />
      <${Loaded} from=${skills}>${({ all, unreadable }) => html`
        <${List} key=${`${isRetired}`} items=${all.filter(shown)} empty=${none}>
          ${(one, { gone }) => html`<${Skill} ...${one} gone=${gone} />`}
        <//>
        ${!isRetired && unreadable.map(({ folder, problem }) => html`
          <p class="notice warn">
            <${Icon} name="warning" /><span><code>${folder}</code> gives no skill. ${problem}</span>
          </p>`)}`}
      <//>
    <//>`;
}
