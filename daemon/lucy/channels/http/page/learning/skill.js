// One skill, opened: its instructions, its files, and each of its versions.

import { call } from "../api.js";
import { html, useState } from "../html.js";
import { useCall } from "../load.js";
import { Action, Dialog, Loaded, Markdown, Meta } from "../ui/index.js";
import { when } from "../words.js";

const AUTHORS = { owner: "You", agent: "Lucy", lucy: "Lucy" };

function Versions({ versions, shown, show }) {
  return html`
    <p class="label">Versions</p>
    <ul class="versions">
      ${versions.toReversed().map(({ number, author, reason, time }, index) => html`
        <li key=${number} class="row">
          <button type="button" aria-pressed=${shown ? number === shown : !index}
            onClick=${() => show(index ? number : null)}>Version ${number}</button>
          <${Meta} parts=${[!index && "Current", AUTHORS[author], reason, when(time)]} />
        </li>`)}
    </ul>`;
}

export function SkillDialog({ name, onClose }) {
  const [version, setVersion] = useState(null);
  const skill = useCall("skills.show", { name, version }, ["skills"]);
  const restore = () => call("skills.revert", { name, version }).then(() => setVersion(null));
  return html`
    <${Dialog} title=${name} onClose=${onClose} wide>
      <${Loaded} from=${skill}>${({ description, body, files, folder, versions }) => html`
        <p class="text faint">${description}</p>
        <div class="inset"><${Markdown} text=${body} /></div>
        <dl class="pairs">
          ${files.length > 0 && html`<dt>Files</dt><dd><code>${files.join(", ")}</code></dd>`}
          <dt>Folder</dt><dd><code>${folder}</code></dd>
        </dl>
        ${versions.length > 0 && html`<${Versions} versions=${versions} shown=${version} show=${setVersion} />`}
        ${version && html`<${Action} run=${restore} tone="primary">Go back to version ${version}<//>`}`}
      <//>
    <//>`;
}
