/** The SVG paths of edges, and where their labels go. */
import { type Box, OUTWARD, type Point, around, distance, grow, overlap, step } from "../geometry";
import type { End } from "../scene";

export interface Path {
  path: string;
  points: Point[];
}

const ARROW = { length: 8, half: 4.5 };
const CORNER = 10;
const LABEL = { height: 20, letter: 6, padding: 16, widest: 140 };

const xy = ({ x, y }: Point) => `${Math.round(x * 10) / 10} ${Math.round(y * 10) / 10}`;

function between(from: Point, to: Point, share: number): Point {
  return { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share };
}

export function curve(from: End, to: End): Path {
  const last = step(to, to.side, ARROW.length);
  const out = OUTWARD[from.side];
  const ahead = (last.x - from.x) * out.x + (last.y - from.y) * out.y;
  const reach = ahead > 0 && from.side !== to.side ? ahead * 0.55 : 40 + distance(from, to) / 6;
  const hull = [from, step(from, from.side, reach), step(last, to.side, reach), last];
  const count = Math.min(80, 8 + Math.ceil(distance(from, to) / 24));
  const points = Array.from({ length: count + 1 }, (_, i) => {
    let level: Point[] = hull;
    while (level.length > 1) level = level.slice(1).map((point, j) => between(level[j], point, i / count));
    return level[0];
  });
  return { path: `M${xy(from)}C${hull.slice(1).map(xy).join(" ")}`, points };
}

export function rounded(corners: Point[], to: End): Path {
  const points = [...corners.slice(0, -1), step(to, to.side, ARROW.length)];
  const bends = points.slice(1, -1).map((corner, i) => {
    const [before, after] = [points[i], points[i + 2]];
    const radius = Math.min(CORNER, distance(before, corner) / 2, distance(corner, after) / 2);
    const toward = (other: Point) => xy(between(corner, other, radius / distance(corner, other)));
    return `L${toward(before)}Q${xy(corner)} ${toward(after)}`;
  });
  return { path: `M${xy(points[0])}${bends.join("")}L${xy(points.at(-1)!)}`, points };
}

export function arrowhead(tip: End): string {
  const base = step(tip, tip.side, ARROW.length + 1);
  const { x, y } = OUTWARD[tip.side];
  const wing = (sign: number) => xy({ x: base.x + sign * y * ARROW.half, y: base.y + sign * x * ARROW.half });
  return `M${xy(tip)}L${wing(1)}L${wing(-1)}Z`;
}

/** The point `length` along a polyline. */
export function pointAt(points: Point[], length: number): Point {
  for (let i = 1; i < points.length; i++) {
    const stretch = distance(points[i - 1], points[i]);
    if (length < stretch) return between(points[i - 1], points[i], length / stretch);
    length -= stretch;
  }
  return points.at(-1)!;
}

export function distanceTo(points: Point[], point: Point): number {
  const gaps = points.slice(1).map((to, i) => {
    const from = points[i];
    const along = (point.x - from.x) * (to.x - from.x) + (point.y - from.y) * (to.y - from.y);
    return distance(
      point,
      between(from, to, Math.max(0, Math.min(1, along / (distance(from, to) ** 2 || 1)))),
    );
  });
  return Math.min(...gaps);
}

/** A free place for a label, near enough to the edge's start to be read as its handle's name. */
export function placeLabel(text: string, points: Point[], taken: Box[]): Box {
  const size = { w: Math.min(LABEL.widest, text.length * LABEL.letter + LABEL.padding), h: LABEL.height };
  const total = points.slice(1).reduce((sum, point, i) => sum + distance(points[i], point), 0);
  const first = Math.min(total / 2, 90);
  const spots = [0, 24, -24, 48, 72, -48, 110, 160]
    .filter((shift) => first + shift > 0 && first + shift < total)
    .map((shift) => around(pointAt(points, first + shift), size));
  // Where the label would hide a short edge, it stands beside it.
  const middle = pointAt(points, total / 2);
  const upright = Math.abs(points[0].x - points.at(-1)!.x) < Math.abs(points[0].y - points.at(-1)!.y);
  const beside = (upright ? (["right", "left"] as const) : (["top", "bottom"] as const)).map((side) =>
    around(step(middle, side, (upright ? size.w : size.h) / 2 + 6), size),
  );
  const candidates = total < (upright ? size.h : size.w) + 20 ? beside : [...spots, ...beside];
  return candidates.find((box) => !taken.some((other) => overlap(grow(box, 2), other))) ?? candidates[0];
}
