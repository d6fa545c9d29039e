/** Drawing an edge from a handle, moving an edge's end, and doing either from the keyboard. */
import { type Point, encloses, grow, onSide } from "../geometry";
import type { Choice } from "../prompts";
import type { Port, Recipe } from "../protocol";
import { curve } from "../routing/paths";
import { type End, type SceneEdge, SceneNode } from "../scene";
import type { Stage } from "../stage";
import { add, addAfter, offers } from "./adding";
import { cardAt } from "./placing";
import { track } from "./tracking";

/** The handle that stands for all of a node's other ways out. */
export const MORE = "more";

const WAYS: Record<string, Omit<Choice<Port>, "value">> = {
  next: { title: "Next", hint: "When it is done", icon: "arrow_downward" },
  error: { title: "Error", hint: "When it fails", icon: "error_outline", hue: "#dc2626" },
  timeout: { title: "Timeout", hint: "When it takes too long", icon: "timer", hue: "#d97706" },
  jump: { title: "Jump", hint: "Where its Command may go", icon: "redo", hue: "#7c3aed" },
};

export const portName = (port: Port): string => port.replace(/^route:/, "");

export function nodeChoices(stage: Stage): Choice<SceneNode>[] {
  return Array.from(stage.scene.nodes.values(), (node) => {
    const { title, summary, icon, hue } = node.look.value;
    return { value: node, title: node.name, hint: summary || title, icon, hue };
  });
}

function allPorts(node: SceneNode): Port[] {
  const { ports, extras } = node.look.value;
  const used = [...node.edges].flatMap((edge) => (edge.source === node ? edge.look.port : []));
  return [...new Set([...ports, ...used, ...extras])];
}

/** Asks which of these ways out is meant, unless there is only one. With `new` among them, any route can be typed. */
async function choosePort(stage: Stage, ports: Port[], at?: Point): Promise<Port | undefined> {
  const open = ports.includes("new");
  if (ports.length === 1 && !open) return ports[0];
  const route = (name: string, hint = "Route") => ({
    value: `route:${name}`,
    title: name,
    hint,
    icon: "alt_route",
  });
  return stage.prompts.ask<Port>({
    title: open ? "Name a route, or pick one" : "Which way out?",
    at: at && stage.camera.toScreen(at),
    choices: ports
      .filter((port) => port !== "new")
      .map((port) => (port.startsWith("route:") ? route(portName(port)) : { value: port, ...WAYS[port] })),
    typed: open ? (text) => route(text, "New route") : undefined,
  });
}

function resolve(stage: Stage, node: SceneNode, handle: Port, at: Point): Promise<Port | undefined> {
  const { ports, extras } = node.look.value;
  if (handle === MORE) return choosePort(stage, [...extras, ...ports.filter((port) => port === "new")], at);
  return choosePort(stage, handle === "new" ? ["new", "route:default"] : [handle], at);
}

/** Asks for the node that an edge leads to: a new one, placed at `point` if given, or one that is there. */
async function leadOn(stage: Stage, source: SceneNode, port: Port, point?: Point): Promise<void> {
  const existing = nodeChoices(stage).filter((choice) => choice.title !== "START");
  const fresh = offers(stage).map((choice) => ({ ...choice, hint: point ? choice.hint : "New node" }));
  const picked = await stage.prompts.ask<Recipe | SceneNode>({
    title: point ? "Add a node" : `Connect ${source.name} to`,
    choices: point ? [...fresh, ...existing] : [...existing, ...fresh],
    at: point && stage.camera.toScreen(point),
  });
  if (picked instanceof SceneNode)
    void stage.send({ do: "connect", source: source.name, port, target: picked.name });
  else if (picked && point) add(stage, picked, cardAt(point), { after: { node: source.name, port } });
  else if (picked) addAfter(stage, picked, source, port);
}

type Landing = (node: SceneNode | undefined, point: Point, dragged: boolean) => Promise<void>;

/** Draws a line from a fixed end to the pointer, and reports the node that it is dropped on. */
function dragLine(stage: Stage, first: PointerEvent, fixed: End, backwards: boolean, land: Landing): void {
  const { axes } = stage.scene;
  const side = backwards ? axes.exit : axes.entry;
  const nodeAt = (point: Point) =>
    stage.drawnNodes.value.findLast((node) => encloses(grow(node.box.value, 8), point));
  const cancel = () => {
    stage.draft.value = null;
    stage.aim(undefined);
  };
  track(stage, first, {
    cancel,
    move(point) {
      const node = nodeAt(point);
      const loose = { ...(node ? onSide(node.box.value, side) : point), side };
      stage.aim(node);
      stage.draft.value = (backwards ? curve(loose, fixed) : curve(fixed, loose)).path;
    },
    // The line stays while the user is asked where it goes.
    drop: (point, _, dragged) => void land(nodeAt(point), point, dragged).finally(cancel),
  });
}

export function dragFromHandle(stage: Stage, event: PointerEvent, source: SceneNode, handle: Port): void {
  const side = source.handles.value.find(({ port }) => port === handle)?.side ?? stage.scene.axes.exit;
  const from = { ...stage.camera.toDrawing(event), side };
  dragLine(stage, event, from, false, async (target, point, dragged) => {
    // Let go again by the handle: a slip, not a loop.
    if (dragged && target === source && !encloses(grow(source.box.value, -8), point)) return;
    const port = await resolve(stage, source, handle, point);
    if (!port) return;
    if (dragged && target)
      await stage.send({ do: "connect", source: source.name, port, target: target.name });
    else await leadOn(stage, source, port, dragged ? point : undefined);
  });
}

export function dragEnd(stage: Stage, event: PointerEvent, edge: SceneEdge, end: "source" | "target"): void {
  const backwards = end === "source";
  dragLine(stage, event, edge.ends![backwards ? 1 : 0], backwards, async (node, point, dragged) => {
    if (!dragged) return stage.selection.set({ edges: [edge.id] });
    if (!node || node === edge[end]) return;
    const ports = allPorts(node);
    const keeps = !backwards || !ports.length || ports.includes(edge.look.port);
    const usual = node.look.value.ports;
    const port = keeps ? edge.look.port : await choosePort(stage, usual.length ? usual : ports, point);
    const [source, target] = backwards ? [node.name, edge.look.target] : [edge.look.source, node.name];
    if (port) await stage.send({ do: "connect", source, port, target, replaces: edge.id });
  });
}

export async function connectByKeys(stage: Stage, source: SceneNode, everyWay: boolean): Promise<void> {
  const ports = allPorts(source).filter((port) => everyWay || !source.look.value.extras.includes(port));
  if (!ports.length) return stage.prompts.refuse(`Nothing can follow "${source.name}".`);
  const port = await choosePort(stage, ports);
  if (port) await leadOn(stage, source, port);
}

export async function changeWay(stage: Stage, edge: SceneEdge): Promise<void> {
  const port = await choosePort(stage, allPorts(edge.source));
  const { source, target } = edge.look;
  if (port && port !== edge.look.port)
    await stage.send({ do: "connect", source, port, target, replaces: edge.id });
}

export async function changeTarget(stage: Stage, edge: SceneEdge): Promise<void> {
  const { source, port } = edge.look;
  const node = await stage.prompts.ask({ title: `Connect ${source} to`, choices: nodeChoices(stage) });
  if (node && node !== edge.target)
    await stage.send({ do: "connect", source, port, target: node.name, replaces: edge.id });
}
