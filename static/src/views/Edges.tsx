/** The edges under the nodes, and their labels over all of them. */
import { centre } from "../geometry";
import { arrowhead, pointAt } from "../routing/paths";
import type { Route, SceneEdge } from "../scene";
import type { Stage } from "../stage";
import { view } from "./parts";

function marks({ scene, selection, aimed }: Stage, edge: SceneEdge) {
  const { port } = edge.look;
  return {
    "data-kind": port === "next" || port.startsWith("route:") ? "plain" : port,
    "data-state": scene.lit.get(edge.id) ?? "idle",
    "data-selected": selection.edges.has(edge.id) || undefined,
    "data-aimed": aimed.has(edge) || undefined,
    "data-problem": scene.edgeProblems.get(edge.id)?.severity,
  };
}

function grips(stage: Stage, edge: SceneEdge, { points }: Route) {
  const [tail, head] = [pointAt(points, 15), points.at(-1)!];
  return [
    stage.selection.edges.has(edge.id) && (
      <circle class="gs-grip" data-grip="source" cx={tail.x} cy={tail.y} r={5} />
    ),
    <circle class="gs-grip" data-grip="target" cx={head.x} cy={head.y} r={5} />,
  ];
}

const Line = view<{ edge: SceneEdge; far: boolean }>(["edge", "far"], ({ stage, edge, far }) => {
  const route = edge.route.value;
  if (!route) return null;
  const { source, target, found } = edge.look;
  const identity = { "data-edge": edge.id, "data-from": source, "data-to": target, ...marks(stage, edge) };
  if (far) return <path class="gs-edge gs-stroke" {...identity} d={route.path} />;
  const note = stage.scene.edgeProblems.get(edge.id)?.text ?? (found && `Found in the code of ${source}`);
  return (
    <g class="gs-edge nopan" {...identity}>
      {note && <title>{note}</title>}
      <path class="gs-reach" d={route.path} />
      <path class="gs-stroke" d={route.path} />
      <path class="gs-arrow" d={arrowhead(route.end)} />
      {stage.editable && !found && grips(stage, edge, route)}
    </g>
  );
});

const Label = view<{ edge: SceneEdge }>(["edge"], ({ stage, edge }) => {
  const box = edge.route.value?.label;
  if (!box) return null;
  const { x, y } = centre(box);
  return (
    <span
      class="gs-label nopan"
      data-label-of={edge.id}
      {...marks(stage, edge)}
      style={{ left: `${x}px`, top: `${y}px` }}
    >
      {edge.look.label}
    </span>
  );
});

export const Edges = view([], ({ stage }) => {
  const [edges, far] = [stage.drawnEdges.value, stage.camera.far.value];
  const labelled = far ? [] : edges.filter((edge) => edge.look.label);
  return (
    <div class="gs-layer gs-edges">
      <svg aria-hidden="true">
        {edges.map((edge) => (
          <Line key={edge.id} stage={stage} edge={edge} far={far} />
        ))}
      </svg>
      <div>
        {labelled.map((edge) => (
          <Label key={edge.id} stage={stage} edge={edge} />
        ))}
      </div>
    </div>
  );
});
