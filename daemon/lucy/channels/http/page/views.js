// The views, as the navigation groups them. Each is a module in views/ that exports:
//
//   id, title, icon   its name in the address, its name on the page, and one from ui/icons.js
//   View              a component, which is given `route`: the address as an object
//   badge             optional: from the result of `status`, how many things wait for the owner
//
// A view is mounted afresh for another agent, and after anything is erased, so that no forgotten
// text stays on the page. What must outlive that belongs in the address, a draft or a toast.

import * as chat from "./views/chat.js";
import * as search from "./views/search.js";
import * as memory from "./views/memory.js";
import * as core from "./views/core.js";
import * as tasks from "./views/tasks.js";
import * as schedules from "./views/schedules.js";
import * as people from "./views/people.js";
import * as skills from "./views/skills.js";
import * as lessons from "./views/lessons.js";
import * as spend from "./views/spend.js";
import * as agents from "./views/agents.js";

export const GROUPS = [
  [chat, search],
  [memory, core, skills, lessons],
  [tasks, schedules, people],
  [spend, agents],
];
export const VIEWS = GROUPS.flat();
