/** What the server and the canvas say to each other. The other side is studio/web/canvas. */

import type { Box } from "./geometry";

export type Position = [x: number, y: number];

/** A way out of a node: `next`, `route:NAME`, `error`, `timeout`, `jump`, or `new` for a route yet to be named. */
export type Port = string;

export interface NodeLook {
  shape: "card" | "pill";
  kind: string;
  title: string;
  icon: string;
  hue: string;
  summary: string;
  description: string;
  /** Handles that show even with no edge. */
  ports: Port[];
  /** Ways out that are offered on request. */
  extras: Port[];
  interrupt: string;
}

export interface EdgeLook {
  source: string;
  target: string;
  port: Port;
  label: string;
  /** A jump that was found in the node's Python, and is not in the file. */
  found: boolean;
}

export interface NoteLook {
  text: string;
  /** The node that it is about. */
  node: string | null;
  box: Box;
}

export interface TriggerLook {
  title: string;
  icon: string;
  hue: string;
  summary: string;
  enabled: boolean;
  /** From the top left corner of Start, with which it moves. */
  box: Box;
  direction: "TD" | "LR";
}

/** A line on a trigger's card: its next firing, or its last. */
export interface Fact {
  label: string;
  text: string;
  tone: "plain" | "warning" | "danger";
  link: string | null;
}

export interface Run {
  status: "idle" | "running" | "waiting" | "paused" | "retrying" | "done" | "failed";
  line: string;
  progress: number | null;
  heat: number | null;
}

export interface Problem {
  severity: "error" | "warning";
  text: string;
}

/** A node's pinned output. `within` marks a subgraph node that only holds a pinned node. */
export interface Pin {
  look: "fresh" | "changed" | "unfit" | "within";
  text: string;
}

/** What it takes to make a node, a note or a trigger. A palette item carries one when it is dragged. */
export interface Recipe {
  kind: string;
  name: string | null;
  fields: Record<string, unknown>;
}

export interface Offer {
  recipe: Recipe;
  title: string;
  hint: string;
  icon: string;
  hue: string;
}

export interface Page {
  editable: boolean;
  /** The root graph's name, then the subgraph nodes that lead to what is shown. */
  crumbs: string[];
  offers: Offer[];
  shortcuts: [title: string, keys: string][];
  /** The kinds of node that can be run alone here. */
  alone?: string[];
  /** Breakpoints are shown, but cannot be set. */
  fixedBreakpoints?: boolean;
}

/** The changed rows of a table; `null` removes one. */
export type Rows<Value> = [key: string, value: Value | null][];

export interface Selected {
  nodes: string[];
  edges: string[];
  notes: string[];
  group: string | null;
  /** A trigger is selected alone. */
  trigger: string | null;
}

export type Call =
  | ({ call: "select"; reveal: boolean } & Selected)
  | { call: "refuse"; reason: string }
  | { call: "remark"; title: string; remarks: string[] }
  | { call: "add"; recipe: Recipe }
  | { call: "reply"; id: number; text: string | null; refusal: string | null }
  | { call: "search" };

export interface Message {
  page?: Rows<Page[keyof Page]>;
  nodes?: Rows<NodeLook>;
  places?: Rows<Position>;
  edges?: Rows<EdgeLook>;
  notes?: Rows<NoteLook>;
  triggers?: Rows<TriggerLook>;
  firings?: Rows<Fact[]>;
  trigger_problems?: Rows<Problem>;
  groups?: Rows<string[]>;
  runs?: Rows<Run>;
  lit?: Rows<"taken" | "active">;
  problems?: Rows<Problem>;
  edge_problems?: Rows<Problem>;
  breakpoints?: Rows<true>;
  pins?: Rows<Pin>;
  calls?: Call[];
}

export type Moves = [name: string, position: Position][];

export interface Outlet {
  node: string;
  port: Port;
}

export interface Writing {
  /** `null` for a new note. The reply's text is the name that the note has now. */
  name: string | null;
  text: string;
  /** The text that was typed over. */
  was: string;
  done: boolean;
  at: Position;
  width: number;
  node: string | null;
  /** The subgraph in which the writing began. */
  path: string[];
  series: string;
}

export type Gesture =
  | { do: "ready" | "undo" | "redo" }
  | ({ do: "select" } & Selected)
  | { do: "activate" | "breakpoint" | "run"; node: string }
  | { do: "add_trigger"; recipe: Recipe; zone: string }
  | { do: "remove_trigger" | "open_trigger"; name: string }
  | { do: "leave"; depth: number }
  | { do: "add"; recipe: Recipe; at: Position; after?: Outlet; edge?: string; moves?: Moves }
  | { do: "move"; moves: Moves; notes: Moves; series?: string }
  | { do: "splice"; node: string; edge: string; moves: Moves }
  | { do: "connect"; source: string; port: Port; target: string; replaces?: string }
  | { do: "remove"; nodes: string[]; edges: string[]; notes: string[] }
  | { do: "rename" | "rename_group" | "rename_trigger"; old: string; new: string }
  | { do: "group"; name: string | null; nodes: string[] }
  | { do: "copy"; nodes: string[]; notes: string[] }
  | { do: "check_subgraph"; nodes: string[] }
  | { do: "make_subgraph"; name: string; nodes: string[]; notes: string[] }
  | ({ do: "write_note" } & Writing)
  | { do: "resize_note"; name: string; at: Position; width: number; series?: string }
  | { do: "attach_note"; name: string; node: string | null }
  | { do: "paste"; text: string; at: Position; aside: Position }
  | { do: "arrange"; direction: "TD" | "LR" };
