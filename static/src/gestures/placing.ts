/** Where a new node goes, and which nodes make way for it. */
import { type Box, CARD, GRID, type Point, around, centre, grow, overlap, snap } from "../geometry";
import type { Moves } from "../protocol";
import { distanceTo } from "../routing/paths";
import type { Scene, SceneEdge, SceneNode } from "../scene";
import type { Stage } from "../stage";

const ELBOW_ROOM = 24;
const EDGE_REACH = 22;

export const cardAt = (point: Point): Box => snap(around(point, CARD));

/** The place that follows a node, in the way that the graph flows. */
export function behind(scene: Scene, node: SceneNode): Box {
  const { along, length, gap } = scene.axes;
  const box = node.box.value;
  return snap({
    ...around(centre(box), CARD),
    [along]: box[along] + Math.min(box[length], CARD[length]) + gap,
  });
}

/** The nearest place to either side where the box touches no node. */
export function freeSpot(scene: Scene, box: Box, except?: SceneNode): Box {
  const { across, breadth } = scene.axes;
  const taken = scene.boxes().filter((other) => other !== except?.box.value);
  for (let turn = 0; ; turn++) {
    const shift = Math.ceil(turn / 2) * (turn % 2 ? 1 : -1) * (box[breadth] + 40);
    const spot = snap({ ...box, [across]: box[across] + shift });
    if (!taken.some((other) => overlap(grow(spot, ELBOW_ROOM), other))) return spot;
  }
}

/** Moves `first`, and all that lies as far along or farther, until the box fits in before it. */
export function pushOn(scene: Scene, box: Box, first: SceneNode, except?: SceneNode): Moves {
  const { along, length, gap } = scene.axes;
  const from = first.box.value[along];
  const shift = Math.ceil((box[along] + box[length] + gap - from) / GRID) * GRID;
  if (shift <= ELBOW_ROOM) return [];
  return [...scene.nodes.values()]
    .filter((node) => node !== except && node.box.value[along] >= from)
    .map((node) => {
      const { x, y } = node.box.value;
      return [node.name, along === "x" ? [x + shift, y] : [x, y + shift]];
    });
}

/** The place for a box that was dropped on an edge, and the moves that make room for it. */
export function onEdge(scene: Scene, box: Box, edge: SceneEdge, except?: SceneNode): [Box, Moves] {
  const { along, length } = scene.axes;
  const [from, to] = [edge.source.box.value, edge.target.box.value];
  if (to[along] < from[along] + from[length]) return [freeSpot(scene, box, except), []];
  const place = { ...box, [along]: Math.max(box[along], behind(scene, edge.source)[along]) };
  return [place, pushOn(scene, place, edge.target, except)];
}

/** The edge that a node dropped here would be put into. */
export function edgeNear(stage: Stage, point: Point): SceneEdge | undefined {
  let [nearest, best]: [SceneEdge | undefined, number] = [undefined, EDGE_REACH];
  for (const edge of stage.drawnEdges.value) {
    const route = edge.route.value;
    if (!route || edge.look.found || !overlap(grow(route.bounds, EDGE_REACH), around(point))) continue;
    const gap = distanceTo(route.points, point);
    if (gap < best) [nearest, best] = [edge, gap];
  }
  return nearest;
}
