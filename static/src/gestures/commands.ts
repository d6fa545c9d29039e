/** Every command with its keys. The keyboard, the context menu, the toolbar and the help sheet all read this list. */
import { GRID, OUTWARD, type Point, type Side } from "../geometry";
import type { Stage } from "../stage";
import { searchToAdd } from "./adding";
import { copy, duplicate } from "./clipboard";
import { changeTarget, changeWay, connectByKeys } from "./connecting";
import { nudge } from "./moving";
import { groupSelection, makeSubgraph, rename, ungroupSelection } from "./naming";
import { addNote, attach, editNote, widen } from "./noting";
import { find, nextEdge, walk } from "./selecting";

export interface Command {
  title: string;
  /** The first is the one that is shown. `Arrows` stands for all four. */
  keys: string[];
  /** Only commands with an icon are in the context menu. */
  icon?: string;
  edits?: boolean;
  /** Only where nodes can be run alone. */
  runs?: boolean;
  /** Works wherever the focus is on the page, unless in a text field or a dialog. */
  anywhere?: boolean;
  when?: (stage: Stage) => unknown;
  run: (stage: Stage, detail: { side: Side; point?: Point }) => unknown;
}

const nodes = ({ selection }: Stage) => selection.nodes.size;
const node = ({ selection }: Stage) => selection.node;
const card = (stage: Stage) => node(stage)?.look.value.shape === "card";
const edge = ({ selection }: Stage) => selection.edge;
const note = ({ selection }: Stage) => selection.note;
const trigger = ({ selection }: Stage) => selection.trigger.value !== null;
const pieces = (stage: Stage) => nodes(stage) || stage.selection.notes.size;
const anything = (stage: Stage) => pieces(stage) || stage.selection.edges.size || trigger(stage);
const grouped = ({ scene, selection }: Stage) =>
  [...scene.groups.values()].flat().some((name) => selection.nodes.has(name));

function remove(stage: Stage): void {
  const { nodes, edges, notes, group, trigger } = stage.selection.current();
  if (trigger !== null) void stage.send({ do: "remove_trigger", name: trigger });
  else if (group === null) void stage.send({ do: "remove", nodes, edges, notes });
  else ungroupSelection(stage);
}

export async function arrange(stage: Stage): Promise<void> {
  const direction = await stage.prompts.ask<"TD" | "LR">({
    title: "Lay out the graph",
    choices: [
      { value: "TD", title: "Top down", icon: "south" },
      { value: "LR", title: "Left to right", icon: "east" },
    ],
  });
  if (!direction) return;
  await stage.send({ do: "arrange", direction });
  stage.fit();
}

function back(stage: Stage): void {
  const depth = stage.scene.page.crumbs.length - 1;
  if (stage.prompts.report.value) stage.prompts.report.value = null;
  else if (anything(stage) || !depth) stage.selection.set({});
  else void stage.send({ do: "leave", depth: depth - 1 });
}

export const COMMANDS: Record<string, Command[]> = {
  Draw: [
    {
      title: "Add a node",
      keys: ["/", "n"],
      icon: "add",
      edits: true,
      anywhere: true,
      run: (stage, { point }) => searchToAdd(stage, nodes(stage) ? undefined : point),
    },
    {
      title: "Connect to…",
      keys: ["c"],
      icon: "trending_flat",
      edits: true,
      when: (stage) => node(stage) ?? edge(stage),
      run: (stage) =>
        node(stage) ? connectByKeys(stage, node(stage)!, false) : changeTarget(stage, edge(stage)!),
    },
    {
      title: "Route, error or other edge…",
      keys: ["Shift+c"],
      icon: "alt_route",
      edits: true,
      when: (stage) => node(stage) ?? edge(stage),
      run: (stage) =>
        node(stage) ? connectByKeys(stage, node(stage)!, true) : changeWay(stage, edge(stage)!),
    },
    {
      title: "Open",
      keys: ["Enter"],
      icon: "open_in_full",
      when: (stage) => card(stage) || trigger(stage),
      run: (stage) =>
        stage.send(
          trigger(stage)
            ? { do: "open_trigger", name: stage.selection.trigger.value! }
            : { do: "activate", node: node(stage)!.name },
        ),
    },
    {
      title: "Rename",
      keys: ["F2"],
      icon: "edit",
      edits: true,
      run: rename,
      when: (stage) => card(stage) || trigger(stage) || stage.selection.group.value !== null,
    },
    {
      title: "Run this node",
      keys: ["F9"],
      icon: "play_arrow",
      runs: true,
      when: (stage) => stage.scene.page.alone?.includes(node(stage)?.look.value.kind ?? "") ?? false,
      run: (stage) => stage.send({ do: "run", node: node(stage)!.name }),
    },
    {
      title: "Breakpoint",
      keys: ["b"],
      icon: "adjust",
      when: (stage) => card(stage) && !stage.scene.page.fixedBreakpoints,
      run: (stage) => stage.send({ do: "breakpoint", node: node(stage)!.name }),
    },
    {
      title: "Move",
      keys: ["Shift+Arrows"],
      edits: true,
      when: pieces,
      run: (stage, { side }) => nudge(stage, { x: OUTWARD[side].x * GRID, y: OUTWARD[side].y * GRID }),
    },
    { title: "Lay out the graph", keys: ["l"], edits: true, run: arrange },
  ],
  Notes: [
    {
      title: "Add a note",
      keys: ["t"],
      icon: "sticky_note_2",
      edits: true,
      run: (stage, { point }) =>
        addNote(stage, node(stage) ? undefined : (point ?? stage.pointer ?? undefined)),
    },
    {
      title: "Edit the note",
      keys: ["Enter", "F2"],
      icon: "edit",
      edits: true,
      when: note,
      run: (stage) => editNote(stage, note(stage)!),
    },
    {
      title: "Attach to a node…",
      keys: ["c"],
      icon: "link",
      edits: true,
      when: note,
      run: (stage) => attach(stage, note(stage)!),
    },
    {
      title: "Wider",
      keys: ["]"],
      edits: true,
      when: note,
      run: (stage) => widen(stage, note(stage)!, 2 * GRID),
    },
    {
      title: "Narrower",
      keys: ["["],
      edits: true,
      when: note,
      run: (stage) => widen(stage, note(stage)!, -2 * GRID),
    },
  ],
  Edit: [
    {
      title: "Undo",
      keys: ["Mod+z"],
      edits: true,
      anywhere: true,
      run: (stage) => stage.send({ do: "undo" }),
    },
    {
      title: "Redo",
      keys: ["Mod+Shift+z", "Mod+y"],
      edits: true,
      anywhere: true,
      run: (stage) => stage.send({ do: "redo" }),
    },
    { title: "Copy", keys: ["Mod+c"], icon: "content_copy", when: pieces, run: copy },
    {
      title: "Cut",
      keys: ["Mod+x"],
      edits: true,
      when: pieces,
      run(stage) {
        const { nodes, notes } = stage.selection.current();
        void copy(stage);
        void stage.send({ do: "remove", nodes, edges: [], notes });
      },
    },
    {
      title: "Duplicate",
      keys: ["Mod+d"],
      icon: "control_point_duplicate",
      edits: true,
      when: pieces,
      run: duplicate,
    },
    { title: "Group", keys: ["Mod+g"], icon: "crop_free", edits: true, when: nodes, run: groupSelection },
    {
      title: "Ungroup",
      keys: ["Mod+Shift+g"],
      icon: "layers_clear",
      edits: true,
      when: grouped,
      run: ungroupSelection,
    },
    { title: "Make a subgraph", keys: ["s"], icon: "schema", edits: true, when: nodes, run: makeSubgraph },
    {
      title: "Delete",
      keys: ["Delete", "Backspace"],
      icon: "delete_outline",
      edits: true,
      when: anything,
      run: remove,
    },
  ],
  Select: [
    { title: "Go to the nearest node", keys: ["Arrows"], run: (stage, { side }) => walk(stage, side) },
    { title: "Go through a node's edges", keys: ["e"], run: nextEdge },
    { title: "Find a node", keys: ["Mod+f"], run: find },
    {
      title: "Select all",
      keys: ["Mod+a"],
      run: ({ selection, scene }) =>
        selection.set({ nodes: [...scene.nodes.keys()], notes: [...scene.notes.keys()] }),
    },
    { title: "Deselect, or leave a subgraph", keys: ["Escape"], run: back },
  ],
  View: [
    { title: "Fit to view", keys: ["f"], run: (stage) => stage.fit() },
    { title: "Zoom in", keys: ["+", "="], run: (stage) => stage.camera.zoomBy(1.25) },
    { title: "Zoom out", keys: ["-"], run: (stage) => stage.camera.zoomBy(0.8) },
    { title: "Minimap", keys: ["m"], run: ({ minimap }) => (minimap.value = !minimap.value) },
    {
      title: "Keyboard shortcuts",
      keys: ["?"],
      anywhere: true,
      run: ({ prompts }) => (prompts.help.value = true),
    },
  ],
};

export const ALL_COMMANDS = Object.values(COMMANDS).flat();

export function available(stage: Stage, command: Command): boolean {
  return (stage.editable || !command.edits) && Boolean(command.when?.(stage) ?? !command.when);
}

export async function showMenu(stage: Stage, point: Point): Promise<void> {
  const choices = ALL_COMMANDS.filter((command) => command.icon && available(stage, command));
  if (!anything(stage)) return searchToAdd(stage, point);
  if (!choices.length) return;
  const command = await stage.prompts.ask({
    title: "Commands",
    at: stage.camera.toScreen(point),
    choices: choices.map((value) => ({ value, title: value.title, icon: value.icon, keys: value.keys[0] })),
  });
  command?.run(stage, { side: "bottom", point });
}
