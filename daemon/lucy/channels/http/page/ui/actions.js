// Changing things. An action runs once, says at once that it is running, and then shows its outcome
// or its error where it stands. Everything on the page is loaded again after it.
//
//   <${Actions}>
//     <${Action} run=${() => call("lessons.approve", { id })} done="Approved" tone="primary">Approve<//>
//     <${Action} run=${() => call("schedule.cancel", { id })} done="Cancelled" final>Cancel<//>
//   <//>
//
// The buttons of one Actions rest together for a second after a click, so that a second click or
// key press does nothing. After a `final` action, or once their row has left its List, only the
// outcome stays. `done` may be a function of the result. `tone` is "primary", "danger" or "quiet".
// An Action by itself is a group of one.
//
//   <${Form} run=${({ when, text }) => call("schedule.add", { when, text })} label="Add" done="Added">
//     <${Field} label="When"><input name="when" required /><//>
//   <//>
//
// A Form hands over its named fields, and empties them on success, unless it has `keep`. An error
// goes at the next edit. Its `buttons` stand beside the one that submits.
// `class="inline"` puts it on one line.

import { refresh } from "../events.js";
import { classes, createContext, html, useContext, useLayoutEffect, useRef, useState } from "../html.js";
import { Icon } from "./icons.js";
import { Row } from "./list.js";
import { shield } from "./shield.js";

const REST = 1000;
const OUTCOME_LASTS = 6000;
const Group = createContext();

/** {act(run, {done, final}), held, busy, outcome, error, final}, for a control of another shape. */
export function useAction() {
  const row = useContext(Row);
  const [state, setState] = useState({});
  const live = useRef({}).current;
  async function act(run, { done, final } = {}) {
    if (live.held) return;
    live.held = true;
    clearTimeout(live.fading);
    const rested = new Promise((resume) => setTimeout(resume, REST));
    shield();
    row?.keep();
    setState({ held: true, busy: true });
    let ending;
    try {
      const result = await run();
      ending = { outcome: typeof done === "function" ? done(result) : done, final };
    } catch (error) {
      ending = { error };
    }
    refresh();
    setState({ ...ending, held: true });
    await rested;
    live.held = false;
    setState((now) => ({ ...now, held: false }));
    live.fading = setTimeout(() => setState((now) => ({ ...now, faded: true })), OUTCOME_LASTS);
  }
  const final = state.final || row?.gone;
  const dropError = () => setState((now) => (now.error ? { ...now, error: undefined } : now));
  return { ...state, final, act, dropError, outcome: state.faded && !final ? undefined : state.outcome };
}

function Strip({ action, class: more, children }) {
  const { busy, outcome, error, final } = action;
  const strip = useRef();
  // When the button that had the focus is gone, the keyboard carries on from here.
  useLayoutEffect(() => {
    if (action.held && document.activeElement === document.body) {
      strip.current.focus({ preventScroll: true });
    }
  });
  return html`
    <div class=${classes("actions", more)} ref=${strip} tabindex="-1">
      <${Group.Provider} value=${action}>${!final && children}<//>
      <span class="outcome" aria-live="polite">
        ${busy && html`<i class="spinner" role="img" aria-label="Working" />`}
        ${outcome && html`<${Icon} name="check" />${outcome}`}
      </span>
      ${error && html`<p class="problem" role="alert">${error.message}</p>`}
    </div>`;
}

export const Actions = (props) => html`<${Strip} action=${useAction()} ...${props} />`;

export function Action(props) {
  const group = useContext(Group);
  if (!group) return html`<${Actions}><${Action} ...${props} /><//>`;
  const { run, done, final, tone, disabled, children, ...rest } = props;
  return html`
    <button type="button" class=${tone} aria-disabled=${Boolean(group.held || disabled)} ...${rest}
      onClick=${() => disabled || group.act(run, { done, final })}>${children}</button>`;
}

/** Whoever was typing can go straight on with the next entry. */
function startAgain(form) {
  form.reset();
  if (form.querySelector("input:focus:not([type=radio], [type=checkbox])")) form.elements[0].focus();
}

export function Form({ run, label, done, final, keep, tone, disabled, buttons, children, ...rest }) {
  const action = useAction();
  function submit(event) {
    event.preventDefault();
    const form = event.currentTarget;
    if (disabled) return;
    action.act(async () => {
      const result = await run(Object.fromEntries(new FormData(form)));
      if (!keep) startAgain(form);
      return result;
    }, { done, final });
  }
  return html`
    <form ...${rest} class=${classes("form", rest.class)} onSubmit=${submit} onInput=${action.dropError}>
      ${children}
      <${Strip} action=${action}>
        <button class=${tone ?? "primary"} aria-disabled=${Boolean(action.held || disabled)}>
          ${label}
        </button>
        ${buttons}
      <//>
    </form>`;
}

export const Field = ({ label, hint, children }) =>
  html`<label class="field"><span>${label}</span>${children}${hint && html`<small>${hint}</small>`}</label>`;

/** The actions inside it are no part of a group that stands around it. */
export const Apart = ({ children }) =>
  html`<${Group.Provider} value=${null}>${children}<//>`;
