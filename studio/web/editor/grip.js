// The edge of a panel, which resizes it by mouse or arrow keys. The size is a CSS variable, and is remembered.
export default {
  template: `
    <div class="s-grip" role="separator" tabindex="0" :aria-label="label" :aria-valuenow="size"
      :aria-valuemin="least" :aria-orientation="axis === 'x' ? 'vertical' : 'horizontal'"
      @pointerdown.prevent="grab" @pointermove="drag" @keydown="key"></div>`,
  props: { label: String, variable: String, axis: String, initial: Number, least: Number },
  data() {
    return { size: this.initial };
  },
  mounted() {
    this.resize(Number(localStorage.getItem(this.variable)) || this.initial);
  },
  methods: {
    resize(size) {
      const room = this.axis === "x" ? innerWidth : innerHeight;
      this.size = Math.round(Math.max(this.least, Math.min(size, room * 0.7)));
      document.body.style.setProperty(this.variable, `${this.size}px`);
    },
    choose(size) {
      this.resize(size);
      localStorage.setItem(this.variable, this.size);
    },
    grab(event) {
      this.$el.setPointerCapture(event.pointerId);
    },
    drag(event) {
      if (!this.$el.hasPointerCapture(event.pointerId)) return;
      this.choose(this.axis === "x" ? innerWidth - event.clientX : innerHeight - event.clientY);
    },
    key(event) {
      const step = { ArrowLeft: 24, ArrowUp: 24, ArrowRight: -24, ArrowDown: -24 }[event.key];
      if (!step) return;
      event.stopPropagation();
      this.choose(this.size + step);
    },
  },
};
