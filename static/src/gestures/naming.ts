/** The edits that ask for a name: renaming, grouping and making a subgraph. */
import type { Stage } from "../stage";

export async function rename(stage: Stage): Promise<void> {
  const { group, trigger, node } = stage.selection;
  const old = group.value ?? trigger.value ?? node?.name;
  if (old === undefined) return;
  const what = group.value !== null ? "group" : trigger.value !== null ? "trigger" : "node";
  const gesture = what === "node" ? "rename" : (`rename_${what}` as const);
  const name = await stage.prompts.ask({
    title: `Rename the ${what}`,
    text: old,
    typed: (text) => ({ value: text, title: text, hint: "New name", icon: "edit" }),
  });
  if (name && name !== old) await stage.send({ do: gesture, old, new: name });
}

export async function groupSelection(stage: Stage): Promise<void> {
  const nodes = [...stage.selection.nodes];
  const choice = (name: string, hint: string) => ({ value: name, title: name, hint, icon: "crop_free" });
  const name = await stage.prompts.ask({
    title: "Name the group",
    choices: [...stage.scene.groups.keys()].map((group) => choice(group, "Add to this group")),
    typed: (text) => choice(text, "New group"),
  });
  if (name) await stage.send({ do: "group", name, nodes });
}

export async function makeSubgraph(stage: Stage): Promise<void> {
  const { nodes, notes, group } = stage.selection.current();
  const { text: free, refusal } = await stage.send({ do: "check_subgraph", nodes });
  if (refusal) return;
  const name = await stage.prompts.ask({
    title: "Name the subgraph",
    text: group ?? free!,
    typed: (text) => ({ value: text, title: text, hint: "Move the nodes to a new file", icon: "schema" }),
  });
  if (name) await stage.send({ do: "make_subgraph", name, nodes, notes });
}

export function ungroupSelection(stage: Stage): void {
  void stage.send({ do: "group", name: null, nodes: [...stage.selection.nodes] });
}
