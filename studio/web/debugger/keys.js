// The debugger's shortcuts. They work wherever the focus is, but in a dialog.
export default {
  template: "<span hidden></span>",
  props: { keys: Array },
  emits: ["press"],
  mounted() {
    document.addEventListener("keydown", this.hear, true);
  },
  unmounted() {
    document.removeEventListener("keydown", this.hear, true);
  },
  methods: {
    hear(event) {
      const keys = `${event.ctrlKey || event.metaKey ? "Mod+" : ""}${event.shiftKey ? "Shift+" : ""}${event.key}`;
      if (event.altKey || !this.keys.includes(keys) || document.querySelector("[role=dialog]")) return;
      event.preventDefault();
      event.stopPropagation();
      if (!event.repeat) this.$emit("press", keys);
    },
  },
};
