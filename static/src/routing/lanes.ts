/**
 * Finds a path of straight lanes around nodes: A* on the grid of lines that pass beside them.
 * Bends cost extra, and so does running close to a node, or along or across another edge.
 */
import { type Box, OUTWARD, type Point, bounds, grow, step } from "../geometry";
import type { End } from "../scene";

/** A place where the path may start or end, and what choosing it costs. */
export interface Terminal extends End {
  cost: number;
}

export interface Surroundings {
  nodes: Box[];
  /** The straight stretches of other edges, as boxes of no breadth. */
  lanes: Box[];
  /** The boxes that curved edges sweep through. */
  curves: Box[];
}

const STUB = 14;
const MARGIN = { x: 44, y: 26 };
const LANE_GAP = 20;
const BEND = 50;
const CROSSING = 70;
const MAX_CELLS = 12_000;
const HEADINGS = Object.values(OUTWARD); // clockwise, so that heading + 2 is the reverse

class Grid {
  readonly xs: number[];
  readonly ys: number[];

  constructor(stubs: Point[], { nodes, lanes }: Surroundings) {
    const boxes = [
      ...nodes.map((node) => grow(node, MARGIN.x, MARGIN.y)),
      ...lanes.map((lane) => grow(lane, LANE_GAP)),
    ];
    const lines = (axis: "x" | "y", size: "w" | "h") => {
      const all = [
        ...stubs.map((stub) => stub[axis]),
        ...boxes.flatMap((box) => [box[axis], box[axis] + box[size]]),
      ];
      return [...new Set(all)].sort((a, b) => a - b);
    };
    this.xs = lines("x", "w");
    this.ys = lines("y", "h");
  }

  cell({ x, y }: Point): number {
    return this.ys.indexOf(y) * this.xs.length + this.xs.indexOf(x);
  }

  point(cell: number): Point {
    return { x: this.xs[cell % this.xs.length], y: this.ys[Math.floor(cell / this.xs.length)] };
  }

  /** The extra cost of the step from each cell to the next along `axis`. */
  tolls(axis: "x" | "y", { nodes, lanes, curves }: Surroundings): Float32Array {
    const tolls = new Float32Array(this.xs.length * this.ys.length);
    const flat = axis === "x";
    const [along, across] = flat ? [this.xs, this.ys] : [this.ys, this.xs];
    const charge = (box: Box, toll: (covered: number, length: number) => number) => {
      const [from, length, low, breadth] = flat ? [box.x, box.w, box.y, box.h] : [box.y, box.h, box.x, box.w];
      const first = Math.max(
        0,
        along.findLastIndex((value) => value <= from),
      );
      for (let j = across.findIndex((value) => value > low); j >= 0 && across[j] < low + breadth; j++) {
        for (let i = first; i < along.length - 1 && along[i] < from + length; i++) {
          const covered = Math.min(along[i + 1], from + length) - Math.max(along[i], from);
          if (covered > 0)
            tolls[flat ? j * along.length + i : i * across.length + j] += toll(covered, length);
        }
      }
    };
    for (const node of nodes) {
      charge(grow(node, 6), () => Infinity);
      charge(grow(node, STUB + 4), (covered) => covered * 2);
      charge(grow(node, MARGIN.x - 1, MARGIN.y - 1), (covered) => covered * 0.8);
    }
    for (const lane of lanes) {
      const parallel = flat === (lane.h === 0);
      charge(grow(lane, 8), (covered, length) => (parallel ? covered * 5 : (CROSSING * covered) / length));
    }
    for (const curve of curves)
      charge(grow(curve, 4), (covered, length) => (4 * CROSSING * covered) / length);
    return tolls;
  }
}

/** A binary heap of states, cheapest first. */
class Frontier {
  private readonly items: [priority: number, state: number][] = [];

  push(priority: number, state: number): void {
    const { items } = this;
    let at = items.length;
    for (let up = (at - 1) >> 1; at > 0 && items[up][0] > priority; at = up, up = (at - 1) >> 1)
      items[at] = items[up];
    items[at] = [priority, state];
  }

  pop(): [priority: number, state: number] | undefined {
    const { items } = this;
    const [top, last] = [items[0], items.pop()];
    if (!last || !items.length) return last;
    let at = 0;
    for (let down = 1; down < items.length; at = down, down = 2 * at + 1) {
      if (down + 1 < items.length && items[down + 1][0] < items[down][0]) down++;
      if (items[down][0] >= last[0]) break;
      items[at] = items[down];
    }
    items[at] = last;
    return top;
  }
}

export interface Lanes {
  from: Terminal;
  to: Terminal;
  corners: Point[];
}

/** The cheapest path from any start to any goal; `null` if there is none, or too much is in the way to look. */
export function findLanes(starts: Terminal[], goals: Terminal[], around: Surroundings): Lanes | null {
  const stub = (end: End) => step(end, end.side, STUB);
  const heading = (end: End) => HEADINGS.indexOf(OUTWARD[end.side]);
  const grid = new Grid([...starts, ...goals].map(stub), around);
  const [columns, rows] = [grid.xs.length, grid.ys.length];
  if (columns * rows > MAX_CELLS) return null;
  const tolls = { x: grid.tolls("x", around), y: grid.tolls("y", around) };
  const target = bounds(goals.map(stub));
  const remaining = ({ x, y }: Point) =>
    Math.max(0, target.x - x, x - target.x - target.w) + Math.max(0, target.y - y, y - target.y - target.h);

  // A state is a cell and the heading in which it was entered.
  const costs = new Float64Array(columns * rows * 4).fill(Infinity);
  const parents = new Int32Array(costs.length).fill(-1);
  const frontier = new Frontier();
  const firstState = (start: End) => grid.cell(stub(start)) * 4 + heading(start);
  for (const start of starts) {
    costs[firstState(start)] = start.cost;
    frontier.push(start.cost, firstState(start));
  }
  const goalCells = goals.map((goal) => grid.cell(stub(goal)));
  let best: { cost: number; state: number; goal: Terminal } | null = null;
  for (let next = frontier.pop(); next && next[0] < (best?.cost ?? Infinity); next = frontier.pop()) {
    const state = next[1];
    const [cell, facing] = [state >> 2, state & 3];
    const goal = goals[goalCells.indexOf(cell)];
    if (goal && facing !== heading(goal)) {
      const cost: number = costs[state] + goal.cost + ((facing + 2) % 4 === heading(goal) ? 0 : BEND);
      if (cost < (best?.cost ?? Infinity)) best = { cost, state, goal };
    }
    const [column, row] = [cell % columns, Math.floor(cell / columns)];
    HEADINGS.forEach(({ x: dx, y: dy }, turn) => {
      const [x, y] = [grid.xs[column + dx], grid.ys[row + dy]];
      if (x === undefined || y === undefined || turn === (facing + 2) % 4) return;
      const neighbour = cell + dx + dy * columns;
      const length = Math.abs(x - grid.xs[column]) + Math.abs(y - grid.ys[row]);
      const toll = tolls[dx ? "x" : "y"][Math.min(cell, neighbour)];
      const cost = costs[state] + length + toll + (turn === facing ? 0 : BEND);
      if (cost >= costs[neighbour * 4 + turn]) return;
      costs[neighbour * 4 + turn] = cost;
      parents[neighbour * 4 + turn] = state;
      frontier.push(cost + remaining({ x, y }), neighbour * 4 + turn);
    });
  }
  if (!best) return null;

  const states = [best.state];
  while (parents[states[0]] >= 0) states.unshift(parents[states[0]]);
  const from = starts.find((start) => firstState(start) === states[0])!;
  const points = [from, ...states.map((state) => grid.point(state >> 2)), best.goal];
  const corners = points.filter((_, i) => {
    const [before, after] = [points[i - 1], points[i + 1]];
    return !before || !after || (before.x !== after.x && before.y !== after.y);
  });
  return { from, to: best.goal, corners };
}
