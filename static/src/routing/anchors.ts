/** Spreads the edges and handles on each side of a node, in the order that keeps them from crossing. */
import { type Axes, OUTWARD, type Side, onSide } from "../geometry";
import type { Port } from "../protocol";
import type { Handle, SceneEdge, SceneNode } from "../scene";

/** One point on a side: a port with all of its edges there, or the head of one edge. */
interface Slot {
  port: Port | null;
  edges: SceneEdge[];
  order: number;
}

/** Ends that are less than this out of line are joined by a straight edge. */
export const OUT_OF_LINE = 8;
const FAR = 1e7;
const SPACING = { ports: 64, heads: 20, short: 18 };

function order(node: SceneNode, edge: SceneEdge, leaving: boolean): number {
  const [from, to] = edge.ends!;
  if (edge.source === edge.target) return leaving ? FAR : -FAR;
  const { side } = leaving ? from : to;
  const axis = OUTWARD[side].x ? "y" : "x";
  const other = edge.detour ?? onSide((leaving ? edge.target : edge.source).box.value, side);
  const offset = other[axis] - onSide(node.box.value, side)[axis];
  // Loop-backs nest, so the one that goes farthest takes the slot farthest from where it is going.
  return from.side === to.side ? Math.sign(offset) * (FAR - Math.abs(offset)) : offset;
}

function slotsOf(node: SceneNode, axes: Axes, editable: boolean): Map<Side, Slot[]> {
  const sides = new Map<Side, Slot[]>();
  const on = (side: Side) => sides.get(side) ?? sides.set(side, []).get(side)!;
  const used = new Set<Port>();
  for (const edge of node.edges) {
    if (edge.source === node) used.add(edge.look.port);
    if (!edge.ends) continue;
    const [from, to] = edge.ends;
    if (edge.target === node)
      on(to.side).push({ port: null, edges: [edge], order: order(node, edge, false) });
    if (edge.source !== node) continue;
    const shared = on(from.side).find((slot) => slot.port === edge.look.port);
    if (shared) shared.edges.push(edge);
    else on(from.side).push({ port: edge.look.port, edges: [edge], order: order(node, edge, true) });
  }
  for (const port of editable ? node.look.value.ports : []) {
    if (!used.has(port)) on(axes.exit).push({ port, edges: [], order: 2 * FAR });
  }
  return sides;
}

/** Sets the node's handles and its ends of its edges. Returns the edges whose end has moved. */
export function placeAnchors(node: SceneNode, axes: Axes, editable: boolean): SceneEdge[] {
  const box = node.box.value;
  const moved: SceneEdge[] = [];
  const handles = new Map<Port, Handle>();
  for (const [side, slots] of slotsOf(node, axes, editable)) {
    slots.sort((a, b) => a.order - b.order);
    const upright = OUTWARD[side].x !== 0;
    const wanted = upright ? SPACING.short : slots.some((slot) => slot.port) ? SPACING.ports : SPACING.heads;
    const reach = (upright ? box.h : box.w) / 2 - 9;
    const spacingAround = (middle: number) =>
      Math.min(wanted, reach / Math.max(middle, slots.length - 1 - middle));
    // An edge to a node straight ahead keeps the middle, and so stays straight, if that leaves room for the rest.
    const straight = slots.findIndex((slot) => Math.abs(slot.order) < OUT_OF_LINE);
    const middle =
      straight >= 0 && spacingAround(straight) >= wanted * 0.65 ? straight : (slots.length - 1) / 2;
    const spacing = spacingAround(middle);
    slots.forEach(({ port, edges }, i) => {
      const point = onSide(box, side, Math.round((i - middle) * spacing));
      for (const edge of edges) {
        const end = edge.ends![port ? 0 : 1];
        if (end.x !== point.x || end.y !== point.y) moved.push(edge);
        Object.assign(end, point);
      }
      if (port && (side === axes.exit || !handles.has(port))) {
        handles.set(port, { port, side, x: point.x - box.x, y: point.y - box.y, used: edges.length > 0 });
      }
    });
  }
  const placed = [...handles.values()];
  if (JSON.stringify(placed) !== JSON.stringify(node.handles.value)) node.handles.value = placed;
  return moved;
}
