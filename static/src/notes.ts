/** A note in the scene, and the text that is being typed into one. */
import { shallowRef } from "vue";
import type { Box } from "./geometry";
import type { NoteLook } from "./protocol";
import type { Stage } from "./stage";
import { keepUnsent, takeUnsent } from "./unsent";

/** These match `Note` in studio/graph/model.py. */
export const NOTE_WIDTH = { usual: 240, least: 120, most: 1200 };
export const NOTE_HEIGHT = 42;

export class SceneNote {
  readonly look;
  readonly box;
  /** Drags that the server has not confirmed. */
  held = 0;

  constructor(
    readonly name: string,
    look: NoteLook,
  ) {
    this.look = shallowRef(look);
    this.box = shallowRef<Box>(look.box);
  }
}

let draftCount = 0;

/** Lives from the first key until the server has the last, so that no text is ever only on its way. */
export class NoteDraft {
  readonly id = ++draftCount;
  readonly name;
  readonly text;
  readonly open = shallowRef(true);
  private saved: string;
  private saving = false;
  private refused = false;
  private readonly path: string[];

  constructor(
    private readonly stage: Stage,
    readonly box: Box,
    private readonly node: string | null,
    note?: SceneNote,
  ) {
    this.name = shallowRef(note?.name ?? null);
    this.text = shallowRef((this.saved = note?.look.value.text ?? ""));
    this.path = stage.scene.page.crumbs.slice(1);
    stage.drafts.add(this);
  }

  /** Goes on with the notes that were being written when the page was reloaded. */
  static resume(stage: Stage): void {
    for (const { name, text, was, box, node } of takeUnsent(stage.scene.page.crumbs.slice(1))) {
      const draft = new NoteDraft(stage, box, node);
      draft.name.value = name;
      draft.saved = was;
      draft.type(text);
    }
  }

  type(text: string): void {
    this.text.value = text;
    this.keep();
    void this.save();
  }

  finish(): void {
    this.open.value = false;
    void this.save();
  }

  /** Text that the server has refused stays on show, until Escape gives it up. */
  escape(): void {
    if (this.refused) {
      this.stage.drafts.delete(this);
      keepUnsent(this.id, null);
    }
    this.stage.focus();
  }

  private keep(): void {
    const { box, node, path, saved: was } = this;
    const [name, text] = [this.name.value, this.text.value];
    keepUnsent(this.id, text.trim() && text !== was ? { name, text, was, box, node, path } : null);
  }

  private async save(): Promise<void> {
    if (this.saving || !this.stage.drafts.has(this)) return;
    const [name, text, done] = [this.name.value, this.text.value, !this.open.value];
    const due = text.trim() ? text !== this.saved : done && name !== null;
    if (!due) return void (done && this.stage.drafts.delete(this));
    this.saving = true;
    const { x, y, w } = this.box;
    const reply = await this.stage.send({
      do: "write_note",
      ...{ name, text, done, was: this.saved, at: [x, y], width: w, node: this.node },
      ...{ path: this.path, series: `note ${this.id}` },
    });
    this.saving = false;
    this.refused = reply.refusal !== null;
    if (this.refused) return void (this.open.value = true);
    this.name.value = text.trim() ? reply.text : null;
    this.saved = text;
    this.keep();
    await this.save();
  }
}
