// The waterfall. It scrolls as if it held every row, and asks the server for those that come into sight.
const ROW = 27;
const LAG = 1000;

export default {
  template: `
    <div class="s-timeline" role="grid" aria-label="Steps" tabindex="0" :aria-rowcount="total"
      :aria-activedescendant="isHere(active) ? $attrs.id + '-' + active : null" @scroll="scrolled" @keydown="key">
      <div role="rowgroup" :style="{ height: total * ${ROW} + 'px', '--digits': String(total).length + 'ch', '--cost': letters * 6.6 + 'px', paddingTop: start * ${ROW} + 'px' }">
        <div v-for="(row, at) in rows" :key="start + at" :id="$attrs.id + '-' + (start + at)" role="row"
          :aria-rowindex="start + at + 1" :aria-selected="start + at === active" :data-step="row.step"
          :data-state="row.state" :data-discarded="row.discarded" :style="{ '--hue': row.hue }" @click="pick(start + at)">
          <span role="gridcell" class="s-step-number">{{ row.step }}</span>
          <span role="gridcell" class="s-step-name" :title="row.within + row.name">
            <span v-if="row.within" class="s-clip s-muted">{{ row.within }}</span>
            <span class="s-clip">{{ row.name }}</span>
            <span v-if="row.route" class="s-clip s-muted">→ {{ row.route }}</span>
            <span v-if="row.pinned" class="s-step-mark s-pin-mark" title="This node did not run: its pinned output was used">pinned</span>
            <span v-if="row.discarded" class="s-step-mark">discarded</span>
          </span>
          <span role="gridcell" class="s-step-track"><i :style="{ left: row.left + '%', width: row.width + '%' }"></i></span>
          <span role="gridcell" class="s-step-figure">{{ row.time }}</span>
          <span role="gridcell" class="s-step-figure">{{ row.cost }}</span>
          <span role="gridcell">
            <button v-if="forks && row.step !== null" type="button" :tabindex="start + at === active ? 0 : -1"
              @click="$emit('fork', start + at)">Fork here</button>
          </span>
        </div>
      </div>
    </div>`,
  props: { forks: Boolean },
  emits: ["fits", "look", "pick", "fork"],
  data() {
    return { rows: [], start: 0, total: 0, selected: null, subject: 0, letters: 0, active: null, first: null, asked: -LAG };
  },
  watch: {
    selected(index) {
      // While a key is held, the server's answers lag behind the row that has been reached.
      if (index === this.active) return;
      this.$nextTick(this.agree);
      setTimeout(this.agree, LAG + 50);
    },
    subject() {
      this.first = null;
      this.$nextTick(() => this.moveTo(this.selected));
    },
    total() {
      this.$nextTick(this.follow);
    },
  },
  mounted() {
    this.observer = new ResizeObserver(this.resized);
    this.observer.observe(this.$el);
  },
  unmounted() {
    this.observer.disconnect();
  },
  methods: {
    show(shown) {
      Object.assign(this, { ...shown, rows: Object.freeze(shown.rows) });
    },
    isHere(index) {
      return index !== null && index >= this.start && index < this.start + this.rows.length;
    },
    agree() {
      if (this.selected !== this.active && performance.now() - this.asked > LAG) this.moveTo(this.selected);
    },
    resized() {
      const fits = Math.ceil(this.$el.clientHeight / ROW);
      if (fits && fits !== this.fits) this.$emit("fits", (this.fits = fits));
      this.follow();
    },
    follow() {
      if (this.first === null && this.active === null) this.$el.scrollTop = this.$el.scrollHeight;
      else this.scrolled();
    },
    scrolled() {
      const { scrollTop, scrollHeight, clientHeight } = this.$el;
      if (!clientHeight) return;
      const atEnd = scrollHeight - scrollTop - clientHeight < ROW;
      const grown = this.first === null && scrollTop >= this.top;
      this.top = scrollTop;
      const first = this.active === null && (atEnd || grown) ? null : Math.floor(scrollTop / ROW / 5) * 5;
      if (first !== this.first) this.$emit("look", (this.first = first));
    },
    moveTo(index) {
      this.active = index;
      const box = this.$el;
      if (index === null) box.scrollTop = box.scrollHeight;
      else box.scrollTop = Math.min(index * ROW, Math.max(box.scrollTop, (index + 1) * ROW + 8 - box.clientHeight));
      this.scrolled();
    },
    pick(index) {
      this.asked = performance.now();
      this.moveTo(index);
      this.$emit("pick", index);
    },
    key(event) {
      if (event.ctrlKey || event.metaKey || event.altKey || !this.total) return;
      const page = Math.floor(this.$el.clientHeight / ROW);
      const by = { ArrowUp: -1, ArrowLeft: -1, ArrowDown: 1, ArrowRight: 1, PageUp: -page, PageDown: page };
      const step = { ...by, Home: -Infinity, End: Infinity }[event.key];
      if (step) this.pick(Math.max(0, Math.min((this.active ?? this.total) + step, this.total - 1)));
      else if (event.key === "Escape") this.pick(null);
      else return;
      event.preventDefault();
      event.stopPropagation();
    },
  },
};
