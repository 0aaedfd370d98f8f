// The panels of memory. Each has a `title`, a `load` that fetches, and a `render` of the result.

import { $, complain, fill, guarded, h } from "./dom.js";
import * as approvals from "./panels/approvals.js";
import * as core from "./panels/core.js";
import * as lessons from "./panels/lessons.js";
import * as schedules from "./panels/schedules.js";
import * as search from "./panels/search.js";
import * as skills from "./panels/skills.js";
import * as spend from "./panels/spend.js";

const tabs = [core, search, lessons, skills, schedules, approvals, spend].map((panel) => {
  const id = panel.title.toLowerCase();
  const tab = { panel, badge: h("span.badge"), list: h("div.list"), data: null };
  const about = { id: `${id}-tab`, role: "tab", "aria-controls": id, onclick: () => open(tab) };
  tab.button = h("button", about, panel.title, tab.badge);
  tab.body = h("div", { id, role: "tabpanel", tabindex: 0, "aria-labelledby": about.id },
    panel.controls?.(act), tab.list);
  return tab;
});
let current;

/** Makes a change, then shows its effects everywhere. */
async function act(change) {
  await change;
  complain();
  document.dispatchEvent(new Event("changed"));
}

export async function refresh() {
  const tab = current;
  const data = await tab.panel.load();
  if (JSON.stringify(data) === tab.data) return;
  tab.data = JSON.stringify(data);
  const focused = tab.list.contains(document.activeElement) && document.activeElement;
  fill(tab.list, tab.panel.render(data, act));
  if (focused) (document.getElementById(focused.id) ?? tab.body).focus();
}

function select(chosen) {
  current = chosen;
  for (const tab of tabs) {
    tab.button.ariaSelected = tab === chosen;
    tab.button.tabIndex = tab === chosen ? 0 : -1;
    tab.body.hidden = tab !== chosen;
  }
}

const open = guarded((tab) => {
  select(tab);
  tab.button.focus();
  return refresh();
});

$("#tabs").addEventListener("keydown", (event) => {
  const at = tabs.indexOf(current);
  const next = { ArrowLeft: at - 1, ArrowRight: (at + 1) % tabs.length, Home: 0, End: -1 };
  if (event.key in next) {
    event.preventDefault();
    open(tabs.at(next[event.key]));
  }
});
document.addEventListener("status", ({ detail }) => {
  for (const { panel, badge } of tabs) badge.textContent = detail?.[panel.waiting] || "";
});
fill($("#tabs"), tabs.map((tab) => tab.button));
fill($("#panels"), tabs.map((tab) => tab.body));
select(tabs[0]);
