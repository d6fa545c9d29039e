/** Moving nodes. A drag stays in the browser; the server hears of the drop. */
import { type Box, type Point, centre, distance, snap } from "../geometry";
import type { Gesture, Moves } from "../protocol";
import type { SceneEdge, SceneNode } from "../scene";
import type { Stage } from "../stage";
import { edgeNear, onEdge } from "./placing";
import { SLACK, track } from "./tracking";

/** Nodes on their way together. The first leads, and is the one that snaps to the grid. */
class Move {
  private readonly origins: Box[];
  private edge: SceneEdge | undefined;

  constructor(
    private readonly stage: Stage,
    private readonly nodes: SceneNode[],
  ) {
    this.origins = nodes.map((node) => node.box.value);
    for (const node of nodes) stage.scene.hold(node);
  }

  by({ x, y }: Point): void {
    const [lead] = this.origins;
    const to = snap({ ...lead, x: lead.x + x, y: lead.y + y });
    this.nodes.forEach((node, i) => {
      this.stage.scene.place(node, {
        x: this.origins[i].x + to.x - lead.x,
        y: this.origins[i].y + to.y - lead.y,
      });
    });
  }

  /** A lone card with no edges can be dropped into one. */
  aim(): void {
    const [node, ...others] = this.nodes;
    const loose = !others.length && !node.edges.size && node.look.value.shape === "card";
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
    this.stage.scene.settle();
  }

  private gesture(series?: string): Gesture | null {
    const [lead] = this.nodes;
    if (this.edge) {
      const [{ x, y }, moves] = onEdge(this.stage.scene, lead.box.value, this.edge, lead);
      return { do: "splice", node: lead.name, edge: this.edge.id, moves: [...moves, [lead.name, [x, y]]] };
    }
    if (!distance(lead.box.value, this.origins[0])) return null;
    const moves: Moves = this.nodes.map(({ name, box }) => [name, [box.value.x, box.value.y]]);
    return { do: "move", moves, series };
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
      move ??= new Move(stage, [...new Set([lead, ...scene.named(selection.nodes)])]);
      move.by({ x: change.position.x - origin.x, y: change.position.y - origin.y });
      move.aim();
    }
  });
  flow.onNodeDragStop(() => {
    void move?.drop();
    move = null;
  });
}

export function dragGroup(stage: Stage, event: PointerEvent, members: SceneNode[]): void {
  const start = stage.camera.toDrawing(event);
  let move: Move | undefined;
  track(stage, event, {
    move: ({ x, y }) => (move ??= new Move(stage, members)).by({ x: x - start.x, y: y - start.y }),
    drop: () => void move?.drop(),
    cancel: () => move?.cancel(),
  });
}

export function nudge(stage: Stage, by: Point): void {
  const nodes = stage.scene.named(stage.selection.nodes);
  if (!nodes.length) return;
  const move = new Move(stage, nodes);
  move.by(by);
  void move.drop(`nudge ${nodes[0].name}`);
}
