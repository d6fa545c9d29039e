/** Turns keys into commands, leaving alone those meant for a field, a dialog or another part of the page. */
import { onBeforeUnmount } from "vue";
import type { Side } from "../geometry";
import type { Stage } from "../stage";
import { paste } from "./clipboard";
import { ALL_COMMANDS, available } from "./commands";

const ARROWS: Record<string, Side> = {
  ArrowUp: "top",
  ArrowRight: "right",
  ArrowDown: "bottom",
  ArrowLeft: "left",
};
const TYPING =
  "input, textarea, select, [contenteditable], dialog, [role=dialog], [role=menu], [role=listbox]";
export const MAC = /Mac|iPhone|iPad/.test(navigator.userAgent);

/** Of several canvases on a page, the last one touched takes the keys. */
const stages: Stage[] = [];

/** The keys of a shortcut such as `Mod+Shift+z`, as this computer labels them. */
export function keyCaps(keys: string): string[] {
  const names: Record<string, string> = { Mod: MAC ? "⌘" : "Ctrl", Arrows: "← ↑ ↓ →", Escape: "Esc" };
  return keys.split(/\+(?=.)/).map((key) => names[key] ?? (key.length === 1 ? key.toUpperCase() : key));
}

function spell(event: KeyboardEvent): string {
  // On a layout with another alphabet, the key's place says which letter is meant.
  const foreign = /^[^\0-\x7f]$/.test(event.key) && event.code.startsWith("Key");
  const typed = foreign ? event.code.slice(3) : event.key;
  const key = typed in ARROWS ? "Arrows" : typed.length === 1 ? typed.toLowerCase() : typed;
  // Shift is part of typing a sign such as `?`, not a modifier of it.
  const shift = event.shiftKey && !/^[^a-z]$/.test(key);
  return `${event.ctrlKey || event.metaKey ? "Mod+" : ""}${event.altKey ? "Alt+" : ""}${shift ? "Shift+" : ""}${key}`;
}

export function listenToKeys(stage: Stage): void {
  const focusOf = (event: Event): "here" | "elsewhere" | null => {
    const target = document.activeElement ?? document.body;
    const shown = stages.findLast((other) => other.root.value?.offsetParent);
    if (event.defaultPrevented || shown !== stage || target.closest(TYPING)) return null;
    return target === document.body || stage.root.value!.contains(target) ? "here" : "elsewhere";
  };
  const over = new AbortController();
  const listening = { signal: over.signal };
  const withdraw = () => stages.splice(stages.indexOf(stage), 1);
  stages.push(stage);

  document.addEventListener(
    "focusin",
    (event) => {
      if (stage.root.value?.contains(event.target as Node)) stages.push(...withdraw());
    },
    listening,
  );
  document.addEventListener(
    "keydown",
    (event) => {
      const focus = event.key && focusOf(event);
      if (!focus) return;
      const keys = spell(event);
      const command = ALL_COMMANDS.find(
        (candidate) => candidate.keys.includes(keys) && available(stage, candidate),
      );
      if (!command || (focus === "elsewhere" && !command.anywhere)) return;
      if (keys === "Enter" && document.activeElement?.matches("button, a")) return;
      if (keys === "Mod+c" && getSelection()?.toString()) return;
      event.preventDefault();
      stage.camera.fitted = false;
      command.run(stage, { side: ARROWS[event.key] });
    },
    listening,
  );
  document.addEventListener(
    "paste",
    (event) => {
      if (stage.editable && focusOf(event)) void paste(stage, event);
    },
    listening,
  );
  onBeforeUnmount(() => {
    over.abort();
    withdraw();
  });
}
