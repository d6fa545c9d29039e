/** Adding a note, writing in it, changing its width and tying it to a node. */
import { type Box, type Point, around, centre, onGrid } from "../geometry";
import { NOTE_HEIGHT, NOTE_WIDTH, NoteDraft, type SceneNote } from "../notes";
import type { Stage } from "../stage";
import { nodeChoices } from "./connecting";
import { freeSpot } from "./placing";
import { track } from "./tracking";

const SIZE = { w: NOTE_WIDTH.usual, h: NOTE_HEIGHT };

function write(stage: Stage, box: Box, node: string | null, note?: SceneNote): void {
  stage.camera.reveal(box);
  new NoteDraft(stage, box, node, note);
}

/** At a point; or else beside the selected node, which it is then about; or else in a free spot in view. */
export function addNote(stage: Stage, point?: Point): void {
  const { scene, selection, camera } = stage;
  const node = !point && selection.node?.look.value.shape === "card" ? selection.node : undefined;
  const wanted = around(point ?? centre(node?.box.value ?? camera.view.value), SIZE);
  const { x, y } = point ? wanted : freeSpot(scene, wanted);
  selection.set({});
  write(stage, { x: onGrid(x), y: onGrid(y), ...SIZE }, node?.name ?? null);
}

export function editNote(stage: Stage, note: SceneNote): void {
  if ([...stage.drafts].some((draft) => draft.name.value === note.name)) return;
  write(stage, note.box.value, note.look.value.node, note);
}

function setWidth(stage: Stage, note: SceneNote, width: number): void {
  const w = Math.min(NOTE_WIDTH.most, Math.max(NOTE_WIDTH.least, onGrid(width)));
  stage.scene.placeNote(note, { ...note.box.value, w });
}

async function saveWidth(stage: Stage, note: SceneNote, series?: string): Promise<void> {
  const { x, y, w } = note.box.value;
  if (w !== note.look.value.box.w)
    await stage.send({ do: "resize_note", name: note.name, at: [x, y], width: w, series });
  stage.scene.releaseNote(note);
}

export function dragWidth(stage: Stage, event: PointerEvent, note: SceneNote): void {
  const slack = note.box.value.w - stage.camera.toDrawing(event).x;
  stage.selection.set({ notes: [note.name] });
  note.held++;
  track(stage, event, {
    move: ({ x }) => setWidth(stage, note, x + slack),
    drop: () => void saveWidth(stage, note),
    cancel: () => stage.scene.releaseNote(note),
  });
}

export function widen(stage: Stage, note: SceneNote, by: number): void {
  note.held++;
  setWidth(stage, note, note.box.value.w + by);
  void saveWidth(stage, note, `widen ${note.name}`);
}

export async function attach(stage: Stage, note: SceneNote): Promise<void> {
  const cards = nodeChoices(stage).filter(({ value }) => value.look.value.shape === "card");
  const none = note.look.value.node === null ? [] : [{ value: null, title: "No node", icon: "link_off" }];
  const node = await stage.prompts.ask<{ name: string } | null>({
    title: "Which node is it about?",
    choices: [...none, ...cards],
  });
  if (node !== undefined) await stage.send({ do: "attach_note", name: note.name, node: node && node.name });
}
