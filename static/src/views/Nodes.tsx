/** A node's card with its handles, and the plain box that stands in for it from afar. */
import { boxStyle } from "../geometry";
import { MORE, portName } from "../gestures/connecting";
import type { Pin, Port, Run } from "../protocol";
import type { Handle, SceneNode } from "../scene";
import type { Stage } from "../stage";
import { icon, problemBadge, tile, view } from "./parts";

const STATUS_ICONS: Record<Run["status"], string> = {
  idle: "",
  running: "autorenew",
  retrying: "replay",
  waiting: "hourglass_empty",
  paused: "pause_circle",
  done: "check_circle",
  failed: "cancel",
};

const PIN_WORDS: Record<Pin["look"], string> = {
  fresh: "Pinned",
  changed: "Changed",
  unfit: "Does not fit",
  within: "Inside",
};

function marks({ scene, selection, aimed }: Stage, node: SceneNode) {
  const run = scene.runs.get(node.name);
  return {
    "data-node": node.name,
    "data-kind": node.look.value.kind,
    "data-status": run?.status === "retrying" ? "running" : (run?.status ?? "idle"),
    "data-retrying": run?.status === "retrying" || undefined,
    "data-selected": selection.nodes.has(node.name) || undefined,
    "data-aimed": aimed.has(node) || undefined,
    "data-problem": scene.problems.get(node.name)?.severity,
    "data-pin": scene.pins.get(node.name)?.look,
  };
}

function handle({ port, side, x, y, used }: Handle, many: boolean) {
  const label = port === "new" ? "" : port !== "next" ? portName(port) : many ? "then" : "";
  const hint = port === "new" ? "Drag to add a route" : `Drag to connect${label && `: ${label}`}`;
  return (
    <span
      key={port}
      class={["gs-port nodrag", `gs-on-${side}`, { "gs-used": used }]}
      data-port={port}
      title={hint}
      style={{ left: `${x}px`, top: `${y}px` }}
    >
      {port === "new" && icon("add")}
      {label && !used && <span class="gs-port-name">{label}</span>}
    </span>
  );
}

/** The handles that show only under the pointer. */
function spareHandles(node: SceneNode) {
  const { extras } = node.look.value;
  const spare = (port: Port, label: string, glyph: string) => (
    <span key={port} class="gs-port gs-spare nodrag" data-port={port}>
      {icon(glyph)}
      <span class="gs-port-name">{label}</span>
    </span>
  );
  const unhandled = extras.includes("error") && !node.handles.value.some(({ port }) => port === "error");
  return (
    <span class="gs-spares">
      {unhandled && spare("error", "on error", "bolt")}
      {extras.length > 0 && spare(MORE, "other edge", "more_horiz")}
    </span>
  );
}

function cardBody(stage: Stage, node: SceneNode) {
  const { scene } = stage;
  const { name } = node;
  const look = node.look.value;
  const [run, problem, pin] = [scene.runs.get(name), scene.problems.get(name), scene.pins.get(name)];
  const summary = look.summary || look.title;
  return [
    <div class="gs-head" title={look.description || undefined}>
      {tile(look.icon, look.hue)}
      <div class="gs-text">
        <div class="gs-name" title={name.length > 16 ? name : undefined}>
          {name}
        </div>
        <div class="gs-summary" title={summary.length > 22 ? summary : undefined}>
          {summary}
        </div>
      </div>
      {run && run.status !== "idle" ? (
        <span class="gs-status" role="img" aria-label={run.status}>
          {icon(STATUS_ICONS[run.status])}
        </span>
      ) : (
        look.kind === "subgraph" && (
          <span class="gs-status" title="Double-click to open">
            {icon("open_in_full")}
          </span>
        )
      )}
    </div>,
    run?.line && (
      <div class="gs-line" title={run.line}>
        {run.line}
      </div>
    ),
    run?.progress != null && (
      <progress class="gs-progress" value={run.progress} aria-label={`Progress of ${name}`} />
    ),
    <span class="gs-badges">
      {pin && (
        <span class="gs-badge gs-pin" data-look={pin.look} role="img" aria-label={pin.text} title={pin.text}>
          {icon("push_pin")}
          {PIN_WORDS[pin.look]}
        </span>
      )}
      {look.interrupt && (
        <span class="gs-badge" role="img" aria-label={look.interrupt} title={look.interrupt}>
          {icon("pause")}
        </span>
      )}
      {problem && problemBadge(problem)}
    </span>,
    <button
      class="gs-breakpoint nodrag"
      type="button"
      tabindex={-1}
      title="Breakpoint"
      disabled={scene.page.fixedBreakpoints}
      aria-label={`Breakpoint on ${name}`}
      aria-pressed={scene.breakpoints.has(name)}
      onClick={() => stage.send({ do: "breakpoint", node: name })}
    />,
  ];
}

export const Card = view<{ node: SceneNode }>(["node"], ({ stage, node }) => {
  const look = node.look.value;
  const run = stage.scene.runs.get(node.name);
  const handles = node.handles.value;
  const routed = look.ports.some((port) => port !== "next");
  return (
    <div
      {...marks(stage, node)}
      role="group"
      aria-label={`${node.name}, ${look.title}`}
      class={[`gs-node gs-${look.shape}`, { "gs-with-line": run?.line }]}
      style={{ "--heat": run?.heat ?? undefined }}
    >
      {look.shape === "pill" ? look.title : cardBody(stage, node)}
      {stage.editable && [handles.map((one) => handle(one, routed)), spareHandles(node)]}
    </div>
  );
});

const PlainNode = view<{ node: SceneNode }>(["node"], ({ stage, node }) =>
  stage.lifted.has(node) ? null : (
    <div
      {...marks(stage, node)}
      class="gs-plain"
      style={`${boxStyle(node.box.value)};--hue:${node.look.value.hue}`}
    />
  ),
);

export const PlainNodes = view([], ({ stage }) => (
  <div class={["gs-layer", { "gs-named": !stage.camera.tiny.value }]}>
    {(stage.camera.far.value ? stage.drawnNodes.value : []).map((node) => (
      <PlainNode key={node.key} stage={stage} node={node} />
    ))}
  </div>
));
