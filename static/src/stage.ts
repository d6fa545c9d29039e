/** One canvas at work: its scene, selection and camera, and its line to the server. Gestures and views share it. */
import type { ViewportTransform, VueFlowStore } from "@vue-flow/core";
import { shallowReactive, shallowRef, watch } from "vue";
import { Camera } from "./camera";
import { type Box, type Point, bounds, grow, overlap } from "./geometry";
import type { NoteDraft, SceneNote } from "./notes";
import { Prompts } from "./prompts";
import type { Gesture, Message } from "./protocol";
import { routeEdges, span } from "./routing/router";
import { Scene, type SceneEdge, type SceneNode } from "./scene";
import { Selection } from "./selection";

export interface Reply {
  text: string | null;
  refusal: string | null;
}

const same = <Item>(a: Item[], b: Item[]) => a.length === b.length && a.every((item, i) => item === b[i]);

export class Stage {
  readonly scene = new Scene();
  readonly prompts = new Prompts();
  readonly selection = new Selection(this.scene, (selected) => void this.send({ do: "select", ...selected }));
  readonly camera: Camera;
  readonly root = shallowRef<HTMLElement>();
  readonly drawnNodes = shallowRef<SceneNode[]>([]);
  readonly drawnEdges = shallowRef<SceneEdge[]>([]);
  /** Seen from afar, the one node that is a full card, so that it can be dragged. */
  readonly lifted = shallowReactive(new Set<SceneNode>());
  /** The node or edge that would take what is being dragged. */
  readonly aimed = shallowReactive(new Set<SceneNode | SceneEdge>());
  /** The notes being written, and those whose last words are still on their way to the server. */
  readonly drafts = shallowReactive(new Set<NoteDraft>());
  /** The path of the connection being drawn. */
  readonly draft = shallowRef<string | null>(null);
  readonly marquee = shallowRef<Box | null>(null);
  readonly minimap = shallowRef(localStorage.getItem("studio-minimap") === "true");
  /** Where the pointer is on the drawing, while it is over the canvas. */
  pointer: Point | null = null;
  private readonly awaited = new Map<number, (reply: Reply) => void>();
  private readonly views = new Map<string, ViewportTransform>();
  private sent = 0;

  constructor(
    readonly flow: VueFlowStore,
    private readonly emit: (gesture: Gesture & { id: number }) => void,
  ) {
    this.camera = new Camera(flow, this.scene);
    watch([this.scene.version, this.camera.window, this.camera.far], () => this.draw());
    watch(this.minimap, (shown) => localStorage.setItem("studio-minimap", String(shown)));
  }

  get editable(): boolean {
    return this.scene.page.editable;
  }

  /** Resolves once the server has dealt with the gesture and its changes are in the scene. A refusal is shown. */
  send(gesture: Gesture): Promise<Reply> {
    const id = ++this.sent;
    this.emit({ ...gesture, id });
    return new Promise((resolve) => this.awaited.set(id, resolve));
  }

  answered(id: number, reply: Reply): void {
    if (reply.refusal) this.prompts.refuse(reply.refusal);
    this.awaited.get(id)?.(reply);
    this.awaited.delete(id);
  }

  apply(message: Message): void {
    const { scene, camera, flow } = this;
    const scope = () => (scene.page.crumbs.length ? JSON.stringify(scene.page.crumbs.slice(1)) : "");
    const [left, wasEditable] = [scope(), this.editable];
    scene.apply(message);
    if (message.nodes || message.edges || message.groups || message.notes || message.triggers)
      this.selection.preview(this.selection.current());
    if (this.editable !== wasEditable) {
      for (const node of scene.nodes.values()) scene.unsettled.add(node);
      scene.version.value++;
    }
    if (scope() === left) return;
    if (left) this.views.set(left, { ...flow.viewport.value });
    this.selection.adopt({});
    this.prompts.report.value = null;
    const seen = this.views.get(scope());
    if (seen) {
      camera.fitted = false;
      void flow.setViewport(seen);
    } else if (!camera.lookAtStartIfThin()) this.fit();
  }

  /** Fits twice: the first view decides which edges are routed, and the second makes room for their detours. */
  fit(): void {
    this.camera.fit();
    this.draw();
    this.camera.fit();
  }

  reveal(pieces: (SceneNode | SceneNote)[]): void {
    if (pieces.length) this.camera.reveal(bounds(pieces.map(({ box }) => box.value)));
  }

  revealSelection(): void {
    const { trigger, pieces } = this.selection;
    const box = trigger.value !== null && this.scene.triggerBox(trigger.value);
    if (box) this.camera.reveal(box);
    else this.reveal(pieces);
  }

  focus(): void {
    this.root.value?.focus({ preventScroll: true });
  }

  aim(target: SceneNode | SceneEdge | undefined): void {
    for (const old of this.aimed) if (old !== target) this.aimed.delete(old);
    if (target) this.aimed.add(target);
  }

  private draw(): void {
    const window = this.camera.window.value;
    const wider = window && grow(window, 150);
    const nodes = [...this.scene.nodes.values()].filter(
      (node) => !window || node.held || overlap(window, node.box.value),
    );
    const edges = [...this.scene.edges.values()].filter((edge) => !wider || overlap(wider, span(edge)));
    routeEdges(this.scene, edges, !this.camera.far.value);
    if (!same(nodes, this.drawnNodes.value)) this.drawnNodes.value = nodes;
    if (!same(edges, this.drawnEdges.value)) this.drawnEdges.value = edges;
  }
}
