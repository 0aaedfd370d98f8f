// An agent's conversation, kept current. It fills the height that its parent gives it.
//
//   <${Conversation} agent="telegram-123" guest />   a guest's, for the owner to read
//   <${Conversation} agent="main" at=${id} />        opened at a message
//
// All that it shows is one answer of `conversation`, which covers a stretch of at most MOST lines.
// The stretch slides as the reader asks for more, so a long history costs nothing.

import { call } from "../api.js";
import { classes, html, useEffect, useLayoutEffect, useRef, useState } from "../html.js";
import { useLoad } from "../load.js";
import { go } from "../route.js";
import { Empty, Icon, Problem } from "../ui/index.js";
import { clock, counted, day } from "../words.js";
import { Call } from "./calls.js";
import { Failure, Message, Outgoing, Waiting, Working } from "./messages.js";
import { discard } from "./outgoing.js";
import { useScrolling } from "./scrolling.js";

const PAGE = 50;
const MOST = 200;

/** A stretch begins as a page at the end or `around` a message, and then keeps its first line. */
function useStretch(agent, at) {
  const [stretch, setStretch] = useState({ around: at, serial: 0 });
  async function load() {
    const { around, after } = stretch;
    const data = await call("conversation", { agent, around, after, limit: after == null ? PAGE : MOST });
    stretch.after ??= (data.items[0]?.id ?? 1) - 1;
    return { ...data, stretch };
  }
  const topics = ["conversation", "approvals"];
  const loaded = useLoad(load, [agent, stretch.serial], { agent, topics });
  return { ...loaded, move: (to) => setStretch(({ serial }) => ({ ...to, serial: serial + 1 })) };
}

/** A message counts as delivered once the end of the conversation is in front of the owner. */
function useAcknowledging(agent, unread, isSeen) {
  const done = useRef(new Set()).current;
  useEffect(() => void acknowledge(), [unread, isSeen]);
  async function acknowledge() {
    for (const { id } of isSeen && !document.hidden ? unread : []) {
      if (done.has(id)) continue;
      done.add(id);
      await call("acknowledge", { agent, id }).catch(() => done.delete(id));
    }
  }
}

/** A few words before a call, such as "Let me look." They need no time or button of their own. */
const leadsIn = ({ role, text, turn }, next) =>
  role === "assistant" && text.length < 200 && next?.kind === "call" && next.turn === turn;

function lines({ items, unfinished }, { agent, guest, at, firstNew }) {
  const shown = items.filter((item) => !item.asks_about);
  return shown.flatMap((item, index) => {
    const failed = unfinished.find((turn) => turn.state === "failed" && turn.item === item.id);
    const isNewDay = !index || day(item.time) !== day(shown[index - 1].time);
    const Line = item.kind === "call" ? Call : Message;
    return [
      isNewDay && html`<p key=${`day ${item.id}`} class="divider">${day(item.time)}</p>`,
      item.id === firstNew && html`<p key="new" class="divider new">New</p>`,
      html`<${Line} key=${item.id} ...${{ agent, item, guest }} marked=${item.id === at}
        leadsIn=${leadsIn(item, shown[index + 1])} />`,
      failed && html`<${Failure} key=${`failed ${item.id}`} agent=${agent} turn=${failed} />`,
    ].filter(Boolean);
  });
}

/** What follows the stored lines. A running turn stands before the messages that wait behind it. */
function tail({ items, unfinished, stall }, { agent, guest }) {
  const running = unfinished.find(({ state }) => state === "running");
  const unplaced = unfinished.filter(({ state, item }) =>
    state === "failed" && !items.some(({ id }) => id === item));
  const waiting = (turn) => turn.text !== null &&
    html`<${Waiting} key=${turn.id} ...${{ agent, turn, guest }} />`;
  return [
    ...unplaced.flatMap((turn) =>
      [waiting(turn), html`<${Failure} key=${`failed ${turn.id}`} agent=${agent} turn=${turn} />`]),
    running && waiting(running),
    running && html`<${Working} key="working" agent=${agent} turn=${running} />`,
    ...unfinished.filter(({ state }) => state === "waiting").map(waiting),
    stall && unfinished.some(({ state }) => state === "waiting") && html`
      <p key="stall" class="stall notice warn">
        <${Icon} name="schedules" />
        <span>Not answered yet. ${stall.reason} Lucy tries again at ${clock(stall.until)}.</span>
      </p>`,
  ].filter(Boolean);
}

/** A button that leads to a line which needs the owner, for as long as that line is out of sight. */
function Pointer({ view, selector, tone, otherwise, children }) {
  const [line, setLine] = useState(null);
  const [isInSight, setInSight] = useState(true);
  useEffect(() => setLine(view.frame.current.querySelector(selector) ?? false));
  useEffect(() => {
    if (!line) return setInSight(line === null);
    const watching = new IntersectionObserver((entries) => setInSight(entries.at(-1).isIntersecting));
    watching.observe(line);
    return () => watching.disconnect();
  }, [line]);
  const show = () => (line ? view.reveal(line) : otherwise());
  return !isInSight && html`<button type="button" class=${tone} onClick=${show}>${children}</button>`;
}

export function Conversation({ agent, at, guest, outgoing = [], onUnfinished, onLatest }) {
  const { data, error, loading, reload, move } = useStretch(agent, at);
  const { items = [], unfinished = [], unread = [], asking = [], earlier, later, imported } = data ?? {};
  const hasEnd = Boolean(data) && !later && !imported;
  const view = useScrolling(!at, hasEnd);
  const noted = useRef({}).current;
  const isAtEnd = view.following && hasEnd && !loading;
  useAcknowledging(agent, unread, isAtEnd && !guest);

  function toLatest() {
    if (!hasEnd && (data || error)) move({});
    view.follow(true);
    onLatest?.();
  }
  function slide(after) {
    noted.putBack = view.hold();
    view.follow(false);
    move({ around: data.stretch.around, after });
  }
  async function showEarlier() {
    const asked = { agent, around: data.stretch.around, before: items[0].id, limit: PAGE };
    const page = await call("conversation", asked).catch(reload);
    if (!page?.earlier) view.frame.current.focus({ preventScroll: true }); // the button goes
    if (page?.items.length) slide(page.items[0].id - 1);
  }

  useLayoutEffect(() => {
    if (!data) return;
    noted.putBack?.();
    noted.putBack = null;
    if (at && !noted.hasOpened) {
      const nearest = view.line((items.find(({ id }) => id >= at) ?? items.at(-1))?.id);
      if (nearest) view.reveal(nearest);
    }
    noted.hasOpened = true;
  }, [data?.stretch]);
  useLayoutEffect(() => {
    onUnfinished?.(unfinished);
    if (view.following && !loading && !imported && (later || items.length > MOST - PAGE)) move({});
  }, [data]);
  const newestSent = outgoing.findLast(({ state }) => state === "sending")?.id;
  useLayoutEffect(() => void (newestSent && toLatest()), [newestSent]);

  const stored = new Set([...items, ...unfinished].map(({ turn }) => turn));
  useLayoutEffect(() => outgoing.forEach(({ id }) => stored.has(id) && discard(id)));
  if (data && !noted.hasOpened && !guest) noted.firstNew = unread[0]?.item;
  if (isAtEnd || !noted.hasOpened) noted.seen = items.at(-1)?.id ?? 0;
  const unseen = hasEnd ? items.filter(({ id, role }) => id > noted.seen && role === "assistant") : [];
  const news = Math.max(guest ? 0 : unread.length, unseen.length);
  const failed = unfinished.filter(({ state }) => state === "failed");
  const shared = { agent, guest, at, firstNew: noted.firstNew };
  const isEmpty = hasEnd && !items.length && !unfinished.length && !outgoing.length;

  return html`
    <div class=${classes("conversation", guest && "guest")}>
      ${imported && html`
        <p class="origin meta">An imported conversation${imported.source && `, from ${imported.source}`}</p>`}
      <div class=${classes("scroll", view.following && "following")} ref=${view.frame}
        onScroll=${view.onScroll} tabindex="0" role="group" aria-label="Messages">
        <div class="thread">
          <${Problem} error=${error} retry=${reload} />
          ${isEmpty && (guest ? html`<${Empty} icon="chat" title="Nothing has been said yet" />` : html`
            <${Empty} icon="chat" title="Say anything">
              Lucy keeps it, and finds it again when it matters.
            <//>`)}
          ${earlier && html`
            <button type="button" class="more quiet" onClick=${showEarlier}>Show earlier messages</button>`}
          ${data && html`
            <div class="lines" role="log" aria-label="Conversation">${lines(data, shared)}</div>`}
          ${later && html`
            <button type="button" class="more quiet"
              onClick=${() => slide((items.at(PAGE - MOST) ?? items[0]).id - 1)}>Show later messages</button>`}
          <div class="lines">
            ${hasEnd && tail(data, shared)}
            ${outgoing.filter(({ id }) => !stored.has(id)).map((message) =>
              html`<${Outgoing} key=${message.id} message=${message} />`)}
          </div>
        </div>
      </div>
      <div class="signs">
        ${asking.length > 0 && html`
          <${Pointer} view=${view} selector=${`[data-item="${asking[0]}"]`} tone="asking"
            otherwise=${() => go({ agent, view: "chat", message: asking[0] })}>
            ${counted(asking.length, "call waits", "calls wait")} for you
          <//>`}
        ${failed.length > 0 && html`
          <${Pointer} view=${view} selector=${`[data-failed="${failed.at(-1).id}"]`} tone="danger"
            otherwise=${toLatest}>${counted(failed.length, "message")} failed<//>`}
        ${(data || error) && (!view.following || imported) && html`
          <button type="button" class=${classes(news > 0 && "primary")} onClick=${toLatest}>
            <${Icon} name="down" />${news ? counted(news, "new message") : "Latest"}
          </button>`}
      </div>
    </div>`;
}
