// An item, whole, among its neighbours in a conversation or a document.

import { call } from "../api.js";
import { classes, html, useLayoutEffect, useRef, useState } from "../html.js";
import { useLoad } from "../load.js";
import { messageLink } from "../route.js";
import { Dialog, Loaded, Meta } from "../ui/index.js";
import { when } from "../words.js";
import { Marked, fileName, origin, stated } from "./wording.js";

const FIRST = 3;
const STEP = 20;
const MOST = 1000;

function titleOf(item) {
  if (!item) return "Opening…";
  if (item.kind === "document") return fileName(item.source) ?? "In its document";
  return item.kind === "note" || item.kind === "fact" ? origin(item) : "In its conversation";
}

function Neighbour({ item, isFound, marks }) {
  const element = useRef();
  useLayoutEffect(() => {
    if (!isFound) return;
    (element.current.querySelector("mark") ?? element.current).scrollIntoView({ block: "center" });
  }, []);
  const about = item.kind === "document" ? [item.source_id] : [origin(item), when(item.time)];
  return html`
    <li ref=${element} class=${classes(isFound && "found")} aria-current=${isFound || null}>
      <${Meta} parts=${about} />
      <p class="text"><${Marked} text=${stated(item)} marks=${isFound ? marks : []} /></p>
    </li>`;
}

/** A fact is shown by the message that it came from. */
export function Around({ id, kind, marks, onClose }) {
  const [reach, setReach] = useState({ earlier: FIRST, later: FIRST });
  const around = useLoad(async () => {
    const shown = kind === "fact" ? (await call("memory.get", { id })).message_id : id;
    const result = await call("memory.around", { id: shown, ...reach });
    return { ...result, found: result.items.find((item) => item.id === shown) };
  }, [id, reach], { topics: [] });
  const more = (side, label) => around.data[side] && reach[side] + STEP <= MOST && html`
    <button type="button" class="more"
      onClick=${() => setReach({ ...reach, [side]: reach[side] + STEP })}>${label}</button>`;
  return html`
    <${Dialog} title=${titleOf(around.data?.found)} onClose=${onClose} wide>
      <${Loaded} from=${around}>${({ items, found }) => html`
        ${more("earlier", "Show earlier")}
        <ol class="around">
          ${items.map((item) => html`
            <${Neighbour} key=${item.id} item=${item} isFound=${item === found} marks=${marks} />`)}
        </ol>
        ${more("later", "Show later")}
        ${found.kind === "message" && html`<a class="button" href=${messageLink(found.id)}>Go there in the chat</a>`}
        ${found.source && html`<${Meta} parts=${[`From ${found.source}`]} />`}`}
      <//>
    <//>`;
}
