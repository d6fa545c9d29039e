/** Selecting with a box, with the arrow keys and by name. */
import { OUTWARD, type Side, bounds, centre, overlap } from "../geometry";
import type { SceneNode } from "../scene";
import type { Stage } from "../stage";
import { nodeChoices } from "./connecting";
import { track } from "./tracking";

export function dragBox(stage: Stage, event: PointerEvent): void {
  const { selection, marquee } = stage;
  const start = stage.camera.toDrawing(event);
  const before = selection.current();
  track(stage, event, {
    move(point) {
      const box = (marquee.value = bounds([start, point]));
      const caught = [...stage.scene.nodes.values()].filter((node) => overlap(box, node.box.value));
      selection.preview({ nodes: caught.map((node) => node.name) });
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

function goTo(stage: Stage, node: SceneNode | undefined): void {
  if (!node) return;
  stage.selection.set({ nodes: [node.name] });
  stage.reveal([node]);
}

/** Selects the nearest node on that side of the selected one; with none selected, the start. */
export function walk(stage: Stage, side: Side): void {
  const { scene, selection } = stage;
  const here = scene.named(selection.nodes).at(-1) ?? selection.edge?.source;
  if (!here) return goTo(stage, scene.nodes.get("START"));
  const [from, way] = [centre(here.box.value), OUTWARD[side]];
  let [nearest, best]: [SceneNode | undefined, number] = [undefined, Infinity];
  for (const node of scene.nodes.values()) {
    const { x, y } = centre(node.box.value);
    const ahead = (x - from.x) * way.x + (y - from.y) * way.y;
    const aside = Math.abs((x - from.x) * way.y + (y - from.y) * way.x);
    const effort = ahead + aside * (way.x ? 4 : 0.6);
    if (ahead > 20 && effort < best) [nearest, best] = [node, effort];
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
  goTo(stage, await stage.prompts.ask({ title: "Find a node", choices: nodeChoices(stage) }));
}
