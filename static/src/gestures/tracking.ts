/** Follows the pointer through one drag, panning when it nears the border. Escape calls the drag off. */
import { type Point, distance } from "../geometry";
import type { SceneNote } from "../notes";
import type { SceneEdge, SceneNode } from "../scene";
import type { Stage } from "../stage";

export interface Drag {
  move(point: Point, event: PointerEvent): void;
  /** `dragged` is false if it was only a click. */
  drop(point: Point, event: PointerEvent, dragged: boolean): void;
  cancel(): void;
}

/** A hand shakes this many pixels in a click. */
export const SLACK = 4;
const BORDER = 24;
const PAN_SPEED = 10;

/** A mouse event's `x` and `y` are its place on the screen. */
const strayed = (first: MouseEvent, now: MouseEvent) => distance(first, now) > SLACK;

/** Waits for the end of a press that Vue Flow handles, as a pan or the drag of a card. */
export function onRelease(first: PointerEvent, then: (dragged: boolean) => void): void {
  const over = new AbortController();
  const listening = { signal: over.signal, capture: true };
  let dragged = false;
  const end = () => {
    over.abort();
    then(dragged);
  };
  addEventListener("pointermove", (event) => (dragged ||= strayed(first, event)), listening);
  addEventListener("pointerup", end, listening);
  addEventListener("pointercancel", end, listening);
}

export function track(stage: Stage, first: PointerEvent, drag: Drag): void {
  // Without the mouse events that would follow, Vue Flow neither pans nor drags.
  first.preventDefault();
  stage.focus();
  const over = new AbortController();
  const listening = { signal: over.signal, capture: true };
  const frame = stage.root.value!.getBoundingClientRect();
  let [last, dragged] = [first, false];

  const pan = () => {
    if (over.signal.aborted) return;
    const push = (at: number, low: number, high: number) =>
      PAN_SPEED * (+(at < low + BORDER) - +(at > high - BORDER));
    const by = {
      x: push(last.clientX, frame.left, frame.right),
      y: push(last.clientY, frame.top, frame.bottom),
    };
    if (dragged && (by.x || by.y) && stage.flow.panBy(by)) drag.move(stage.camera.toDrawing(last), last);
    requestAnimationFrame(pan);
  };
  const cancel = () => {
    over.abort();
    drag.cancel();
  };
  pan();
  addEventListener(
    "pointermove",
    (event) => {
      last = event;
      dragged ||= strayed(first, event);
      if (dragged) drag.move(stage.camera.toDrawing(event), event);
    },
    listening,
  );
  addEventListener(
    "pointerup",
    (event) => {
      over.abort();
      drag.drop(stage.camera.toDrawing(event), event, dragged);
    },
    listening,
  );
  addEventListener("pointercancel", cancel, listening);
  addEventListener(
    "keydown",
    (event) => {
      if (event.key !== "Escape") return;
      event.stopPropagation();
      cancel();
    },
    listening,
  );
}

/** The value of a `data-` attribute on the event's target or around it. */
export function marked(event: Event, name: string): string | undefined {
  return (event.target as Element).closest(`[data-${name}]`)?.getAttribute(`data-${name}`) ?? undefined;
}

export function nodeOf(stage: Stage, event: Event): SceneNode | undefined {
  const name = marked(event, "node");
  return name === undefined ? undefined : stage.scene.nodes.get(name);
}

export function noteOf(stage: Stage, event: Event): SceneNote | undefined {
  const name = marked(event, "note");
  return name === undefined ? undefined : stage.scene.notes.get(name);
}

export function edgeOf(stage: Stage, event: Event): SceneEdge | undefined {
  return stage.scene.edges.get(marked(event, "edge") ?? marked(event, "label-of") ?? "");
}

export const onEmptySpace = (event: Event): boolean => (event.target as Element).matches(".vue-flow__pane");
