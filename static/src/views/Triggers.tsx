/** The cards of the schedules and webhooks that start the graph, and their lines into Start. */
import { type Box, boxStyle, onSide, step } from "../geometry";
import type { Fact, TriggerLook } from "../protocol";
import { problemBadge, tile, view } from "./parts";

const ARROW = 7;

function lead(card: Box, start: Box, { direction }: TriggerLook) {
  const [exit, entry] = direction === "TD" ? (["bottom", "top"] as const) : (["right", "left"] as const);
  const [from, tip] = [onSide(card, exit), onSide(start, entry)];
  const base = step(tip, entry, ARROW);
  const half = (direction === "TD" ? base.y - from.y : base.x - from.x) / 2;
  const [out, into] = [step(from, exit, half), step(base, entry, half)];
  const [dx, dy] = direction === "TD" ? [4, 0] : [0, 4];
  return [
    <path
      class="gs-stroke"
      d={`M${from.x} ${from.y}C${out.x} ${out.y} ${into.x} ${into.y} ${base.x} ${base.y}`}
    />,
    <path
      class="gs-arrow"
      d={`M${tip.x} ${tip.y}L${base.x - dx} ${base.y - dy}L${base.x + dx} ${base.y + dy}Z`}
    />,
  ];
}

const fact = ({ label, text, tone, link }: Fact) => (
  <div class="gs-fact" data-fact={label} data-tone={tone} title={text}>
    <span>{label}</span>
    {link ? (
      <a href={link} draggable={false}>
        {text}
      </a>
    ) : (
      <span>{text}</span>
    )}
  </div>
);

const TriggerCard = view<{ name: string }>(["name"], ({ stage, name }) => {
  const { scene, selection } = stage;
  const [look, box, problem] = [
    scene.triggers.get(name),
    scene.triggerBox(name),
    scene.triggerProblems.get(name),
  ];
  return (
    look &&
    box && (
      <div
        class={["gs-node gs-card gs-trigger", { nopan: stage.editable }]}
        role="group"
        aria-label={`${name}, ${look.title}`}
        data-trigger={name}
        data-selected={selection.trigger.value === name || undefined}
        data-problem={problem?.severity}
        data-off={!look.enabled || undefined}
        style={boxStyle(box)}
      >
        <div class="gs-head">
          {tile(look.icon, look.hue)}
          <div class="gs-text">
            <div class="gs-name" title={name.length > 20 ? name : undefined}>
              {name}
            </div>
            <div class="gs-summary" title={look.summary}>
              {look.summary}
            </div>
          </div>
        </div>
        <div class="gs-facts">{scene.firings.get(name)?.map(fact)}</div>
        <span class="gs-badges">
          {!look.enabled && <span class="gs-badge gs-off">Off</span>}
          {problem && problemBadge(problem)}
        </span>
      </div>
    )
  );
});

export const Triggers = view([], ({ stage }) => {
  const { scene } = stage;
  const start = scene.triggers.size ? scene.nodes.get("START") : undefined;
  return (
    <div class="gs-layer gs-triggers">
      {start && (
        <svg aria-hidden="true">
          {[...scene.triggers].map(([name, look]) => (
            <g key={name} class="gs-lead" data-off={!look.enabled || undefined}>
              {lead(scene.triggerBox(name)!, start.box.value, look)}
            </g>
          ))}
        </svg>
      )}
      {[...scene.triggers.keys()].map((name) => (
        <TriggerCard key={name} stage={stage} name={name} />
      ))}
    </div>
  );
});
