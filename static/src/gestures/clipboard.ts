/** Copy and paste, as YAML text, so that it works between graphs and with a text editor. */
import { DOWN, type Point, bounds, centre } from "../geometry";
import type { Stage } from "../stage";
import { cardAt } from "./placing";

/** The page's Quasar, whose copying also works where the browser offers no `navigator.clipboard`. */
declare const Quasar: { copyToClipboard(text: string): Promise<void> };

/** The server drops a message of a megabyte, and the text is escaped twice on its way. */
const MAX_PASTE_BYTES = 900_000;

/** A copy that has not reached the system's clipboard yet. */
let underWay: Promise<string | null> | null = null;

async function selectedText(stage: Stage): Promise<string | null> {
  const { nodes, notes } = stage.selection.current();
  return (await stage.send({ do: "copy", nodes, notes })).text;
}

export async function copy(stage: Stage): Promise<void> {
  underWay = selectedText(stage);
  const text = await underWay;
  try {
    if (text) await Quasar.copyToClipboard(text);
  } catch {
    stage.prompts.refuse("The browser did not allow copying to the clipboard.");
  }
  underWay = null;
}

function pasteAt(stage: Stage, text: string, { x, y }: Point): void {
  if (new Blob([JSON.stringify(JSON.stringify(text))]).size > MAX_PASTE_BYTES) {
    return stage.prompts.refuse(
      "That is too much to paste at once. Paste it in parts, or into the graph's file.",
    );
  }
  void stage.send({ do: "paste", text, at: [x, y], aside: stage.scene.axes === DOWN ? [120, 0] : [0, 60] });
}

export async function paste(stage: Stage, event: ClipboardEvent): Promise<void> {
  event.preventDefault();
  const offered = event.clipboardData?.getData("text/plain");
  const text = (await underWay) ?? offered;
  if (text) pasteAt(stage, text, cardAt(stage.pointer ?? centre(stage.camera.view.value)));
}

export async function duplicate(stage: Stage): Promise<void> {
  const cards = stage.scene.named(stage.selection.nodes).filter((node) => node.look.value.shape === "card");
  const boxes = [...cards, ...stage.scene.namedNotes(stage.selection.notes)].map(({ box }) => box.value);
  const text = await selectedText(stage);
  if (text) pasteAt(stage, text, bounds(boxes));
}
