/** Text of notes that the server has not confirmed. The tab stores it, so that it outlasts a reload. */
import type { Box } from "./geometry";

export interface Unsent {
  name: string | null;
  text: string;
  /** The note's text as the server last had it. */
  was: string;
  box: Box;
  node: string | null;
  /** The subgraph nodes that lead to its graph. */
  path: string[];
}

const project = document.querySelector<HTMLMetaElement>("meta[name=studio-project]")?.content;
const prefix = () => `studio-note ${project} ${location.pathname} `;
const ownPrefix = () => `${prefix()}${performance.timeOrigin} `;

export function keepUnsent(id: number, unsent: Unsent | null): void {
  try {
    if (unsent) sessionStorage.setItem(ownPrefix() + id, JSON.stringify(unsent));
    else sessionStorage.removeItem(ownPrefix() + id);
  } catch {
    // Storage is full or switched off. The text is still on the page.
  }
}

/** Takes what earlier pages of this tab left for the graph at `path`. */
export function takeUnsent(path: string[]): Unsent[] {
  const items = Object.keys(sessionStorage).filter((item) => item.startsWith(prefix()));
  return items.flatMap((item) => {
    const unsent: Unsent = JSON.parse(sessionStorage[item]);
    if (item.startsWith(ownPrefix()) || JSON.stringify(unsent.path) !== JSON.stringify(path)) return [];
    sessionStorage.removeItem(item);
    return [unsent];
  });
}
