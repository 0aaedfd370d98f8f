// The frame around every view: the navigation, the agent, and how the daemon is.

import { call } from "./api.js";
import { sendWaiting } from "./chat/outgoing.js";
import { useEvents } from "./events.js";
import { classes, html, useErrorBoundary, useLayoutEffect, useRef, useState } from "./html.js";
import { Status, useCall, useLoad } from "./load.js";
import { go, link, useRoute } from "./route.js";
import { ThemeButton } from "./theme.js";
import { Count, Empty, Icon, Page, Problem, Toasts } from "./ui/index.js";
import { GROUPS, VIEWS } from "./views.js";
import { counted, when } from "./words.js";

const SETTLING = 700;
const WHILE_HIDDEN = 20_000;
const MOST_ELSEWHERE = 6;
const DOING = {
  message: "Answering",
  allowed: "Answering",
  denied: "Answering",
  heartbeat: "In a heartbeat",
  schedule: "On a schedule",
  task: "On a task",
};

/** Counts the times that the page may have come to hold forgotten text. */
function useErasures(status) {
  const known = useRef({ count: 0 }).current;
  useLayoutEffect(() => {
    const note = () => (known.wasHidden = true);
    document.addEventListener("visibilitychange", note);
    return () => document.removeEventListener("visibilitychange", note);
  }, []);
  if (status && status !== known.status) {
    const { last_erasure: erasure, started } = known.status ?? status;
    // A daemon knows of no erasure from before it started, and a hidden tab heard of none.
    const mayHaveMissed = known.wasHidden && status.started !== started;
    if (mayHaveMissed || (status.last_erasure && status.last_erasure !== erasure)) known.count++;
    Object.assign(known, { status, wasHidden: document.hidden });
  }
  return known.count;
}

function describe(status, offline, progress) {
  if (offline) return ["bad", "Not connected"];
  if (!status) return ["busy", "Connecting…"];
  if (progress) {
    const { label, done, total } = progress;
    return ["busy", label + (total ? ` ${Math.floor((100 * done) / total)}%` : "…")];
  }
  if (status.model.problem ?? status.agent?.problem) return ["bad", "Held up"];
  if (DOING[status.agent?.activity]) return ["busy", `${DOING[status.agent.activity]}…`];
  if (status.agent?.parked) return ["bad", `${counted(status.agent.parked, "message")} failed`];
  return ["good", "Ready"];
}

/** A count that rises is shown a moment late, since a reply that is being watched is read at once. */
function useSettled(counts) {
  const [settled, setSettled] = useState(counts);
  useLayoutEffect(() => {
    const timer = setTimeout(setSettled, SETTLING, counts);
    return () => clearTimeout(timer);
  }, [counts.join()]);
  return counts.map((count, index) => Math.min(count, settled[index]));
}

/** A hidden tab hears no events, and its title is all that can be seen of it. So it asks. */
function useWhileHidden(ask) {
  const latest = useRef();
  latest.current = ask;
  useLayoutEffect(() => {
    const timer = setInterval(() => document.hidden && latest.current(), WHILE_HIDDEN);
    return () => clearInterval(timer);
  }, []);
}

/** The other agents in which something waits for the owner, as [name, how much]. */
function waitingElsewhere(details = {}, agent) {
  return Object.entries(details)
    .map(([name, one]) => [name, Math.max(one.unread, one.approvals) + one.parked])
    .filter(([name, count]) => count && name !== agent);
}

const Elsewhere = ({ agents }) => agents.length > 0 && html`
  <nav aria-label="Other agents">
    <p class="meta">Waiting for you</p>
    ${agents.slice(0, MOST_ELSEWHERE).map(([name, count]) => html`
      <a key=${name} href=${link({ agent: name })}>
        <${Icon} name="agents" /><span>${name}</span><${Count} of=${count} />
      </a>`)}
  </nav>`;

function AgentPicker({ route, agents }) {
  // On a closed list an arrow key would choose at once, and so open every agent on the way.
  function openList(event) {
    if (!event.key.startsWith("Arrow") || !event.target.showPicker) return;
    event.preventDefault();
    event.target.showPicker();
  }
  const names = [...new Set(["main", ...agents, route.agent])];
  return html`
    <select id="agent" aria-label="Agent" value=${route.agent} onKeyDown=${openList}
      onChange=${({ target }) => go({ agent: target.value, view: route.view })}>
      ${names.map((name) => html`<option key=${name} value=${name}>${name}</option>`)}
    </select>`;
}

function Banner({ status, offline, error }) {
  const problem = error?.message ?? status?.model.problem ?? status?.agent?.problem;
  const away = html`
    Lucy cannot be reached. The page keeps trying; if the daemon has stopped,
    ${" "}run <code>lucy web</code>.`;
  return html`<p id="banner" role="alert">${offline ? away : problem}</p>`;
}

function Contents({ view, route, status }) {
  const [error] = useErrorBoundary((error) => reportError(error));
  if (error) return html`<${Page} title=${view.title}><${Problem} error=${error} /><//>`;
  if (status.agent) return html`<${view.View} route=${route} />`;
  return html`
    <${Page} title=${view.title}>
      <${Empty} icon="agents" title=${`There is no agent named ${route.agent}`}>
        <a href=${link({ agent: "main" })}>Go to the main agent</a>
      <//>
    <//>`;
}

export function Shell({ onRefused, onSignOut }) {
  const route = useRoute();
  const { agent } = route;
  const load = async () => ({ ...(await call("status")), asked: agent });
  const { data, error, reload } = useLoad(load, [agent]);
  const status = data?.asked === agent ? data : undefined;
  const [offline, setOffline] = useState(false);
  const [progress, setProgress] = useState(null);
  const [menuOpen, setMenuOpen] = useState(false);
  const erasures = useErasures(data);
  useEvents((event) => {
    if (event.refused) onRefused();
    if (event.type === "subscribed") sendWaiting();
    if (["offline", "subscribed"].includes(event.type)) {
      setOffline(event.type === "offline");
      setProgress(null);
    }
    if (event.type === "progress") setProgress(event.finished ? null : event);
  });

  const view = VIEWS.find(({ id }) => id === route.view) ?? VIEWS[0];
  const counts = useSettled(VIEWS.map((one) => (status?.agent && one.badge?.(status)) || 0));
  const everyone = useCall("agents.list", { details: true }, ["agents"]);
  useWhileHidden(() => [reload(), everyone.reload()]);
  const elsewhere = waitingElsewhere(everyone.data?.details, agent);
  const waiting = [...counts, ...elsewhere.map(([, count]) => count)].reduce((a, b) => a + b, 0);
  const [mood, state] = describe(status, offline, progress);
  const beat = status?.agent?.next_heartbeat;
  useLayoutEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ""}Lucy${agent === "main" ? "" : ` · ${agent}`}`;
  }, [waiting, agent]);
  useLayoutEffect(() => setMenuOpen(false), [agent]);

  function closeMenu() {
    if (menuOpen) document.getElementById("menu").focus();
    setMenuOpen(false);
  }
  // Backwards, the way leads through every link and button of a long conversation.
  const toNavigation = () =>
    [...document.querySelectorAll("#menu, #drawer [aria-current]")].find((one) => one.offsetParent).focus();
  return html`
    <button class="skip" type="button" onClick=${() => document.querySelector("main").focus()}>
      Skip the navigation
    </button>
    <header id="side" data-open=${menuOpen} onKeyDown=${({ key }) => key === "Escape" && closeMenu()}>
      <div id="brand">
        <button id="menu" type="button" class="icon" aria-expanded=${menuOpen} aria-controls="drawer"
          aria-label=${waiting ? `Menu, ${waiting} waiting` : "Menu"}
          onClick=${() => setMenuOpen(!menuOpen)}>
          <${Icon} name=${menuOpen ? "close" : "menu"} />${waiting > 0 && html`<i class="dot" />`}
        </button>
        <img src="page/icon.svg" alt="" width="28" height="28" />
        <strong>Lucy</strong>
        ${agent !== "main" && html`<span id="whose">${agent}</span>`}
        <p id="state" role="status" data-mood=${mood} title=${state}>${state}</p>
      </div>
      <div id="drawer">
        <${AgentPicker} route=${route} agents=${data?.agents ?? []} />
        <nav aria-label="Views">
          ${VIEWS.map(({ id, title, icon }, index) => html`
            <a key=${id} href=${link({ view: id })} aria-current=${id === view.id ? "page" : null}
              class=${classes(GROUPS.some(([first]) => first.id === id) && "first")} onClick=${closeMenu}>
              <${Icon} name=${icon} /><span>${title}</span><${Count} of=${counts[index]} />
            </a>`)}
        </nav>
        <${Elsewhere} agents=${elsewhere} />
        <div id="about">
          <p class="meta">
            <span title=${data?.model.name}>${data?.model.name}</span>
            <span>${status?.agent && `${counted(status.agent.messages, "message")} remembered`}</span>
            <span>${beat && `Next heartbeat ${when(beat)}`}</span>
          </p>
          <${ThemeButton} />
          <button type="button" class="quiet" onClick=${onSignOut}>Sign out</button>
        </div>
      </div>
    </header>
    <main tabindex="-1" inert=${menuOpen}>
      <${Banner} status=${status} offline=${offline} error=${error} />
      <${Status.Provider} value=${status}>
        ${status && html`
          <${Contents} key=${`${agent} ${view.id} ${erasures}`} ...${{ view, route, status }} />`}
      <//>
    </main>
    <button class="skip" type="button" onClick=${toNavigation}>Back to the navigation</button>
    <${Toasts} />`;
}
