/** Points and boxes on the drawing. The sizes match studio/diagram/geometry.py. */

export interface Point {
  x: number;
  y: number;
}

export interface Box extends Point {
  w: number;
  h: number;
}

export type Side = "top" | "right" | "bottom" | "left";

export const CARD = { w: 200, h: 54 };
export const PILL = { w: 72, h: 28 };
export const GRID = 10;

export const OUTWARD: Record<Side, Point> = {
  top: { x: 0, y: -1 },
  right: { x: 1, y: 0 },
  bottom: { x: 0, y: 1 },
  left: { x: -1, y: 0 },
};

/** The way a graph flows, in words that serve top-down and left-right alike. */
export interface Axes {
  along: "x" | "y";
  across: "x" | "y";
  length: "w" | "h";
  breadth: "w" | "h";
  entry: Side;
  exit: Side;
  flanks: [Side, Side];
  /** The room to leave between a node and the next. */
  gap: number;
}

export const DOWN: Axes = {
  along: "y",
  across: "x",
  length: "h",
  breadth: "w",
  entry: "top",
  exit: "bottom",
  flanks: ["left", "right"],
  gap: 66,
};
export const RIGHT: Axes = {
  along: "x",
  across: "y",
  length: "w",
  breadth: "h",
  entry: "left",
  exit: "right",
  flanks: ["top", "bottom"],
  gap: 100,
};

export const centre = (box: Box): Point => ({ x: box.x + box.w / 2, y: box.y + box.h / 2 });

export const distance = (a: Point, b: Point): number => Math.hypot(a.x - b.x, a.y - b.y);

export const around = ({ x, y }: Point, { w, h } = { w: 0, h: 0 }): Box => ({
  x: x - w / 2,
  y: y - h / 2,
  w,
  h,
});

export function step(from: Point, side: Side, length: number): Point {
  return { x: from.x + OUTWARD[side].x * length, y: from.y + OUTWARD[side].y * length };
}

export function grow(box: Box, dx: number, dy = dx): Box {
  return { x: box.x - dx, y: box.y - dy, w: box.w + 2 * dx, h: box.h + 2 * dy };
}

export function overlap(a: Box, b: Box): boolean {
  return a.x < b.x + b.w && b.x < a.x + a.w && a.y < b.y + b.h && b.y < a.y + a.h;
}

export function encloses(outer: Box, { x, y, w = 0, h = 0 }: Point & Partial<Box>): boolean {
  return outer.x <= x && outer.y <= y && x + w <= outer.x + outer.w && y + h <= outer.y + outer.h;
}

export function bounds(parts: Iterable<Point & Partial<Box>>): Box {
  let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
  for (const { x, y, w = 0, h = 0 } of parts) {
    left = Math.min(left, x);
    top = Math.min(top, y);
    right = Math.max(right, x + w);
    bottom = Math.max(bottom, y + h);
  }
  return { x: left, y: top, w: right - left, h: bottom - top };
}

/** A point on a side of the box, `offset` from its middle. */
export function onSide(box: Box, side: Side, offset = 0): Point {
  const { x, y } = centre(box);
  const out = OUTWARD[side];
  if (out.y) return { x: x + offset, y: y + (out.y * box.h) / 2 };
  return { x: x + (out.x * box.w) / 2, y: y + offset };
}

export const onGrid = (value: number): number => Math.round(value / GRID) * GRID;

/** A pill snaps as a card with the same centre would, so that the two line up. */
export function snap(box: Box): Box {
  const dx = (CARD.w - box.w) / 2;
  const dy = Math.max(0, CARD.h - box.h) / 2;
  return { ...box, x: onGrid(box.x - dx) + dx, y: onGrid(box.y - dy) + dy };
}

export function boxStyle({ x, y, w, h }: Box): string {
  return `left:${x}px;top:${y}px;width:${w}px;height:${h}px`;
}
