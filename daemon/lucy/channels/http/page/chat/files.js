// Photos and files: those in the conversation, and those about to be sent.

import { call } from "../api.js";
import { html, useEffect, useRef, useState } from "../html.js";
import { Dialog, Icon, toast } from "../ui/index.js";
import { size } from "../words.js";

// A blob has the page's origin, so none gets a type that could run a script, as SVG and HTML can.
const PICTURES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

async function fetched(agent, id, scaled) {
  const { data, media_type: type } = await call("file.get", { agent, id, scaled });
  const bytes = Uint8Array.fromBase64?.(data) ?? Uint8Array.from(atob(data), (one) => one.charCodeAt(0));
  return new Blob([bytes], { type: PICTURES.includes(type) ? type : "application/octet-stream" });
}

async function save(agent, { id, name }) {
  try {
    const href = URL.createObjectURL(await fetched(agent, id, false));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    toast(error.message, "bad");
  }
}

function useAddress(blob) {
  const [address, setAddress] = useState();
  useEffect(() => {
    if (!blob) return;
    const made = URL.createObjectURL(blob);
    setAddress(made);
    return () => URL.revokeObjectURL(made);
  }, [blob]);
  return address;
}

const Chip = ({ file }) => html`
  <${Icon} name="file" /><span>${file.name}</span>
  <small>${file.size ? size(file.size) : "not kept"}</small>`;

const Download = ({ agent, file }) => html`
  <button type="button" class="file" disabled=${!file.size} title="Download"
    onClick=${() => save(agent, file)}><${Chip} file=${file} /></button>`;

/** It is fetched when it comes into view, and its box has its size from the start. */
function Photo({ agent, file }) {
  const [blob, setBlob] = useState();
  const [failed, setFailed] = useState(false);
  const [open, setOpen] = useState(false);
  const address = useAddress(blob);
  const frame = useRef();
  useEffect(() => {
    const watching = new IntersectionObserver((entries) => {
      if (!entries.some((entry) => entry.isIntersecting)) return;
      watching.disconnect();
      fetched(agent, file.id, true).then(setBlob, () => setFailed(true));
    });
    watching.observe(frame.current);
    return () => watching.disconnect();
  }, []);
  if (failed) return html`<${Download} agent=${agent} file=${file} />`;
  const image = address && html`<img src=${address} alt=${file.name} onError=${() => setFailed(true)} />`;
  return html`
    <button ref=${frame} type="button" class="photo" aria-label=${file.name}
      style=${{ aspectRatio: !image && file.width ? `${file.width} / ${file.height}` : null }}
      onClick=${() => setOpen(true)}>${image}</button>
    ${open && html`
      <${Dialog} wide title=${file.name} onClose=${() => setOpen(false)}>
        <img class="enlarged" src=${address} alt=${file.name} />
        <button type="button" onClick=${() => save(agent, file)}>Download</button>
      <//>`}`;
}

const isPhoto = (file) => file.size > 0 && (file.width > 0 || PICTURES.includes(file.media_type));

export const Files = ({ agent, files }) => files?.length > 0 && html`
  <div class="files">
    ${files.map((file) => html`<${isPhoto(file) ? Photo : Download} key=${file.id} ...${{ agent, file }} />`)}
  </div>`;

function Thumbnail({ file }) {
  const address = useAddress(file);
  return html`${address && html`<img src=${address} alt="" />`}<span>${file.name}</span>`;
}

export const Attached = ({ files, remove }) => files.length > 0 && html`
  <div class="files">
    ${files.map((file) => html`
      <div class="file">
        <${PICTURES.includes(file.type) ? Thumbnail : Chip} file=${file} />
        ${remove && html`
          <button type="button" class="icon" aria-label=${`Remove ${file.name}`}
            onClick=${() => remove(file)}><${Icon} name="close" /></button>`}
      </div>`)}
  </div>`;
