// Starts the page: lets the owner in with a ticket or the token, and shows the shell.

import { Refused, STALE, call, hasToken, onNewToken, redeemTicket, redeemToken, signOut } from "./api.js";
import { html, render, useLayoutEffect, useState } from "./html.js";
import { route } from "./route.js";
import { Shell } from "./shell.js";

function Gate({ problem, enter }) {
  function submit(event) {
    event.preventDefault();
    const { token, lasting } = event.target;
    enter(() => redeemToken(token.value.trim(), lasting.checked));
  }
  return html`
    <main id="gate">
      <form class="card stack" onSubmit=${submit}>
        <img src="page/icon.svg" alt="" width="40" height="40" />
        <h1>This page needs Lucy’s token</h1>
        <p>Run <code>lucy web</code> for a link that lets you in, or paste the token
          ${" "}that <code>lucy web --json</code> prints.</p>
        <div class="row">
          <input name="token" type="password" aria-label="Token" autocomplete="off" required
            ref=${(input) => input?.focus()} />
          <button class="primary">Open</button>
        </div>
        <label class="row"><input name="lasting" type="checkbox" />Stay signed in on this device</label>
        <p class="problem" role="alert">${problem}</p>
      </form>
    </main>`;
}

function App() {
  const [state, setState] = useState(null);
  async function enter(first) {
    try {
      await first();
      if (!hasToken()) throw new Refused("");
      await call("agents.list", { agent: "main" });
      setState({ admitted: true });
    } catch (error) {
      setState({ problem: error.message });
    }
  }
  useLayoutEffect(() => {
    enter(redeemTicket);
    onNewToken(enter);
    addEventListener("hashchange", () => route().ticket && enter(redeemTicket));
  }, []);
  if (!state) return null;
  if (!state.admitted) return html`<${Gate} problem=${state.problem} enter=${enter} />`;
  return html`<${Shell} onRefused=${() => setState({ problem: STALE })} onSignOut=${() => enter(signOut)} />`;
}

document.querySelector("noscript").remove();
render(html`<${App} />`, document.body);
