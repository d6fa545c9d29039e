/** Selecting with a box, with the arrow keys and by name. */
import { type Box, OUTWARD, type Side, bounds, centre, overlap } from "../geometry";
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

/** Goes to a piece, or to the trigger of this name. */
function goTo(stage: Stage, goal: Piece | string | undefined): void {
  if (!goal) return;
  if (typeof goal === "string") stage.selection.set({ trigger: goal });
  else stage.selection.set({ [goal instanceof SceneNote ? "notes" : "nodes"]: [goal.name] });
  stage.revealSelection();
}

/** Selects the nearest node, note or trigger on that side of the selected one; with none selected, the start. */
export function walk(stage: Stage, side: Side): void {
  const { scene, selection } = stage;
  const boxOf = (goal: Piece | string): Box =>
    typeof goal === "string" ? scene.triggerBox(goal)! : goal.box.value;
  const here = selection.pieces.at(-1) ?? selection.edge?.source ?? selection.trigger.value;
  if (!here) return goTo(stage, scene.nodes.get("START"));
  const [from, way] = [centre(boxOf(here)), OUTWARD[side]];
  let [nearest, best]: [Piece | string | undefined, number] = [undefined, Infinity];
  for (const piece of [...scene.nodes.values(), ...scene.notes.values(), ...scene.triggers.keys()]) {
    const { x, y } = centre(boxOf(piece));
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
  const triggers = [...stage.scene.triggers].map(([name, { summary, icon, hue }]) => ({
    value: name,
    title: name,
    hint: summary,
    icon,
    hue,
  }));
  const choices = [...nodeChoices(stage), ...triggers, ...notes];
  goTo(stage, await stage.prompts.ask<Piece | string>({ title: "Find a node", choices }));
}
