// Light or dark: as the system is, until the owner chooses.

import { html, useLayoutEffect, useState } from "./html.js";
import { Icon } from "./ui/icons.js";

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function apply() {
  const theme = localStorage.getItem("theme") ?? (prefersDark.matches ? "dark" : "light");
  return (document.documentElement.dataset.theme = theme);
}
apply();
prefersDark.addEventListener("change", apply);

export function ThemeButton() {
  const [theme, setTheme] = useState(apply);
  useLayoutEffect(() => {
    const follow = () => setTheme(apply());
    prefersDark.addEventListener("change", follow);
    return () => prefersDark.removeEventListener("change", follow);
  }, []);
  const other = theme === "dark" ? "light" : "dark";
  function choose() {
    localStorage.setItem("theme", other);
    setTheme(apply());
  }
  const label = other === "dark" ? "Dark theme" : "Light theme";
  return html`
    <button type="button" class="icon" aria-label=${label} title=${label} onClick=${choose}>
      <${Icon} name=${other} />
    </button>`;
}
