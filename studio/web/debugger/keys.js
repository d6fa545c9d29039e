// The debugger's shortcuts, which work wherever the focus is but in a dialog; and whether the user is typing.
// An element keeps shortcuts for itself by listing them in `data-own-keys`.
const HEARD = ["keydown", "input", "pointerdown", "focusout"];
const FIELDS = "input, textarea, select, [contenteditable]";
const LAYERS = "[role=dialog], [role=menu], [role=listbox]";

export default {
  template: "<span hidden></span>",
  props: { keys: Array },
  emits: ["press", "typing", "escape"],
  mounted() {
    for (const type of HEARD) document.addEventListener(type, this[type], true);
  },
  unmounted() {
    for (const type of HEARD) document.removeEventListener(type, this[type], true);
  },
  methods: {
    setTyping(isTyping) {
      if (isTyping !== Boolean(this.isTyping)) this.$emit("typing", (this.isTyping = isTyping));
    },
    input(event) {
      this.setTyping(event instanceof InputEvent);
    },
    pointerdown() {
      this.setTyping(false);
    },
    focusout() {
      this.setTyping(false);
    },
    keydown(event) {
      if (/^(Enter|Escape|F\d+)$/.test(event.key)) this.setTyping(false);
      const keys = `${event.ctrlKey || event.metaKey ? "Mod+" : ""}${event.shiftKey ? "Shift+" : ""}${event.key}`;
      // Whatever else Esc does there, it goes on to do.
      if (keys === "Escape" && !event.target.closest?.(FIELDS) && !document.querySelector(LAYERS)) this.$emit("escape");
      if (event.target.closest?.("[data-own-keys]")?.dataset.ownKeys.split(" ").includes(keys)) return;
      if (event.altKey || !this.keys.includes(keys) || document.querySelector("[role=dialog]")) return;
      event.preventDefault();
      event.stopPropagation();
      if (!event.repeat) this.$emit("press", keys);
    },
  },
};
