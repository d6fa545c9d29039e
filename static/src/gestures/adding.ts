/** Adding a node: dropped from the palette, picked from the search, or following another. */
import { type Box, type Point, centre, grow, overlap } from "../geometry";
import type { Choice } from "../prompts";
import type { Gesture, Port, Recipe } from "../protocol";
import type { SceneNode } from "../scene";
import type { Stage } from "../stage";
import { addNote } from "./noting";
import { behind, cardAt, edgeNear, freeSpot, onEdge, pushOn } from "./placing";

/** The type under which a palette item carries its recipe. */
const RECIPE = "application/x-studio-node";
const NOTE = "note";
const TRIGGER = "trigger";

type Placement = Pick<Extract<Gesture, { do: "add" }>, "after" | "edge" | "moves">;

export function add(stage: Stage, recipe: Recipe, { x, y }: Box, placement: Placement = {}): void {
  void stage.send({ do: "add", recipe, at: [x, y], ...placement });
}

/** The nodes that can be added, and with `withOthers` a note and the triggers too. */
export function offers(stage: Stage, withOthers = false): Choice<Recipe>[] {
  return stage.scene.page.offers
    .filter(({ recipe }) => withOthers || ![NOTE, TRIGGER].includes(recipe.kind))
    .map(({ recipe, ...look }) => ({ value: recipe, ...look }));
}

/** Adds a node at a point, in the middle of the edge there if there is one. */
function addAt(stage: Stage, recipe: Recipe, point: Point): void {
  if (recipe.kind === NOTE) return addNote(stage, point);
  if (recipe.kind === TRIGGER) return addNext(stage, recipe);
  const edge = edgeNear(stage, point);
  if (!edge) return add(stage, recipe, cardAt(point));
  const [box, moves] = onEdge(stage.scene, cardAt(point), edge);
  add(stage, recipe, box, { edge: edge.id, moves });
}

export function addAfter(stage: Stage, recipe: Recipe, node: SceneNode, port: Port): void {
  const { scene } = stage;
  const end = scene.nodes.get("END");
  const box = freeSpot(scene, behind(scene, node), end);
  const moves = end && overlap(grow(box, scene.axes.gap / 2), end.box.value) ? pushOn(scene, box, end) : [];
  add(stage, recipe, box, { after: { node: node.name, port }, moves });
}

/** Adds a node after the selected one or into the selected edge; with neither, in a free spot in view. */
export function addNext(stage: Stage, recipe: Recipe): void {
  if (recipe.kind === NOTE) return addNote(stage);
  if (recipe.kind === TRIGGER)
    return void stage.send({
      do: "add_trigger",
      recipe,
      zone: Intl.DateTimeFormat().resolvedOptions().timeZone,
    });
  const { scene, selection } = stage;
  const node = selection.node;
  const leaving = [...(node?.edges ?? [])].filter((edge) => edge.source === node);
  const ports = node?.look.value.ports.filter((port) => port !== "new") ?? [];
  const free = ports.find((port) => !leaving.some((edge) => edge.look.port === port));
  const onward = leaving.filter((edge) => edge.look.port === "next");
  const into =
    selection.edge ?? (!free && onward.length === 1 && ports[0] === "next" ? onward[0] : undefined);
  if (into) {
    const [box, moves] = onEdge(scene, behind(scene, into.source), into);
    add(stage, recipe, box, { edge: into.id, moves });
  } else if (node && ports.length) addAfter(stage, recipe, node, free ?? ports[0]);
  else add(stage, recipe, freeSpot(scene, cardAt(centre(stage.camera.view.value))));
}

export async function searchToAdd(stage: Stage, point?: Point): Promise<void> {
  if (!stage.editable) return;
  const at = point && stage.camera.toScreen(point);
  const recipe = await stage.prompts.ask({ title: "Add a node", choices: offers(stage, true), at });
  if (recipe && point) addAt(stage, recipe, point);
  else if (recipe) addNext(stage, recipe);
}

export function dragOver(stage: Stage, event: DragEvent): void {
  if (!stage.editable || !event.dataTransfer?.types.includes(RECIPE)) return;
  event.preventDefault();
  event.dataTransfer.dropEffect = "copy";
  stage.aim(edgeNear(stage, stage.camera.toDrawing(event)));
}

export function drop(stage: Stage, event: DragEvent): void {
  const recipe = event.dataTransfer?.getData(RECIPE);
  if (!recipe) return;
  event.preventDefault();
  stage.aim(undefined);
  stage.focus();
  stage.camera.fitted = false;
  addAt(stage, JSON.parse(recipe), stage.camera.toDrawing(event));
}
