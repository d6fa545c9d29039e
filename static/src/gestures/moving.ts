/** Moving nodes and notes. A drag stays in the browser; the server hears of the drop. */
import { type Box, type Point, centre, distance, onGrid, snap } from "../geometry";
import type { SceneNote } from "../notes";
import type { Gesture, Moves } from "../protocol";
import type { SceneEdge, SceneNode } from "../scene";
import type { Stage } from "../stage";
import { edgeNear, onEdge } from "./placing";
import { SLACK, track } from "./tracking";

/** Nodes and notes on their way together. The first leads, and is the one that snaps to the grid. */
class Move {
  private readonly origins = new Map<SceneNode | SceneNote, Box>();
  private readonly lead: SceneNode | SceneNote;
  /** The chosen notes, and those that are about the nodes. */
  private readonly carried: SceneNote[];
  private edge: SceneEdge | undefined;

  constructor(
    private readonly stage: Stage,
    private readonly nodes: SceneNode[],
    private readonly notes: SceneNote[] = [],
  ) {
    const names = new Set<string | null>(nodes.map((node) => node.name));
    const tied = [...stage.scene.notes.values()].filter((note) => names.has(note.look.value.node));
    this.carried = [...new Set([...notes, ...tied])];
    this.lead = nodes[0] ?? notes[0];
    for (const piece of [...nodes, ...this.carried]) this.origins.set(piece, piece.box.value);
    for (const node of nodes) stage.scene.hold(node);
    for (const note of this.carried) note.held++;
  }

  by({ x, y }: Point): void {
    const from = this.origins.get(this.lead)!;
    const free = { ...from, x: from.x + x, y: from.y + y };
    const to = this.nodes.length ? snap(free) : { x: onGrid(free.x), y: onGrid(free.y) };
    const moved = (piece: SceneNode | SceneNote) => {
      const box = this.origins.get(piece)!;
      return { ...box, x: box.x + to.x - from.x, y: box.y + to.y - from.y };
    };
    for (const node of this.nodes) this.stage.scene.place(node, moved(node));
    for (const note of this.carried) note.box.value = moved(note);
  }

  /** A lone card with no edges can be dropped into one. */
  aim(): void {
    const [node, ...others] = this.nodes;
    const loose =
      !others.length && !this.notes.length && !node.edges.size && node.look.value.shape === "card";
    this.edge = loose ? edgeNear(this.stage, centre(node.box.value)) : undefined;
    this.stage.aim(this.edge);
  }

  /** Moves that follow closely in one `series` are undone together. */
  async drop(series?: string): Promise<void> {
    this.stage.aim(undefined);
    const gesture = this.gesture(series);
    if (gesture) await this.stage.send(gesture);
    this.cancel();
  }

  cancel(): void {
    for (const node of this.nodes) this.stage.scene.release(node);
    for (const note of this.carried) {
      this.stage.scene.disturb(this.origins.get(note)!);
      this.stage.scene.releaseNote(note);
    }
    this.stage.scene.settle();
  }

  private gesture(series?: string): Gesture | null {
    const [lead] = this.nodes;
    if (this.edge) {
      const [{ x, y }, moves] = onEdge(this.stage.scene, lead.box.value, this.edge, lead);
      return { do: "splice", node: lead.name, edge: this.edge.id, moves: [...moves, [lead.name, [x, y]]] };
    }
    if (!distance(this.lead.box.value, this.origins.get(this.lead)!)) return null;
    const places = (pieces: (SceneNode | SceneNote)[]): Moves =>
      pieces.map(({ name, box }) => [name, [box.value.x, box.value.y]]);
    return { do: "move", moves: places(this.nodes), notes: places(this.notes), series };
  }
}

/** Vue Flow drags one card, and pans at the border; the rest of the selection follows it. */
export function followDrags(stage: Stage): void {
  const { flow, scene, selection } = stage;
  let origin: Point;
  let move: Move | null = null;
  flow.onNodeDragStart(({ node }) => void (origin = node.data.node.box.value));
  flow.onNodesChange((changes) => {
    for (const change of changes) {
      if (change.type !== "position" || !change.position) continue;
      if (!move && distance(origin, change.position) * stage.camera.zoom <= SLACK) continue;
      const lead: SceneNode = flow.findNode(change.id)!.data.node;
      move ??= new Move(
        stage,
        [...new Set([lead, ...scene.named(selection.nodes)])],
        scene.namedNotes(selection.notes),
      );
      move.by({ x: change.position.x - origin.x, y: change.position.y - origin.y });
      move.aim();
    }
  });
  flow.onNodeDragStop(() => {
    void move?.drop();
    move = null;
  });
}

function moveOfSelection(stage: Stage): Move {
  const { scene, selection } = stage;
  return new Move(stage, scene.named(selection.nodes), scene.namedNotes(selection.notes));
}

/** Drags the selection by a group's name or by a note. */
export function dragSelection(stage: Stage, event: PointerEvent): void {
  drag(stage, event, () => moveOfSelection(stage));
}

/** Drags Start by one of its triggers, which all go along. */
export function dragStart(stage: Stage, event: PointerEvent): void {
  drag(stage, event, () => new Move(stage, stage.scene.named(["START"])));
}

function drag(stage: Stage, event: PointerEvent, begin: () => Move): void {
  const start = stage.camera.toDrawing(event);
  let move: Move | undefined;
  track(stage, event, {
    move: ({ x, y }) => (move ??= begin()).by({ x: x - start.x, y: y - start.y }),
    drop: () => void move?.drop(),
    cancel: () => move?.cancel(),
  });
}

export function nudge(stage: Stage, by: Point): void {
  const [first] = stage.selection.pieces;
  if (!first) return;
  const move = moveOfSelection(stage);
  move.by(by);
  void move.drop(`nudge ${first.name}`);
}
