// Buttons that take a press only once they have been in sight for longer than a double tap or a reflex lasts.
const DELAY = 700; // milliseconds
const LOADING = ".s-awaited:not(:has([aria-busy=false]))"; // what must be in sight too, such as a document

export default {
  template: `
    <div class="s-delayed" :aria-disabled="readyAt === null || null" :data-guarded="readyAt === null || null"
      @pointerdown.capture="pressed" @keydown.capture="pressed" @click.capture="clicked"><slot /></div>`,
  data() {
    return { readyAt: null };
  },
  mounted() {
    document.addEventListener("visibilitychange", this.wait);
    this.$el.press = (button, key) => {
      this.pressed(key);
      button.click();
      this.isEarly = false;
    };
    this.wait();
  },
  unmounted() {
    document.removeEventListener("visibilitychange", this.wait);
    this.stop();
  },
  methods: {
    stop() {
      cancelAnimationFrame(this.frame);
      clearTimeout(this.timer);
    },
    // Counted from a frame, which a hidden or a busy tab does not draw.
    wait() {
      this.stop();
      this.readyAt = null;
      this.frame = requestAnimationFrame(() => {
        if (this.$el.closest(".s-dialog")?.querySelector(LOADING)) this.wait();
        else this.timer = setTimeout(() => (this.readyAt = performance.now()), DELAY);
      });
    },
    // A press that is early starts the wait again, so no run of taps gets through, however long.
    pressed(event) {
      if (event.type === "keydown" && !["Enter", " "].includes(event.key)) return;
      this.isEarly = this.readyAt === null || event.timeStamp < this.readyAt || event.repeat;
      if (this.isEarly) this.wait();
    },
    clicked(event) {
      if (this.readyAt === null || this.isEarly || event.detail > 1) event.stopPropagation();
      this.isEarly = false;
    },
  },
};
