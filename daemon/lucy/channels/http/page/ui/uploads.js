// Files from the user.
//
//   const { over, handlers } = useDrop((files) => …);
//   html`<div class=${classes("dropzone", over && "over")} ...${handlers}>…</div>`
//   <${FileButton} onFiles=${(files) => …}>Choose files<//>
//   await call("send", { files: await Promise.all(files.map(encoded)) })

import { html, useRef, useState } from "../html.js";

const hasFiles = (event) => event.dataTransfer?.types.includes("Files");

// A file that misses its target would replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => hasFiles(event) && event.preventDefault());
}

export function useDrop(onFiles) {
  const [over, setOver] = useState(false);
  const handlers = {
    onDragOver: (event) => setOver(hasFiles(event)),
    onDragLeave: (event) => event.currentTarget.contains(event.relatedTarget) || setOver(false),
    onDrop(event) {
      setOver(false);
      if (hasFiles(event)) onFiles([...event.dataTransfer.files]);
    },
  };
  return { over, handlers };
}

export function FileButton({ onFiles, children, ...rest }) {
  const input = useRef();
  function chosen({ target }) {
    if (target.files.length) onFiles([...target.files]);
    target.value = "";
  }
  return html`
    <button type="button" ...${rest} onClick=${() => input.current.click()}>${children}</button>
    <input ref=${input} type="file" multiple hidden onChange=${chosen} />`;
}

/** {name, data}, with the data in base64. */
export const encoded = (file) => new Promise((resolve, reject) => {
  const reader = new FileReader();
  reader.onload = () => resolve({ name: file.name, data: reader.result.split(";base64,")[1] ?? "" });
  reader.onerror = () => reject(new Error(`${file.name} cannot be read.`));
  reader.readAsDataURL(file);
});
