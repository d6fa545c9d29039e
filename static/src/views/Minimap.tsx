/** The whole graph in small, with the part in view marked. Pressing on it moves the view. */
import { type PropType, computed, defineComponent, shallowRef, watchPostEffect } from "vue";
import { type Box, bounds, boxStyle, centre, grow } from "../geometry";
import type { Stage } from "../stage";

const SIZE = { w: 180, h: 120 };
const NOTE_HUE = "#ecd67a";

export const Minimap = defineComponent({
  props: { stage: { type: Object as PropType<Stage>, required: true } },
  setup({ stage: { scene, camera } }) {
    const canvas = shallowRef<HTMLCanvasElement>();
    const lens = computed(() => {
      const all = grow(bounds(scene.boxes()), 80);
      return { middle: centre(all), scale: Math.min(SIZE.w / all.w, SIZE.h / all.h) };
    });
    const shrink = ({ x, y, w, h }: Box): Box => {
      const { middle, scale } = lens.value;
      return {
        x: SIZE.w / 2 + (x - middle.x) * scale,
        y: SIZE.h / 2 + (y - middle.y) * scale,
        w: w * scale,
        h: h * scale,
      };
    };
    watchPostEffect(() => {
      const pen = canvas.value?.getContext("2d");
      if (!pen) return;
      pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
      pen.clearRect(0, 0, SIZE.w, SIZE.h);
      pen.fillStyle = NOTE_HUE;
      for (const note of scene.notes.values()) {
        const { x, y, w, h } = shrink(note.box.value);
        pen.fillRect(x, y, w, h);
      }
      for (const [name, { hue }] of scene.triggers) {
        const { x, y, w, h } = shrink(scene.triggerBox(name)!);
        pen.fillStyle = hue;
        pen.fillRect(x, y, w, h);
      }
      for (const node of scene.nodes.values()) {
        const { x, y, w, h } = shrink(node.box.value);
        pen.fillStyle = node.look.value.hue;
        pen.fillRect(x, y, Math.max(w, 1), Math.max(h, 1));
      }
    });
    const steer = (event: PointerEvent) => {
      if (event.buttons !== 1) return;
      canvas.value!.setPointerCapture(event.pointerId);
      const { middle, scale } = lens.value;
      camera.lookAt({
        x: middle.x + (event.offsetX - SIZE.w / 2) / scale,
        y: middle.y + (event.offsetY - SIZE.h / 2) / scale,
      });
    };
    return () => (
      <div class="gs-minimap gs-panel" role="img" aria-label="Minimap">
        <canvas
          ref={canvas}
          width={SIZE.w * devicePixelRatio}
          height={SIZE.h * devicePixelRatio}
          style={{ width: `${SIZE.w}px`, height: `${SIZE.h}px` }}
          onPointerdown={steer}
          onPointermove={steer}
        />
        <div style={boxStyle(shrink(camera.view.value))} />
      </div>
    );
  },
});
