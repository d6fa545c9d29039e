/** What is selected. The browser owns it, and tells the server once a gesture has ended. */
import { shallowReactive, shallowRef } from "vue";
import type { SceneNote } from "./notes";
import type { Selected } from "./protocol";
import type { Scene, SceneEdge, SceneNode } from "./scene";

function become(set: Set<string>, wanted: Iterable<string>): void {
  const keep = new Set(wanted);
  for (const key of [...set]) if (!keep.has(key)) set.delete(key);
  for (const key of keep) set.add(key);
}

export class Selection {
  readonly nodes = shallowReactive(new Set<string>());
  readonly edges = shallowReactive(new Set<string>());
  readonly notes = shallowReactive(new Set<string>());
  readonly group = shallowRef<string | null>(null);
  readonly trigger = shallowRef<string | null>(null);
  private told = JSON.stringify(this.current());

  constructor(
    private readonly scene: Scene,
    private readonly tell: (selected: Selected) => void,
  ) {}

  /** The selected node, if there is just one. */
  get node(): SceneNode | undefined {
    return this.nodes.size === 1 ? this.scene.named(this.nodes)[0] : undefined;
  }

  /** The selected edge, if there is just one. */
  get edge(): SceneEdge | undefined {
    return this.edges.size === 1 ? this.scene.edges.get([...this.edges][0]) : undefined;
  }

  /** The selected note, if it is all that is selected. */
  get note(): SceneNote | undefined {
    return this.notes.size === 1 && !this.nodes.size ? this.scene.namedNotes(this.notes)[0] : undefined;
  }

  get pieces(): (SceneNode | SceneNote)[] {
    return [...this.scene.named(this.nodes), ...this.scene.namedNotes(this.notes)];
  }

  current(): Selected {
    return {
      nodes: [...this.nodes],
      edges: [...this.edges],
      notes: [...this.notes],
      group: this.group.value,
      trigger: this.trigger.value,
    };
  }

  /** Changes the selection in the middle of a gesture. */
  preview({ nodes = [], edges = [], notes = [], group = null, trigger = null }: Partial<Selected>): void {
    become(
      this.nodes,
      nodes.filter((name) => this.scene.nodes.has(name)),
    );
    become(
      this.edges,
      edges.filter((id) => this.scene.edges.has(id)),
    );
    become(
      this.notes,
      notes.filter((name) => this.scene.notes.has(name)),
    );
    this.group.value = group === null || this.scene.groups.has(group) ? group : this.renamedGroup();
    this.trigger.value = trigger !== null && this.scene.triggers.has(trigger) ? trigger : null;
  }

  /** A selected group stays selected under a new name, or Delete would take its nodes instead. */
  private renamedGroup(): string | null {
    for (const [name, members] of this.scene.groups)
      if (members.length === this.nodes.size && members.every((node) => this.nodes.has(node))) return name;
    return null;
  }

  set(selected: Partial<Selected>): void {
    this.preview(selected);
    this.commit();
  }

  /** Takes a selection that the server made, and so need not hear of. */
  adopt(selected: Partial<Selected>): void {
    this.preview(selected);
    this.told = JSON.stringify(this.current());
  }

  commit(): void {
    const now = JSON.stringify(this.current());
    if (now === this.told) return;
    this.told = now;
    this.tell(this.current());
  }
}
