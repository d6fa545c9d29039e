/** Decides which gesture the pointer begins. One set of listeners serves every node and edge. */
import type { HTMLAttributes } from "vue";
import type { Stage } from "../stage";
import { dragOver, drop, searchToAdd } from "./adding";
import { showMenu } from "./commands";
import { changeWay, dragEnd, dragFromHandle } from "./connecting";
import { MAC } from "./keyboard";
import { dragSelection, dragStart } from "./moving";
import { rename } from "./naming";
import { dragWidth, editNote } from "./noting";
import { dragBox } from "./selecting";
import { edgeOf, marked, nodeOf, noteOf, onEmptySpace, onRelease } from "./tracking";

const adds = (event: MouseEvent) => event.shiftKey || (MAC ? event.metaKey : event.ctrlKey);

const inDraft = (event: Event) => (event.target as Element).closest(".gs-writing") !== null;

function toggled(keys: string[], key: string): string[] {
  return keys.includes(key) ? keys.filter((other) => other !== key) : [...keys, key];
}

function press(stage: Stage, event: PointerEvent): void {
  if (inDraft(event)) return;
  const { selection, scene } = stage;
  const note = noteOf(stage, event);
  const [node, edge, group] = [nodeOf(stage, event), edgeOf(stage, event), marked(event, "group")];
  const [port, grip, trigger] = [marked(event, "port"), marked(event, "grip"), marked(event, "trigger")];
  const { nodes, edges, notes } = selection.current();
  stage.camera.fitted = false;
  // Text left selected elsewhere would be what Copy takes.
  getSelection()?.removeAllRanges();
  if (event.button === 1 || (event.target as Element).closest("button, a")) return;
  const drags = event.button === 0 && stage.editable;
  if (node && port && drags) return dragFromHandle(stage, event, node, port);
  if (edge && grip && drags) return dragEnd(stage, event, edge, grip as "source" | "target");
  if (note && drags && marked(event, "widen") !== undefined) return dragWidth(stage, event, note);

  if (node && adds(event)) selection.preview({ nodes: toggled(nodes, node.name), edges, notes });
  else if (node && !nodes.includes(node.name)) selection.preview({ nodes: [node.name] });
  else if (note && adds(event)) selection.preview({ nodes, edges, notes: toggled(notes, note.name) });
  else if (note) {
    if (!notes.includes(note.name)) selection.preview({ notes: [note.name] });
    if (drags) dragSelection(stage, event);
  } else if (edge)
    selection.preview(adds(event) ? { nodes, notes, edges: toggled(edges, edge.id) } : { edges: [edge.id] });
  else if (group !== undefined) {
    selection.preview({ group, nodes: scene.groups.get(group) });
    if (drags) dragSelection(stage, event);
  } else if (trigger !== undefined) {
    selection.preview({ trigger });
    if (drags) dragStart(stage, event);
  } else if (!node && adds(event) && event.button === 0) return dragBox(stage, event);
  else if (!node && event.button === 2) selection.preview({});

  // The page reacts to a selection only after the drag, so that its work does not hold up the frames.
  onRelease(event, (dragged) => {
    const clicked = !dragged && event.button === 0 && !adds(event);
    if (clicked && node) selection.preview({ nodes: [node.name] });
    else if (clicked && note) selection.preview({ notes: [note.name] });
    else if (clicked && onEmptySpace(event)) selection.preview({});
    selection.commit();
  });
}

function doubleClick(stage: Stage, event: MouseEvent): void {
  const [node, edge, note] = [nodeOf(stage, event), edgeOf(stage, event), noteOf(stage, event)];
  if (inDraft(event) || (event.target as Element).closest("button, a, [data-port]")) return;
  const trigger = marked(event, "trigger");
  if (node) void stage.send({ do: "activate", node: node.name });
  else if (trigger !== undefined) void stage.send({ do: "open_trigger", name: trigger });
  else if (!stage.editable) return;
  else if (note) editNote(stage, note);
  else if (edge && marked(event, "label-of")) void changeWay(stage, edge);
  else if (marked(event, "group") !== undefined) void rename(stage);
  else void searchToAdd(stage, stage.camera.toDrawing(event));
}

function lift(stage: Stage, event: PointerEvent): void {
  const node = stage.camera.far.value && !event.buttons ? nodeOf(stage, event) : undefined;
  if (!node || stage.lifted.has(node)) return;
  for (const old of stage.lifted) stage.lifted.delete(old);
  stage.lifted.add(node);
}

/** Drops the second half of a double click on a choice, whose first half has closed the list. */
export function echoListeners({ prompts }: Stage) {
  let isEcho = false;
  const drop = (event: MouseEvent) => {
    if (!isEcho || (event.type === "click" && !event.detail)) return;
    event.preventDefault();
    event.stopPropagation();
  };
  return {
    onPointerdownCapture(event: PointerEvent) {
      isEcho = prompts.isEcho(event);
      drop(event);
    },
    onClickCapture: drop,
    onDblclickCapture: drop,
  };
}

export function pointerListeners(stage: Stage): HTMLAttributes {
  return {
    onPointerdown: (event) => press(stage, event),
    onDblclick: (event) => doubleClick(stage, event),
    onPointerover: (event) => lift(stage, event),
    onPointermove: (event) => void (event.buttons || (stage.pointer = stage.camera.toDrawing(event))),
    onPointerleave: () => (stage.pointer = null),
    onContextmenu(event) {
      if (inDraft(event)) return;
      event.preventDefault();
      void showMenu(stage, stage.camera.toDrawing(event));
    },
    onDragenter: (event) => dragOver(stage, event),
    onDragover: (event) => dragOver(stage, event),
    onDragleave: () => stage.aim(undefined),
    onDrop: (event) => drop(stage, event),
  };
}
