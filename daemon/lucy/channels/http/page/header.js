// Which agent this is and what it is doing; the theme; and, on a phone, which half is shown.

import { agent, call } from "./api.js";
import { $, fill, h } from "./dom.js";
import { counted, when } from "./words.js";

const DOING = { message: "Answering", heartbeat: "In a heartbeat", schedule: "On a schedule", task: "On a task" };

let knownErasure, knownStart;
let wasHidden = document.hidden;
document.addEventListener("visibilitychange", () => (wasHidden = true));

function say(text, mood) {
  if ($("#state").textContent !== text) $("#state").textContent = text;
  $("#state").title = text;
  $("#state").dataset.mood = mood;
}

export async function refresh() {
  const { agents, model, started, agent: about, last_erasure: erasure } = await call("status");
  // A tab that was hidden heard of no erasure, and may still hold the text.
  if (erasure && knownErasure !== undefined && erasure !== knownErasure) return location.reload();
  // Nor does a daemon know of erasures from before it started.
  if (wasHidden && knownStart && started !== knownStart) return location.reload();
  [knownErasure, knownStart, wasHidden] = [erasure, started, document.hidden];
  const names = [...new Set(["main", agent, ...agents])];
  if ($("#agent").length !== names.length) {
    fill($("#agent"), names.map((name) => h("option", { selected: name === agent }, name)));
  }
  $("#agent").hidden = $("#view").hidden = false;
  document.dispatchEvent(new CustomEvent("status", { detail: about }));
  const problem = model.problem ?? about?.problem;
  if (problem || !about) return say(problem ?? `There is no agent named ${agent}.`, "bad");
  if (DOING[about.activity]) return say(`${DOING[about.activity]}…`, "busy");
  const beat = about.next_heartbeat && `next heartbeat ${when(about.next_heartbeat)}`;
  const parts = [model.name, `${counted(about.messages, "message")} remembered`, beat];
  say(parts.filter(Boolean).join(" · "), "good");
}

export function hear(event) {
  if (event.type === "step") say(`${DOING[event.kind] ?? "Working"}…`, "busy");
  if (event.type === "offline") say("Not connected. Trying again…", "bad");
  if (event.type === "progress") {
    const share = event.total ? ` ${Math.floor((100 * event.done) / event.total)}%` : "…";
    say(event.finished ? "Ready" : event.label + share, event.finished ? "good" : "busy");
  }
}

// On a closed list an arrow key would choose at once, and so load the page at every step.
$("#agent").addEventListener("keydown", (event) => {
  if (!event.key.startsWith("Arrow") || !event.target.showPicker) return;
  event.preventDefault();
  event.target.showPicker();
});
$("#agent").addEventListener("change", ({ target }) => {
  location.hash = `agent=${encodeURIComponent(target.value)}`;
});

$("#view").addEventListener("click", ({ target }) => {
  const inChat = document.body.dataset.view === "chat";
  document.body.dataset.view = inChat ? "sidebar" : "chat";
  target.textContent = inChat ? "Show chat" : "Show memory";
});

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function applyTheme() {
  const theme = localStorage.getItem("theme") ?? (prefersDark.matches ? "dark" : "light");
  document.documentElement.dataset.theme = theme;
  $("#theme").textContent = theme === "dark" ? "Light" : "Dark";
  $("#theme").ariaLabel = `${$("#theme").textContent} theme`;
}

$("#theme").addEventListener("click", ({ target }) => {
  localStorage.setItem("theme", target.textContent.toLowerCase());
  applyTheme();
});
prefersDark.addEventListener("change", applyTheme);
applyTheme();
