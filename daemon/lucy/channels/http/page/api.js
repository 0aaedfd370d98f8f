// The daemon's methods, over /rpc.
//
//   const { blocks } = await call("memory.blocks");      for the agent in the address
//   await call("task.cancel", { agent: "shop", id });    for another
//
// A failure is an Error whose message is fit to show, with the fields of the error's `data`.

import { link, route } from "./route.js";

export class Refused extends Error {}
export class Unreachable extends Error {}

function unreachable() {
  throw new Unreachable("Lucy cannot be reached. If the daemon was stopped, run `lucy web` again.");
}

const post = (path, token, body, options) =>
  fetch(path, { method: "POST", headers: { Authorization: `Bearer ${token}` }, body, ...options })
    .catch(unreachable);

export const STALE = "Lucy has restarted, or its token has changed.";

const keptToken = () => localStorage.getItem("token") ?? sessionStorage.getItem("token");

export const hasToken = () => keptToken() !== null;

/** One that is not `lasting` ends with the tab. With none, the tab also drops what was typed in it. */
function keepToken({ token, lasting }) {
  if (!token) sessionStorage.clear();
  if (!lasting) localStorage.removeItem("token");
  if (token) (lasting ? localStorage : sessionStorage).setItem("token", token);
}

// With no fixed port the token ends with the daemon, so a tab that is let in tells those left open.
const otherTabs = new BroadcastChannel("token");

export const onNewToken = (listener) =>
  otherTabs.addEventListener("message", ({ data }) => listener(() => keepToken(data)));

function keepInEveryTab(kept) {
  keepToken(kept);
  otherTabs.postMessage(kept);
}

export const signOut = () => keepInEveryTab({});

/** Trades a ticket, or the owner's own token, for the page's. Returns any refusal. */
async function trade(secret, lasting) {
  const { token, error } = await (await post("page/ticket", secret)).json();
  if (!token) return error;
  keepInEveryTab({ token, lasting });
}

export async function redeemToken(token, lasting) {
  if (await trade(token, lasting)) throw new Refused("That token was refused.");
}

export async function redeemTicket() {
  const { ticket, ...rest } = route();
  if (!ticket) return;
  history.replaceState(null, "", link(rest));
  const error = await trade(ticket, true);
  if (error && !hasToken()) throw new Refused(error.message);
}

async function request(method, params, options) {
  const asked = { jsonrpc: "2.0", id: 1, method, params: { agent: route().agent, ...params } };
  const token = keptToken();
  const response = await post("rpc", token, JSON.stringify(asked), options);
  const isRenewed = token !== keptToken();
  if (response.status === 401 && isRenewed) return request(method, params, options);
  if (response.status === 401) throw new Refused(STALE);
  if (response.status === 413) throw new Error("That is too large to send.");
  if (!response.ok) throw new Error(`The daemon refused the request (${response.status}).`);
  return response;
}

/** The options are those of `fetch`. */
export async function call(method, params = {}, options = {}) {
  const { result, error } = await (await request(method, params, options)).json().catch(unreachable);
  if (error) throw Object.assign(new Error(error.message), error.data);
  return result;
}

/** Yields {type: "subscribed"}, then the agent's events until the connection ends. */
export async function* subscribe(params, signal) {
  const response = await request("subscribe", params, { signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", read; !(read = await reader.read()).done; ) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    for (const { params: event, error } of lines.map((line) => JSON.parse(line))) {
      if (error) throw new Error(error.message);
      yield event ?? { type: "subscribed" };
    }
  }
}
