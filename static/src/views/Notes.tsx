/** Notes, the lines to their nodes, and the box in which one is written. */
import { nextTick } from "vue";
import type { Box } from "../geometry";
import type { NoteDraft, SceneNote } from "../notes";
import { view } from "./parts";

const placeOf = ({ x, y, w }: Box) => ({ left: `${x}px`, top: `${y}px`, width: `${w}px` });

/** The shortest line between two boxes. */
function leader(from: Box, to: Box): string {
  const ends = (at: "x" | "y", size: "w" | "h") => {
    const middle = (Math.max(from[at], to[at]) + Math.min(from[at] + from[size], to[at] + to[size])) / 2;
    return [from, to].map((box) => Math.min(Math.max(middle, box[at]), box[at] + box[size]));
  };
  const [xs, ys] = [ends("x", "w"), ends("y", "h")];
  return `M${xs[0]} ${ys[0]}L${xs[1]} ${ys[1]}`;
}

const Note = view<{ note: SceneNote }>(["note"], ({ stage, note }) => {
  const { text, node } = note.look.value;
  if ([...stage.drafts].some((draft) => draft.name.value === note.name)) return null;
  return (
    <div
      class={["gs-note", { nopan: stage.editable }]}
      role="note"
      aria-label={node === null ? "Note" : `Note on ${node}`}
      data-note={note.name}
      data-selected={stage.selection.notes.has(note.name) || undefined}
      style={placeOf(note.box.value)}
    >
      {text.trimEnd()}
      {stage.editable && <span class="gs-note-grip" data-widen title="Drag to change the width" />}
    </div>
  );
});

const Leaders = view([], ({ stage: { scene } }) => (
  <svg aria-hidden="true">
    {[...scene.notes.values()].map((note) => {
      const node = note.look.value.node !== null && scene.nodes.get(note.look.value.node);
      return node && <path key={note.name} class="gs-leader" d={leader(note.box.value, node.box.value)} />;
    })}
  </svg>
));

export const Notes = view([], ({ stage }) => (
  <div class="gs-layer gs-notes">
    <Leaders stage={stage} />
    {[...stage.scene.notes.values()].map((note) => (
      <Note key={note.name} stage={stage} note={note} />
    ))}
  </div>
));

const focused = new WeakSet<HTMLElement>();

function focusOnce(field: unknown): void {
  if (!(field instanceof HTMLElement) || focused.has(field)) return;
  focused.add(field);
  void nextTick(() => field.focus({ preventScroll: true }));
}

const Draft = view<{ draft: NoteDraft }>(["draft"], ({ draft }) => (
  // The text is there twice: unseen, it gives the box its height.
  <div class="gs-note gs-writing nopan" style={placeOf(draft.box)}>
    <span aria-hidden="true">{draft.text.value} </span>
    <textarea
      aria-label="Text of the note"
      placeholder="Write a note"
      value={draft.text.value}
      readonly={!draft.open.value}
      ref={focusOnce}
      onInput={(event) => draft.type((event.target as HTMLTextAreaElement).value)}
      onBlur={() => document.hasFocus() && draft.finish()}
      onKeydown={(event) => {
        if (event.key !== "Escape" || event.isComposing) return;
        event.preventDefault();
        draft.escape();
      }}
    />
  </div>
));

export const Drafts = view([], ({ stage }) => (
  <div class="gs-layer gs-drafts">
    {[...stage.drafts].map((draft) => (
      <Draft key={draft.id} stage={stage} draft={draft} />
    ))}
  </div>
));
