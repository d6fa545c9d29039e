// The word in the header that says whether all is saved. Only the browser can know that the server does not answer.
const NEED_SERVER = ".s-controls, .s-header .s-header-side .s-button:not(a, [data-icon=contrast]), .s-palette, .s-canvas";
const RUN_KEYS = /^F(8|10)$/;

export default {
  template: `
    <div class="s-saved s-small" role="status" aria-label="Saving" :data-tone="isOffline || trouble ? 'danger' : null">
      <button v-if="leads && !isOffline" type="button" class="s-chip" :title="leads" @click="$emit('lead')">{{ text }}</button>
      <span v-else :class="{ 's-chip': isOffline || trouble }">{{ shown }}</span>
    </div>`,
  props: { text: String, trouble: Boolean, leads: String, heard: Number },
  emits: ["lead", "typed", "connected"],
  data() {
    return { isOffline: false, typed: 0 };
  },
  computed: {
    shown() {
      if (this.isOffline) return "Offline";
      return this.typed > this.heard && this.text === "Saved" ? "Saving…" : this.text;
    },
  },
  async mounted() {
    await this.$nextTick(); // The socket is made after all components.
    window.socket.on("connect", () => this.setOffline(false));
    for (const type of ["disconnect", "connect_error"]) window.socket.on(type, () => this.setOffline(true));
    document.addEventListener("studio-typed", ({ target }) => {
      if (target.closest(".s-control")) this.$emit("typed", ++this.typed);
    });
    addEventListener("keydown", this.holdBack, true);
    addEventListener("focusout", () => this.isOffline && setTimeout(this.disable));
  },
  methods: {
    // A press would wait, and then be lost in a restart or start a run long after it was meant to.
    setOffline(isOffline) {
      this.isOffline = isOffline;
      document.documentElement.toggleAttribute("data-offline", isOffline);
      this.disable();
      if (!isOffline) this.$emit("connected", this.typed);
    },
    // A note that is being written may be finished: the canvas keeps its text.
    disable() {
      const note = document.activeElement.closest(".gs-writing");
      for (const part of document.querySelectorAll(NEED_SERVER)) part.inert = this.isOffline && !part.contains(note);
    },
    holdBack(event) {
      if (!this.isOffline) return;
      const isRunKey = RUN_KEYS.test(event.key) || (event.key === "Enter" && (event.ctrlKey || event.metaKey));
      if (isRunKey || !event.target.closest("input, textarea, select, [contenteditable], [role=dialog]")) event.stopPropagation();
    },
  },
};
