// The daemon's methods, over /rpc.

const link = new URLSearchParams(location.hash.slice(1));

export const agent = link.get("agent") ?? "main";

export class Refused extends Error {}

const post = (path, token, body, signal) =>
  fetch(path, { method: "POST", headers: { Authorization: `Bearer ${token}` }, body, signal });

/** The token lasts as long as the tab, and is never in the address. */
export const useToken = (token) => sessionStorage.setItem("token", token);

export const hasToken = () => sessionStorage.getItem("token") !== null;

export async function redeemTicket() {
  if (!link.has("ticket")) return;
  history.replaceState(null, "", `#agent=${encodeURIComponent(agent)}`);
  const answer = await (await post("page/ticket", link.get("ticket"))).json();
  if (answer.token) useToken(answer.token);
  else if (!hasToken()) throw new Refused(answer.error.message);
}

async function request(method, params, signal) {
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params: { agent, ...params } });
  const response = await post("rpc", sessionStorage.getItem("token"), body, signal).catch(() => {
    throw new Error("Lucy cannot be reached. If the daemon was stopped, run `lucy web` again.");
  });
  if (response.status === 401) throw new Refused("That token was refused.");
  if (!response.ok) throw new Error(`The daemon refused the request (${response.status}).`);
  return response;
}

export async function call(method, params = {}) {
  const { result, error } = await (await request(method, params)).json();
  if (error) throw Object.assign(new Error(error.message), error.data);
  return result;
}

/** Yields {type: "subscribed"}, then the agent's events until the connection ends. */
export async function* events(signal) {
  const response = await request("subscribe", {}, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", read; !(read = await reader.read()).done; ) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    for (const line of lines) yield JSON.parse(line).params ?? { type: "subscribed" };
  }
}
