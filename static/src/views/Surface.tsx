/** The drawing, with what floats over it: breadcrumbs, the toolbar, notices and prompts. */
import { type PropType, defineComponent } from "vue";
import { ALL_COMMANDS, available } from "../gestures/commands";
import { keyCaps, listenToKeys } from "../gestures/keyboard";
import { echoListeners } from "../gestures/pointer";
import type { Stage } from "../stage";
import { Drawing } from "./Drawing";
import { Help } from "./Help";
import { Minimap } from "./Minimap";
import { Picker } from "./Picker";
import { icon, keys, view } from "./parts";

const TOOLS = {
  "Zoom in": "add",
  "Zoom out": "remove",
  "Fit to view": "fit_screen",
  "Lay out the graph": "auto_fix_high",
  Minimap: "map",
  "Find a node": "search",
  "Keyboard shortcuts": "keyboard",
};

const Toolbar = view([], ({ stage }) => (
  <div class="gs-toolbar gs-panel" role="group" aria-label="Canvas tools">
    {Object.entries(TOOLS).map(([title, glyph]) => {
      const command = ALL_COMMANDS.find((candidate) => candidate.title === title)!;
      return (
        available(stage, command) && (
          <button
            key={title}
            class="gs-button"
            type="button"
            aria-label={title}
            title={`${title} (${keyCaps(command.keys[0]).join("+")})`}
            aria-pressed={title === "Minimap" ? stage.minimap.value : undefined}
            onClick={() => command.run(stage, { side: "bottom" })}
          >
            {icon(glyph)}
          </button>
        )
      );
    })}
  </div>
));

const Breadcrumbs = view([], ({ stage }) => {
  const { crumbs } = stage.scene.page;
  return (
    crumbs.length > 1 && (
      <nav class="gs-crumbs gs-panel" aria-label="Subgraphs">
        {crumbs.slice(0, -1).map((name, depth) => [
          <button type="button" onClick={() => stage.send({ do: "leave", depth }).then(() => stage.focus())}>
            {name}
          </button>,
          icon("chevron_right"),
        ])}
        <span aria-current="location">{crumbs.at(-1)}</span>
      </nav>
    )
  );
});

const Notices = view([], ({ stage }) => {
  const { scene, selection, prompts } = stage;
  const notice = prompts.notice.value;
  const report = prompts.report.value;
  const { node, edge, note } = selection;
  const blank =
    stage.editable &&
    scene.nodes.size + scene.notes.size + stage.drafts.size === 2 &&
    !prompts.question.value;
  return (
    <div class="gs-notices">
      {notice && (
        <p class="gs-notice gs-panel" role="alert">
          {icon("block")}
          {notice}
        </p>
      )}
      {report && (
        <div class="gs-report gs-panel" role="status" aria-label={report.title}>
          {icon("info")}
          <div>
            <strong>{report.title}</strong>
            {report.remarks.map((remark) => (
              <p>{remark}</p>
            ))}
          </div>
          <button
            class="gs-button"
            type="button"
            aria-label="Dismiss"
            onClick={() => {
              prompts.report.value = null;
              stage.focus();
            }}
          >
            {icon("close")}
          </button>
        </div>
      )}
      {blank && !notice && <p class="gs-hint">Drag a node here, double-click, or press {keys("/")}</p>}
      <p class="gs-unseen" aria-live="polite">
        {node
          ? `Selected ${node.name}`
          : edge
            ? `Selected the ${edge.look.label} edge from ${edge.look.source} to ${edge.look.target}`
            : note
              ? `Selected the note: ${note.look.value.text}`
              : selection.trigger.value !== null
                ? `Selected the trigger ${selection.trigger.value}`
                : ""}
      </p>
    </div>
  );
});

export const Surface = defineComponent({
  props: { stage: { type: Object as PropType<Stage>, required: true } },
  setup({ stage }) {
    listenToKeys(stage);
    const listeners = echoListeners(stage);
    return () => {
      const { question, help } = stage.prompts;
      return (
        <div
          ref={stage.root}
          class="gs-surface"
          tabindex={0}
          role="application"
          aria-label="Graph canvas. Press the question mark for its keys."
          data-editable={stage.editable}
          {...listeners}
        >
          <Drawing stage={stage} />
          <Breadcrumbs stage={stage} />
          <Toolbar stage={stage} />
          {stage.minimap.value && stage.scene.page.crumbs.length > 0 && <Minimap stage={stage} />}
          <Notices stage={stage} />
          {question.value && <Picker key={question.value.id} stage={stage} question={question.value} />}
          {help.value && <Help stage={stage} />}
        </div>
      );
    };
  },
});
