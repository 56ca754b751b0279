// An attachment can be saved, or shown as text or as pixels. The browser is never given it to interpret.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { oneLine, printable } from "../../../base/text";
import { call } from "../api";
import { compact } from "../format";
import { Action, scrolls } from "../parts";

const SHOWN_BYTES = 256 * 1024;
const PICTURE = /\.(png|jpe?g|gif|webp)$/i;

function Picture({ bitmap, name }: { bitmap: ImageBitmap; name: string }): VNode {
  const draw = (canvas: HTMLCanvasElement | null): void => canvas?.getContext("2d")?.drawImage(bitmap, 0, 0);
  return <canvas ref={draw} width={bitmap.width} height={bitmap.height} role="img" aria-label={name} />;
}

export function Attachment({
  id,
  index,
  name,
  size,
}: {
  id: string;
  index: number;
  name: string;
  size: number;
}): VNode {
  const [shown, setShown] = useState<string | ImageBitmap>();
  const label = oneLine(name, 200);
  const fetchIt = async (): Promise<Blob> => {
    const text = atob(await call("page file", { id, index }));
    const bytes = new Uint8Array(text.length).map((_, i) => text.charCodeAt(i));
    return new Blob([bytes], { type: "application/octet-stream" });
  };
  const open = async (): Promise<undefined> => {
    if (shown !== undefined) return void setShown(undefined);
    const file = await fetchIt();
    const picture = PICTURE.test(name) && (await createImageBitmap(file).catch(() => undefined));
    const rest = size > SHOWN_BYTES ? "\n[Only its start is shown. Save it for the rest.]" : "";
    setShown(picture || printable(await file.slice(0, SHOWN_BYTES).text()) + rest);
  };
  const save = async (): Promise<undefined> => {
    const link = Object.assign(document.createElement("a"), {
      href: URL.createObjectURL(await fetchIt()),
      download: label,
    });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  };
  return (
    <div class="attached">
      <div class="tools">
        <code>{label}</code> <span class="faint">{compact(size)} bytes</span>
        <Action label={`${shown === undefined ? "Open" : "Hide"} ${label}`} run={open}>
          {shown === undefined ? "Open" : "Hide"}
        </Action>
        <Action label={`Save ${label}`} run={save}>
          Save
        </Action>
      </div>
      {typeof shown === "string" ? (
        <pre class="log" {...scrolls(label)}>
          {shown}
        </pre>
      ) : (
        shown && <Picture bitmap={shown} name={label} />
      )}
    </div>
  );
}
