/**
 * Routes edges. One that goes forward is a curve, unless a node is in its way; that one, and a loop-back,
 * takes lanes around the nodes. Only edges that are in view and out of date are routed.
 */
import {
  type Axes,
  type Box,
  OUTWARD,
  type Point,
  type Side,
  bounds,
  encloses,
  grow,
  onSide,
  overlap,
} from "../geometry";
import type { End, Route, Scene, SceneEdge, SceneNode } from "../scene";
import { OUT_OF_LINE, placeAnchors } from "./anchors";
import { type Surroundings, type Terminal, findLanes } from "./lanes";
import { curve, placeLabel, rounded } from "./paths";

const NEIGHBOURHOOD = 260;
const CLEARANCE = 16;
const GRAZE = 8;

export const span = (edge: SceneEdge): Box => bounds([edge.source.box.value, edge.target.box.value]);

/** The sides that a curve would join, or `null` for an edge that goes back. */
function facingSides(edge: SceneEdge, axes: Axes): [Side, Side] | null {
  const [from, to] = [edge.source.box.value, edge.target.box.value];
  const { along, across, length, breadth, flanks } = axes;
  if (edge.source === edge.target) return null;
  if (to[along] >= from[along] + from[length] + CLEARANCE) return [axes.exit, axes.entry];
  if (to[along] + to[length] <= from[along] - CLEARANCE) return null;
  if (to[across] >= from[across] + from[breadth]) return [flanks[1], flanks[0]];
  if (from[across] >= to[across] + to[breadth]) return flanks;
  return to[along] > from[along] ? [axes.exit, axes.entry] : null;
}

class Pass {
  private readonly boxes: Box[];

  constructor(
    private readonly scene: Scene,
    private readonly drawn: SceneEdge[],
    private readonly fine: boolean,
  ) {
    this.boxes = fine ? scene.obstacles() : [];
  }

  chooseSides(edge: SceneEdge): void {
    const { flanks, entry, exit } = this.scene.axes;
    const facing = facingSides(edge, this.scene.axes);
    let sides = edge.source === edge.target ? [flanks[1], flanks[1]] : facing;
    if (!sides && this.fine) {
      const starts = this.terminals(edge, edge.source, exit);
      const lanes = findLanes(starts, this.terminals(edge, edge.target, entry), this.surroundings(edge));
      sides = lanes && [lanes.from.side, lanes.to.side];
    }
    const [from, to] = sides ?? [flanks[0], flanks[0]];
    edge.ends = [
      { ...onSide(edge.source.box.value, from), side: from },
      { ...onSide(edge.target.box.value, to), side: to },
    ];
    const [start, goal] = edge.ends.map((end) => ({ ...end, cost: 0 }));
    const blocked = this.fine && facing && this.blocks(edge, curve(start, goal).points);
    const corners = (blocked && findLanes([start], [goal], this.surroundings(edge))?.corners) || [];
    edge.detour = corners.length > 4 ? corners[corners.length >> 1] : null;
  }

  trace(edge: SceneEdge): void {
    const [from, to] = edge.ends!.map((end): End => ({ ...end }));
    const across = OUTWARD[to.side].x ? "y" : "x";
    const direct = facingSides(edge, this.scene.axes) !== null;
    if (direct && Math.abs(from[across] - to[across]) < OUT_OF_LINE) to[across] = from[across];
    let path = curve(from, to);
    let square = false;
    if (this.fine && (!direct || this.blocks(edge, path.points))) {
      const lanes = findLanes([{ ...from, cost: 0 }], [{ ...to, cost: 0 }], this.surroundings(edge));
      if (lanes) [path, square] = [rounded(lanes.corners, to), true];
    }
    const taken = () => [
      ...this.within(grow(bounds(path.points), NEIGHBOURHOOD)),
      ...this.settled(edge).flatMap((route) => route.label ?? []),
    ];
    const label = this.fine && edge.look.label ? placeLabel(edge.look.label, path.points, taken()) : null;
    const route = {
      ...path,
      end: to,
      label,
      square,
      bounds: bounds(label ? [...path.points, label] : path.points),
    };
    const old = edge.route.value;
    if (old?.path !== route.path || JSON.stringify(old.label) !== JSON.stringify(label))
      edge.route.value = route;
    edge.quality = this.fine ? "fine" : "rough";
  }

  private within(area: Box): Box[] {
    return this.boxes.filter((box) => overlap(box, area));
  }

  private blocks({ source, target }: SceneEdge, points: Point[]): boolean {
    return this.within(grow(bounds(points), GRAZE))
      .filter((box) => box !== source.box.value && box !== target.box.value)
      .map((box) => grow(box, GRAZE))
      .some((box) => points.some((point) => encloses(box, point)));
  }

  /** A loop-back prefers a flank, and one that no edge crosses the other way. */
  private terminals(edge: SceneEdge, node: SceneNode, usual: Side): Terminal[] {
    const { flanks } = this.scene.axes;
    const opposite = node === edge.source ? 1 : 0;
    const opposed = (side: Side) =>
      [...node.edges].some(
        (other) => [other.source, other.target][opposite] === node && other.ends?.[opposite].side === side,
      );
    return [...flanks, usual].map((side, rank) => ({
      ...onSide(node.box.value, side),
      side,
      cost: [0, 2, 70][rank] + (opposed(side) ? 90 : 0),
    }));
  }

  private settled(except: SceneEdge): Route[] {
    return this.drawn.flatMap((edge) =>
      edge !== except && edge.quality === "fine" ? edge.route.value! : [],
    );
  }

  private surroundings(edge: SceneEdge): Surroundings {
    const area = grow(span(edge), NEIGHBOURHOOD);
    const lanes = this.settled(edge)
      .filter((route) => route.square && overlap(grow(route.bounds, 1), area))
      .flatMap(({ points }) => points.slice(1).map((point, i) => bounds([points[i], point])));
    const curves = this.drawn
      .filter((other) => other !== edge && other.ends && !other.detour && facingSides(other, this.scene.axes))
      .map((other) => bounds(other.ends!))
      .filter((box) => overlap(grow(box, 1), area));
    // Lanes are found beside the nodes of the area, where nodes just outside it could stand.
    return { nodes: this.within(grow(bounds(this.within(area)), 50)), lanes, curves };
  }
}

/** Brings the drawn edges, and the handles of the nodes, up to date. A rough route ignores what is in its way. */
export function routeEdges(scene: Scene, drawn: SceneEdge[], fine: boolean): void {
  // Loop-backs come last, so that they know what to keep clear of.
  const size = (edge: SceneEdge) => span(edge).w + span(edge).h + (facingSides(edge, scene.axes) ? 0 : 1e7);
  const shortestFirst = (edges: Iterable<SceneEdge>) =>
    fine ? [...edges].sort((a, b) => size(a) - size(b)) : edges;
  const due = new Set(drawn.filter((edge) => edge.quality === "stale" || (fine && edge.quality === "rough")));
  if (!due.size && !scene.unsettled.size) return;
  const pass = new Pass(scene, drawn, fine);
  for (const edge of due) edge.ends = null;
  for (const edge of shortestFirst(due)) {
    pass.chooseSides(edge);
    scene.unsettled.add(edge.source).add(edge.target);
  }
  for (const node of scene.unsettled) {
    for (const edge of placeAnchors(node, scene.axes, scene.page.editable))
      if (edge.quality !== "stale") due.add(edge);
  }
  scene.unsettled.clear();
  for (const edge of due) edge.quality = "stale";
  for (const edge of shortestFirst(due)) pass.trace(edge);
}
