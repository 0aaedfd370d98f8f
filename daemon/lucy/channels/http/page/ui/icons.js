// Line icons on a grid of 24: <${Icon} name="tasks" />. They are decoration, so name the button.

import { html } from "../html.js";

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  chat: "M6 4.5h12a3 3 0 0 1 3 3v6.5a3 3 0 0 1-3 3h-6.5l-4.5 3.5v-3.5h-1a3 3 0 0 1-3-3v-6.5a3 3 0 0 1 3-3z",
  memory: "M12 3.5l9 4.5-9 4.5-9-4.5zM3 12l9 4.5 9-4.5M3 16l9 4.5 9-4.5",
  core: "M8 6h8a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2h-8a2 2 0 0 1-2-2v-8a2 2 0 0 1 2-2zM10 3v3M14 3v3M10 18v3M14 18v3M3 10h3M3 14h3M18 10h3M18 14h3",
  search: `${ring(10.5, 10.5, 6.5)}M15.5 15.5l5 5`,
  tasks: "M3.5 7l2 2 3.5-4M3.5 16.5l2 2 3.5-4M13 7.5h7.5M13 17h7.5",
  schedules: `${ring(12, 12, 8.5)}M12 7.5v4.5l3 2`,
  guests: `${ring(9, 8, 3.5)}M2.5 20a6.5 6 0 0 1 13 0M16 4.7a3.5 3.5 0 0 1 0 6.6M18.5 14.8a6 6 0 0 1 3 5.2`,
  agents: `${ring(12, 8, 4)}M4.5 20.5a7.5 6 0 0 1 15 0`,
  pairing: "M9 3h6a2 2 0 0 1 2 2v14a2 2 0 0 1-2 2h-6a2 2 0 0 1-2-2v-14a2 2 0 0 1 2-2zM11 17.5h2",
  skills: "M13.5 3l-8.5 10.5h6.5l-1 7.5 8.5-10.5h-6.5z",
  lessons: "M12 6.5c-2-1.7-5-2-8.5-1.7v13.5c3.5-.3 6.5 0 8.5 1.7 2-1.7 5-2 8.5-1.7v-13.5c-3.5-.3-6.5 0-8.5 1.7v13.5",
  spend: "M5 20v-7M12 20v-16M19 20v-11",
  file: "M7 3h7l5 5v11a2 2 0 0 1-2 2h-10a2 2 0 0 1-2-2v-14a2 2 0 0 1 2-2zM13.5 3v5.5h5.5",
  upload: "M12 15v-11M7.5 8.5l4.5-4.5 4.5 4.5M4 15v3a2 2 0 0 0 2 2h12a2 2 0 0 0 2-2v-3",
  plus: "M12 5v14M5 12h14",
  up: "M12 19v-14M6 11l6-6 6 6",
  down: "M12 5v14M6 13l6 6 6-6",
  expand: "M6 9.5l6 6 6-6",
  collapse: "M6 14.5l6-6 6 6",
  back: "M19 12h-14M11 6l-6 6 6 6",
  stop: "M8 7h8a1 1 0 0 1 1 1v8a1 1 0 0 1-1 1h-8a1 1 0 0 1-1-1v-8a1 1 0 0 1 1-1z",
  check: "M5 12.5l4.5 4.5 9.5-10",
  close: "M6 6l12 12M18 6l-12 12",
  warning: `${ring(12, 12, 8.5)}M12 7.5v5.5M12 16.3v.2`,
  denied: `${ring(12, 12, 8.5)}M6 6l12 12`,
  copy: "M11 9h7a2 2 0 0 1 2 2v7a2 2 0 0 1-2 2h-7a2 2 0 0 1-2-2v-7a2 2 0 0 1 2-2zM5.5 15a2 2 0 0 1-1.5-2v-7a2 2 0 0 1 2-2h7a2 2 0 0 1 2 1.5",
  menu: "M4 7h16M4 12h16M4 17h16",
  dark: "M20 14.5a8.5 8.5 0 1 1-10.5-10.5a7 7 0 0 0 10.5 10.5z",
  light: `${ring(12, 12, 4)}M12 2.5v2M12 19.5v2M2.5 12h2M19.5 12h2M5.3 5.3l1.4 1.4M17.3 17.3l1.4 1.4M5.3 18.7l1.4-1.4M17.3 6.7l1.4-1.4`,
};

export const Icon = ({ name }) =>
  html`<svg class="glyph" viewBox="0 0 24 24" aria-hidden="true"><path d=${PATHS[name]} /></svg>`;
