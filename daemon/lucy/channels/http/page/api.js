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

/** The token lasts as long as the tab, and is never in the address. */
export const keepToken = (token) => sessionStorage.setItem("token", token);

export const hasToken = () => sessionStorage.getItem("token") !== null;

export async function redeemTicket() {
  const { ticket, ...rest } = route();
  if (!ticket) return;
  history.replaceState(null, "", link(rest));
  const answer = await (await post("page/ticket", ticket)).json();
  if (answer.token) keepToken(answer.token);
  else if (!hasToken()) throw new Refused(answer.error.message);
}

async function request(method, params, options) {
  const asked = { jsonrpc: "2.0", id: 1, method, params: { agent: route().agent, ...params } };
  const response = await post("rpc", sessionStorage.getItem("token"), JSON.stringify(asked), options);
  if (response.status === 401) throw new Refused("That token was refused.");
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
