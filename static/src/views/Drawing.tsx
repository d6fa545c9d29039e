/** Vue Flow, which pans, zooms and drags. It is handed only the cards that are in view. */
import { type NodeProps, VueFlow } from "@vue-flow/core";
import { type PropType, computed, defineComponent, h, markRaw, watch } from "vue";
import { MAX_ZOOM, MIN_ZOOM } from "../camera";
import { boxStyle } from "../geometry";
import { followDrags } from "../gestures/moving";
import { pointerListeners } from "../gestures/pointer";
import type { SceneNode } from "../scene";
import type { Stage } from "../stage";
import { Edges } from "./Edges";
import { Card, PlainNodes } from "./Nodes";
import { Drafts, Notes } from "./Notes";
import { view } from "./parts";
import { Triggers } from "./Triggers";

const DOT_GAP = 20;

const SETTINGS = {
  minZoom: MIN_ZOOM,
  maxZoom: MAX_ZOOM,
  nodeDragThreshold: 0,
  zoomOnDoubleClick: false,
  // The scene owns positions and the selection, since they also cover the nodes that are out of view.
  applyDefault: false,
  elementsSelectable: false,
  nodesFocusable: false,
  disableKeyboardA11y: true,
  deleteKeyCode: null,
  selectionKeyCode: null,
  multiSelectionKeyCode: null,
  panActivationKeyCode: null,
  zoomActivationKeyCode: null,
};

const Dots = view([], ({ stage }) => {
  const { x, y, zoom } = stage.flow.viewport.value;
  const gap = DOT_GAP * zoom * 2 ** Math.max(0, Math.ceil(Math.log2(0.7 / zoom)));
  return (
    <div
      class="gs-dots"
      style={{ backgroundSize: `${gap}px ${gap}px`, transform: `translate(${x % gap}px,${y % gap}px)` }}
    />
  );
});

const Group = view<{ name: string }>(["name"], ({ stage, name }) => {
  const frame = stage.scene.frame(name);
  return (
    frame && (
      <div
        class="gs-group"
        data-selected={stage.selection.group.value === name || undefined}
        style={boxStyle(frame)}
      >
        <span class="nopan" data-group={name}>
          {name}
        </span>
      </div>
    )
  );
});

const Groups = view([], ({ stage }) => (
  <div class="gs-layer gs-groups">
    {[...stage.scene.groups.keys()].map((name) => (
      <Group key={name} stage={stage} name={name} />
    ))}
  </div>
));

const Sketches = view([], ({ stage: { draft, marquee } }) => (
  <div class="gs-layer">
    {draft.value && (
      <svg aria-hidden="true">
        <path class="gs-draft" d={draft.value} />
      </svg>
    )}
    {marquee.value && <div class="gs-marquee" style={boxStyle(marquee.value)} />}
  </div>
));

/** Keeps Vue Flow's nodes in step with the cards to draw. */
function supplyCards(stage: Stage): void {
  const { flow, camera, scene } = stage;
  const cards = computed(() =>
    camera.far.value
      ? [...stage.lifted].filter((node) => scene.nodes.get(node.name) === node)
      : stage.drawnNodes.value,
  );
  watch([cards, scene.version], ([wanted]) => {
    const keys = new Set(wanted.map((node) => node.key));
    const changes: Parameters<typeof flow.applyNodeChanges>[0] = [];
    for (const { id } of flow.nodes.value) if (!keys.has(id)) changes.push({ type: "remove", id });
    if (changes.length) flow.applyNodeChanges(changes);
    const fresh = [];
    for (const node of wanted) {
      const { x, y, w, h } = node.box.value;
      const shown = flow.findNode(node.key);
      // With its size given, a card shows at once rather than after it has been measured.
      if (!shown)
        fresh.push({
          id: node.key,
          type: "card",
          position: { x, y },
          dimensions: { width: w, height: h },
          data: markRaw({ node }),
        });
      else if (shown.position.x !== x || shown.position.y !== y) shown.position = { x, y };
    }
    if (fresh.length) flow.addNodes(fresh);
  });
  flow.onNodesChange((changes) => {
    const added = changes.filter((change) => change.type === "add");
    if (added.length) flow.applyNodeChanges(added);
  });
}

export const Drawing = defineComponent({
  props: { stage: { type: Object as PropType<Stage>, required: true } },
  setup({ stage }) {
    supplyCards(stage);
    followDrags(stage);
    const listeners = pointerListeners(stage);
    const slots = {
      "node-card": ({ data }: NodeProps<{ node: SceneNode }>) => <Card stage={stage} node={data.node} />,
      "zoom-pane": () => [
        <Groups stage={stage} />,
        <Notes stage={stage} />,
        <Edges stage={stage} />,
        <Triggers stage={stage} />,
        <PlainNodes stage={stage} />,
        <Sketches stage={stage} />,
        <Drafts stage={stage} />,
      ],
    };
    return () => (
      <div class={["gs-drawing", { "gs-far": stage.camera.far.value }]} {...listeners}>
        <Dots stage={stage} />
        {h(VueFlow, { ...SETTINGS, id: stage.flow.id, nodesDraggable: stage.editable }, slots)}
      </div>
    );
  },
});
