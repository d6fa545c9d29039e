/** The view on the drawing: fitting, revealing, and which part is worth drawing. */
import type { VueFlowStore } from "@vue-flow/core";
import { computed, watch } from "vue";
import { type Box, type Point, bounds, centre, encloses, grow } from "./geometry";
import type { Scene } from "./scene";

export const MIN_ZOOM = 0.005;
export const MAX_ZOOM = 2;
const READABLE = 0.45;
const TINY = 0.25;
/** A graph up to this size is always drawn whole and in full. */
const SMALL = 120;
const TOOLBAR_HEIGHT = 32;

export class Camera {
  /** The part of the drawing that is on screen. */
  readonly view = computed<Box>(() => {
    const { x, y, zoom } = this.flow.viewport.value;
    const { width, height } = this.flow.dimensions.value;
    return { x: -x / zoom, y: -y / zoom, w: width / zoom, h: height / zoom };
  });

  private readonly large = computed(() => this.scene.nodes.size > SMALL);

  /** Too far out to read a large graph's cards, so plain boxes stand in for them. */
  readonly far = computed(() => this.large.value && this.zoom < READABLE);

  /** Too far out even for a name in large letters. */
  readonly tiny = computed(() => this.zoom < TINY);

  /** The part to draw, or `null` for all. It has a margin, so that most frames of a pan change nothing. */
  readonly window = computed<Box | null>((last) => {
    if (!this.large.value) return null;
    const view = this.view.value;
    return last && encloses(last, view) && last.w < view.w * 2.5 ? last : grow(view, view.w / 4, view.h / 4);
  });

  /** The view is still the fitted one, and follows the size of the window. */
  fitted = false;

  constructor(
    private readonly flow: VueFlowStore,
    private readonly scene: Scene,
  ) {
    flow.onMoveStart(() => void (this.fitted = false));
    // A panel that opens must not hide part of a graph that was all in view.
    watch(flow.dimensions, (_, { width, height }) => {
      const [all, view] = [bounds(scene.boxes()), this.view.value];
      const wasInView = encloses({ ...view, w: width / this.zoom, h: height / this.zoom }, all);
      if (this.fitted || (wasInView && !encloses(view, all))) this.fit();
    });
  }

  get zoom(): number {
    return this.flow.viewport.value.zoom;
  }

  toDrawing({ clientX, clientY }: { clientX: number; clientY: number }): Point {
    const frame = this.flow.vueFlowRef.value!.getBoundingClientRect();
    const { x, y } = this.view.value;
    return { x: x + (clientX - frame.left) / this.zoom, y: y + (clientY - frame.top) / this.zoom };
  }

  /** From the drawing to pixels within the canvas. */
  toScreen({ x, y }: Point): Point {
    return { x: (x - this.view.value.x) * this.zoom, y: (y - this.view.value.y) * this.zoom };
  }

  lookAt({ x, y }: Point, zoom = this.zoom): void {
    const { width, height } = this.flow.dimensions.value;
    this.fitted = false;
    void this.flow.setViewport({
      x: Math.round(width / 2 - x * zoom),
      y: Math.round(height / 2 - y * zoom),
      zoom,
    });
  }

  zoomBy(factor: number): void {
    this.lookAt(centre(this.view.value), Math.min(MAX_ZOOM, Math.max(MIN_ZOOM, this.zoom * factor)));
  }

  fit(): void {
    const { scene } = this;
    if (!scene.nodes.size) return;
    const routes = [...scene.edges.values()].flatMap((edge) =>
      edge.quality === "fine" ? edge.route.value!.bounds : [],
    );
    const frames = [...scene.groups.keys()].flatMap((group) => scene.frame(group) ?? []);
    this.frame(bounds([...scene.boxes(), ...routes, ...frames]));
    this.fitted = true;
  }

  /** A long, thin graph would fit as a hair's line, so it opens at its start instead. Returns whether it did. */
  lookAtStartIfThin(): boolean {
    const { width, height } = this.flow.dimensions.value;
    const all = bounds(this.scene.boxes());
    const [shortSide, longSide] = [all.w / width, all.h / height].sort((a, b) => a - b);
    if (longSide < 1 / TINY || shortSide > longSide / 8) return false;
    const start = centre(this.scene.nodes.get("START")!.box.value);
    const { along } = this.scene.axes;
    this.lookAt({ ...start, [along]: start[along] + (along === "y" ? height : width) / 2 }, 0.8);
    return true;
  }

  /** Brings a box into view at a size that can be read, moving no more than it must. */
  reveal(box: Box): void {
    const [view, wanted] = [this.view.value, grow(box, 24)];
    if (wanted.w > view.w || wanted.h > view.h) return this.frame(box);
    if (this.far.value || this.tiny.value) return this.frame(box);
    if (encloses(view, box)) return;
    const near = encloses(grow(view, view.w / 2, view.h / 2), box);
    const shift = (from: number, size: number, start: number, room: number) =>
      Math.min(0, from - start) + Math.max(0, from + size - start - room);
    const { x, y } = centre(view);
    const dx = shift(wanted.x, wanted.w, view.x, view.w);
    const dy = shift(wanted.y, wanted.h + TOOLBAR_HEIGHT, view.y, view.h);
    this.lookAt(near ? { x: x + dx, y: y + dy } : centre(box));
  }

  private frame(box: Box): void {
    const { width, height } = this.flow.dimensions.value;
    const zoom = Math.max(
      MIN_ZOOM,
      Math.min(1, (width - 64) / box.w, (height - 40 - TOOLBAR_HEIGHT) / box.h),
    );
    const { x, y } = centre(box);
    this.lookAt({ x, y: y + TOOLBAR_HEIGHT / 2 / zoom }, zoom);
  }
}
