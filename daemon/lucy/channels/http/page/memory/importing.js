// Importing files, one after another, each with its progress and then its result.

import { call } from "../api.js";
import { refresh, useEvents } from "../events.js";
import { html } from "../html.js";
import { route } from "../route.js";
import { Icon, Meter, encoded } from "../ui/index.js";
import { counted, number } from "../words.js";
import { useKept } from "./kept.js";
import { QUESTIONS } from "./questions.js";
import { capital, fileName } from "./wording.js";

const LARGEST = 30 * 2 ** 20;
let queue = Promise.resolve();
let lastId = 0;

function summary(result, name) {
  const added = ["message", "passage", "block"].filter((noun) => result[`${noun}s`]);
  const parts = [
    added.length ? `Added ${added.map((noun) => counted(result[`${noun}s`], noun)).join(" and ")}` : "Nothing was new",
    fileName(result.source) !== name && `as ${fileName(result.source)}`,
  ].filter(Boolean).join(" ");
  return [
    `${parts}.`,
    result.known && `${number(result.known)} already known.`,
    result.removed && "It replaced the earlier version.",
    result.forgotten && "What you had Lucy forget was left out.",
    ...result.notes.map(capital),
  ].filter(Boolean).join(" ");
}

export function useImports() {
  const [jobs, setJobs] = useKept("imports", []);
  const update = (id, state) => setJobs((all) => all.map((job) => (job.id === id ? { ...job, ...state } : job)));
  useEvents(({ type, label, done, total }) => {
    const job = jobs.find(({ state }) => state === "running");
    if (type === "progress" && total && job && label.startsWith("Importing ")) update(job.id, { done, total });
  });

  async function send({ id, file, agent, answers }) {
    update(id, { state: "running" });
    try {
      if (file.size > LARGEST) throw new Error("It is over 30 MiB. Import it with the command lucy import.");
      const modified = new Date(file.lastModified).toISOString();
      const result = await call("import.file", { agent, ...(await encoded(file)), modified, ...answers });
      const question = result.exists ? "replace" : result.needs;
      update(id, question ? { state: "asking", question } : { state: "good", text: summary(result, file.name) });
    } catch (error) {
      update(id, { state: "bad", text: capital(error.message.replace(`${file.name}: `, "")) });
    }
    refresh();
  }
  function start(job, answer) {
    const answers = { ...job.answers, ...answer };
    update(job.id, { state: "waiting", answers });
    queue = queue.then(() => send({ ...job, answers }));
  }
  function add(files) {
    const added = files.map((file) => ({ id: ++lastId, file, agent: route().agent }));
    setJobs((all) => [...added, ...all.filter(({ state }) => state !== "good")]);
    added.forEach((job) => start(job));
  }
  return { jobs, add, start, dismiss: (job) => setJobs((all) => all.filter(({ id }) => id !== job.id)) };
}

function Job({ job, imports: { start, dismiss } }) {
  const { state, file, text, done, total, question, answers } = job;
  const isBusy = state === "waiting" || state === "running";
  const words = {
    waiting: "Waiting…",
    running: total ? `Importing ${number(done)} of ${number(total)}…` : "Reading…",
  };
  return html`
    <li class=${`job ${state === "asking" ? "warn" : state}`}>
      ${isBusy ? html`<i class="spinner" />` : html`<${Icon} name=${state === "good" ? "check" : "warning"} />`}
      <div>
        <strong>${file.name}</strong>
        ${state === "asking"
          ? html`<${QUESTIONS[question]} file=${file} tried=${answers[question]}
              answer=${(value) => start(job, { [question]: value })} />`
          : html`<p role=${state === "bad" ? "alert" : null}>${words[state] ?? text}</p>`}
        ${state === "running" && total > 0 && html`<${Meter} value=${done} most=${total} label="Imported" />`}
      </div>
      ${!isBusy && html`
        <button type="button" class="icon" aria-label=${`Dismiss ${file.name}`} onClick=${() => dismiss(job)}>
          <${Icon} name="close" />
        </button>`}
    </li>`;
}

export const Imports = ({ imports }) => html`
  <ul class="jobs" aria-label="Imports" aria-live="polite">
    ${imports.jobs.map((job) => html`<${Job} key=${job.id} job=${job} imports=${imports} />`)}
  </ul>`;
