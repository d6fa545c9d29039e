/** Selecting with a box, with the arrow keys and by name. */
import { OUTWARD, type Side, bounds, centre, overlap } from "../geometry";
import { SceneNote } from "../notes";
import type { SceneNode } from "../scene";
import type { Stage } from "../stage";
import { nodeChoices } from "./connecting";
import { track } from "./tracking";

type Piece = SceneNode | SceneNote;

export function dragBox(stage: Stage, event: PointerEvent): void {
  const { selection, marquee } = stage;
  const start = stage.camera.toDrawing(event);
  const before = selection.current();
  track(stage, event, {
    move(point) {
      const box = (marquee.value = bounds([start, point]));
      const caught = (pieces: Iterable<Piece>) =>
        [...pieces].filter((piece) => overlap(box, piece.box.value)).map(({ name }) => name);
      selection.preview({
        nodes: caught(stage.scene.nodes.values()),
        notes: caught(stage.scene.notes.values()),
      });
    },
    drop() {
      marquee.value = null;
      selection.commit();
    },
    cancel() {
      marquee.value = null;
      selection.set(before);
    },
  });
}

function goTo(stage: Stage, piece: Piece | undefined): void {
  if (!piece) return;
  stage.selection.set({ [piece instanceof SceneNote ? "notes" : "nodes"]: [piece.name] });
  stage.reveal([piece]);
}

/** Selects the nearest node or note on that side of the selected one; with none selected, the start. */
export function walk(stage: Stage, side: Side): void {
  const { scene, selection } = stage;
  const here = selection.pieces.at(-1) ?? selection.edge?.source;
  if (!here) return goTo(stage, scene.nodes.get("START"));
  const [from, way] = [centre(here.box.value), OUTWARD[side]];
  let [nearest, best]: [Piece | undefined, number] = [undefined, Infinity];
  for (const piece of [...scene.nodes.values(), ...scene.notes.values()]) {
    const { x, y } = centre(piece.box.value);
    const ahead = (x - from.x) * way.x + (y - from.y) * way.y;
    const aside = Math.abs((x - from.x) * way.y + (y - from.y) * way.x);
    // Along the flow, a note at the side must not come before the next node.
    const effort = ahead + aside * (way.x || piece instanceof SceneNote ? 4 : 0.6);
    if (ahead > 20 && effort < best) [nearest, best] = [piece, effort];
  }
  goTo(stage, nearest);
}

/** Selects the next edge that leaves the selected node, or the source of the selected edge. */
export function nextEdge(stage: Stage): void {
  const { node, edge } = stage.selection;
  const source = node ?? edge?.source;
  const leaving = [...(source?.edges ?? [])].filter((other) => other.source === source);
  const next = leaving[(leaving.indexOf(edge!) + 1) % leaving.length];
  if (next) stage.selection.set({ edges: [next.id] });
}

export async function find(stage: Stage): Promise<void> {
  const notes = [...stage.scene.notes.values()].map((value) => ({
    value,
    title: "Note",
    hint: value.look.value.text.replace(/\s+/g, " "),
    icon: "sticky_note_2",
  }));
  goTo(
    stage,
    await stage.prompts.ask<Piece>({ title: "Find a node", choices: [...nodeChoices(stage), ...notes] }),
  );
}
