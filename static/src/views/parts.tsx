/** The small pieces that the views share. */
import type { FunctionalComponent, VNodeChild } from "vue";
import { keyCaps } from "../gestures/keyboard";
import type { Problem } from "../protocol";
import type { Stage } from "../stage";

/** A component that is drawn again only when its props, or the reactive values that it reads, change. */
export function view<Props extends object = object>(
  names: (keyof Props & string)[],
  render: (props: Props & { stage: Stage }) => VNodeChild,
): FunctionalComponent<Props & { stage: Stage }> {
  return Object.assign(render, { props: ["stage", ...names] }) as FunctionalComponent<
    Props & { stage: Stage }
  >;
}

export const icon = (name: string, classes = "") => (
  <i class={`material-icons notranslate gs-icon ${classes}`} aria-hidden="true">
    {name}
  </i>
);

export const tile = (name: string, hue = "var(--gs-muted)") => (
  <span class="gs-tile" style={{ "--hue": hue }}>
    {icon(name)}
  </span>
);

export const problemBadge = ({ severity, text }: Problem) => (
  <span class={`gs-badge gs-${severity}`} role="img" aria-label={text} title={text}>
    {icon("priority_high")}
  </span>
);

export const keys = (shortcut: string) => (
  <span class="gs-keys">
    {keyCaps(shortcut).map((cap) => (
      <kbd>{cap}</kbd>
    ))}
  </span>
);
