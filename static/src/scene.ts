/**
 * The browser's copy of the picture. The server sends changed rows; each is reactive by its key,
 * so a change redraws only the node or edge that it is about.
 */
import { shallowReactive, shallowRef } from "vue";
import { type Axes, type Box, CARD, DOWN, PILL, type Point, RIGHT, type Side } from "./geometry";
import { bounds, grow, overlap } from "./geometry";
import { SceneNote } from "./notes";
import type {
  EdgeLook,
  Fact,
  Message,
  NodeLook,
  NoteLook,
  Page,
  Port,
  Position,
  Pin,
  Problem,
  Rows,
  Run,
  TriggerLook,
} from "./protocol";

/** Where a port's handle sits, from the node's top left corner. */
export interface Handle extends Point {
  port: Port;
  side: Side;
  used: boolean;
}

export interface End extends Point {
  side: Side;
}

export interface Route {
  path: string;
  /** The path as a polyline. */
  points: Point[];
  bounds: Box;
  end: End;
  label: Box | null;
  /** Made of straight lanes, which other edges keep out of. */
  square: boolean;
}

let nodeCount = 0;

export class SceneNode {
  readonly key = `n${nodeCount++}`;
  readonly look;
  readonly box = shallowRef<Box>({ x: 0, y: 0, ...CARD });
  readonly handles = shallowRef<Handle[]>([]);
  readonly edges = new Set<SceneEdge>();
  /** Drags that the server has not confirmed. Until it has, its older positions must not pull the node back. */
  held = 0;

  constructor(
    readonly name: string,
    look: NodeLook,
  ) {
    this.look = shallowRef(look);
  }
}

export class SceneEdge {
  readonly route = shallowRef<Route | null>(null);
  ends: [from: End, to: End] | null = null;
  /** A point on the way round, for a forward edge that has a node in its way. */
  detour: Point | null = null;
  /** How well the route fits the nodes as they now stand. */
  quality: "stale" | "rough" | "fine" = "stale";

  constructor(
    readonly id: string,
    readonly look: EdgeLook,
    readonly source: SceneNode,
    readonly target: SceneNode,
  ) {}
}

function merge<Value>(table: Map<string, Value>, rows: Rows<Value> = []): void {
  for (const [key, value] of rows) value === null ? table.delete(key) : table.set(key, value);
}

const table = <Value>() => shallowReactive(new Map<string, Value>());

export class Scene {
  readonly page = shallowReactive<Page>({ editable: false, crumbs: [], offers: [], shortcuts: [] });
  readonly nodes = shallowReactive(new Map<string, SceneNode>());
  readonly edges = new Map<string, SceneEdge>();
  readonly notes = table<SceneNote>();
  readonly triggers = table<TriggerLook>();
  readonly firings = table<Fact[]>();
  readonly triggerProblems = table<Problem>();
  readonly groups = table<string[]>();
  readonly runs = table<Run>();
  readonly lit = table<"taken" | "active">();
  readonly problems = table<Problem>();
  readonly edgeProblems = table<Problem>();
  readonly breakpoints = table<true>();
  readonly pins = table<Pin>();
  /** Counts the changes of shape. */
  readonly version = shallowRef(0);
  /** Nodes whose handles need placing again. */
  readonly unsettled = new Set<SceneNode>();
  axes: Axes = DOWN;
  private readonly places = new Map<string, Position>();
  private disturbed: Box[] = [];

  apply(message: Message): void {
    Object.assign(this.page, Object.fromEntries(message.page ?? []));
    merge(this.places, message.places);
    merge(this.groups, message.groups);
    merge(this.runs, message.runs);
    merge(this.lit, message.lit);
    merge(this.problems, message.problems);
    merge(this.edgeProblems, message.edge_problems);
    merge(this.breakpoints, message.breakpoints);
    merge(this.pins, message.pins);
    merge(this.firings, message.firings);
    merge(this.triggerProblems, message.trigger_problems);
    if (message.triggers) this.disturbed.push(...this.triggerBoxes());
    merge(this.triggers, message.triggers);
    for (const [name, look] of message.nodes ?? []) this.setNode(name, look);
    for (const [id, look] of message.edges ?? []) this.setEdge(id, look);
    for (const [name, look] of message.notes ?? []) this.setNote(name, look);
    for (const [name] of [...(message.nodes ?? []), ...(message.places ?? [])]) {
      const node = this.nodes.get(name);
      if (node) this.goHome(node);
    }
    if (message.triggers) this.disturbed.push(...this.triggerBoxes());
    this.settle();
  }

  /** Puts a node where the server has it, unless it is being dragged. */
  goHome(node: SceneNode): void {
    const [x, y] = this.places.get(node.name) ?? [0, 0];
    this.place(node, node.held ? node.box.value : { x, y });
  }

  place(node: SceneNode, { x, y }: Point): void {
    const old = node.box.value;
    const { w, h } = node.look.value.shape === "pill" ? PILL : CARD;
    if (old.x === x && old.y === y && old.w === w && old.h === h) return;
    node.box.value = { x, y, w, h };
    if (!node.held) this.disturbed.push(old, node.box.value);
    this.touch(node);
  }

  hold(node: SceneNode): void {
    node.held++;
    this.disturbed.push(node.box.value);
  }

  release(node: SceneNode): void {
    node.held--;
    this.goHome(node);
    this.disturbed.push(node.box.value);
  }

  placeNote(note: SceneNote, box: Box): void {
    this.disturbed.push(note.box.value, box);
    note.box.value = box;
  }

  /** Has the edges near a place routed again. */
  disturb(box: Box): void {
    this.disturbed.push(box);
  }

  releaseNote(note: SceneNote): void {
    if (!--note.held) this.placeNote(note, note.look.value.box);
    this.settle();
  }

  /** After changes: finds which way the graph flows, and the edges that nodes have moved into or away from. */
  settle(): void {
    if (!this.disturbed.length) return;
    const axes = this.flow();
    const areas = (this.disturbed.length > 20 ? [bounds(this.disturbed)] : this.disturbed).map((box) =>
      grow(box, 50),
    );
    for (const edge of this.edges.values()) {
      const span = edge.route.value?.bounds;
      if (axes !== this.axes || (span && areas.some((area) => overlap(area, span)))) edge.quality = "stale";
    }
    if (axes !== this.axes) for (const node of this.nodes.values()) this.unsettled.add(node);
    this.axes = axes;
    this.disturbed = [];
    this.version.value++;
  }

  /** Those of the nodes, the notes and the triggers. */
  boxes(): Box[] {
    const pieces = [...this.nodes.values(), ...this.notes.values()];
    return pieces.map(({ box }) => box.value).concat(this.triggerBoxes());
  }

  triggerBox(name: string): Box | undefined {
    const [box, start] = [this.triggers.get(name)?.box, this.nodes.get("START")?.box.value];
    return box && start && { ...box, x: start.x + box.x, y: start.y + box.y };
  }

  triggerBoxes(): Box[] {
    return [...this.triggers.keys()].flatMap((name) => this.triggerBox(name) ?? []);
  }

  /** What edges go around. A note that lies behind a node cannot be gone around. */
  obstacles(): Box[] {
    const cards = Array.from(this.nodes.values(), ({ box }) => box.value);
    const notes = Array.from(this.notes.values(), ({ box }) => box.value);
    const clear = notes.filter((note) => !cards.some((card) => overlap(grow(note, 12), card)));
    return cards.concat(clear, this.triggerBoxes());
  }

  namedNotes(names: Iterable<string>): SceneNote[] {
    return [...names].flatMap((name) => this.notes.get(name) ?? []);
  }

  named(names: Iterable<string>): SceneNode[] {
    return [...names].flatMap((name) => this.nodes.get(name) ?? []);
  }

  /** The frame around a group's members, with room for its name. */
  frame(group: string): Box | null {
    const members = this.named(this.groups.get(group) ?? []);
    if (!members.length) return null;
    const box = grow(bounds(members.map((node) => node.box.value)), 16);
    return { ...box, y: box.y - 16, h: box.h + 16 };
  }

  private flow(): Axes {
    let lead = 0;
    for (const { source, target } of this.edges.values()) {
      const [from, to] = [source.box.value, target.box.value];
      lead += Number(to.y >= from.y + from.h) - Number(to.x >= from.x + from.w);
    }
    if (!this.edges.size) return this.axes;
    // A few edges drawn sideways do not turn a graph round under the user's hand.
    const majority = Math.max(2, this.edges.size / 5);
    return lead > 0 ? DOWN : lead <= -majority ? RIGHT : this.axes;
  }

  private touch(node: SceneNode): void {
    for (const edge of node.edges) edge.quality = "stale";
    this.unsettled.add(node);
    this.version.value++;
  }

  private setNode(name: string, look: NodeLook | null): void {
    const node = this.nodes.get(name);
    if (look && node) {
      node.look.value = look;
      this.touch(node);
    } else if (look) {
      const added = new SceneNode(name, look);
      const [x, y] = this.places.get(name) ?? [0, 0];
      added.box.value = { x, y, ...CARD };
      this.nodes.set(name, added);
      this.disturbed.push(added.box.value);
      this.touch(added);
    } else if (node) {
      this.nodes.delete(name);
      this.disturbed.push(node.box.value);
    }
  }

  private setNote(name: string, look: NoteLook | null): void {
    const note = this.notes.get(name) ?? (look && new SceneNote(name, look));
    if (!note) return;
    if (look) this.notes.set(name, note);
    else this.notes.delete(name);
    note.look.value = look ?? note.look.value;
    if (!note.held) this.placeNote(note, note.look.value.box);
  }

  private setEdge(id: string, look: EdgeLook | null): void {
    const old = this.edges.get(id);
    this.edges.delete(id);
    for (const node of old ? [old.source, old.target] : []) {
      node.edges.delete(old!);
      this.touch(node);
    }
    if (!look) return;
    const edge = new SceneEdge(id, look, this.nodes.get(look.source)!, this.nodes.get(look.target)!);
    this.edges.set(id, edge);
    for (const node of [edge.source, edge.target]) {
      node.edges.add(edge);
      this.touch(node);
    }
    this.disturbed.push(edge.target.box.value);
  }
}
