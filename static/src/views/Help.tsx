/** The sheet of shortcuts. */
import { nextTick } from "vue";
import { COMMANDS } from "../gestures/commands";
import { icon, keys, view } from "./parts";

type Row = [title: string, keys: string];

const MOUSE: Row[] = [
  ["Select with a box", "Shift+Drag"],
  ["Add to the selection", "Shift+Click"],
  ["Commands", "Right-click"],
];

export const Help = view([], ({ stage }) => {
  const sections: Record<string, Row[]> = {};
  // What is left of these two on a read-only graph neither draws nor edits.
  const { Draw, Edit, ...others } = COMMANDS;
  const groups = stage.editable ? COMMANDS : { "Selected node": [...Draw, ...Edit], ...others };
  for (const [name, commands] of Object.entries(groups))
    sections[name] = commands
      .filter(({ edits, runs }) => (stage.editable || !edits) && (stage.scene.page.alone || !runs))
      .map(({ title, keys }) => [title, keys[0]]);
  // Pasting is the browser's own command, which the canvas only listens to.
  if (stage.editable) sections.Edit.splice(4, 0, ["Paste", "Mod+v"]);
  const mouse: Row[] = stage.editable ? [["Add a node", "Double-click"], ...MOUSE] : MOUSE;
  const all = Object.entries({ ...sections, Run: stage.scene.page.shortcuts, Mouse: mouse }).filter(
    ([, rows]) => rows.length,
  );
  const close = () => {
    stage.prompts.help.value = false;
    void nextTick(() => stage.focus());
  };
  return (
    <dialog
      class="gs-help gs-panel"
      aria-label="Keyboard shortcuts"
      onClose={close}
      ref={(dialog) => nextTick(() => (dialog as HTMLDialogElement | null)?.showModal())}
      onClick={(event) => event.target === event.currentTarget && close()}
    >
      <header>
        <h2>Keyboard shortcuts</h2>
        <button class="gs-button" type="button" aria-label="Close" onClick={close}>
          {icon("close")}
        </button>
      </header>
      <div tabindex={0}>
        {all.map(([name, rows]) => (
          <section>
            <h3>{name}</h3>
            <dl>
              {rows.map(([title, shortcut]) => (
                <div>
                  <dt>{title}</dt>
                  <dd>{keys(shortcut)}</dd>
                </div>
              ))}
            </dl>
          </section>
        ))}
      </div>
    </dialog>
  );
});
