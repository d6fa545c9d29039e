// A box for a model's name over the list that it searches. Whatever is typed counts, listed or not.
const MOST = 100;

export default {
  template: `
    <div class="s-models">
      <input ref="box" class="s-input s-mono" role="combobox" aria-label="Model" aria-autocomplete="list"
        :aria-expanded="shown.length > 0" :aria-controls="shown.length ? $attrs.id + '-list' : null"
        :aria-activedescendant="active < 0 ? null : $attrs.id + '-' + active" :value="name" maxlength="300"
        :placeholder="models.length ? 'Search, or type any name' : 'Type its name'" autocomplete="off"
        autocapitalize="off" spellcheck="false" @input="typing" @keydown="key" />
      <div class="s-model-list">
        <div v-if="shown.length && heading" class="s-model-heading" aria-hidden="true">{{ heading }}</div>
        <ul v-if="shown.length" ref="list" role="listbox" aria-label="Models" :id="$attrs.id + '-list'">
          <li v-for="([model, price], index) in shown" :key="model" role="option" :id="$attrs.id + '-' + index"
            :aria-selected="model === name" @mousedown.prevent @click="pick(model)">
            <span class="s-mono s-clip" :title="model">{{ model }}</span> <span>{{ price }}</span>
          </li>
        </ul>
        <p v-if="matches.length > shown.length">And {{ matches.length - shown.length }} more. Type to narrow them.</p>
        <p v-if="!shown.length" class="s-model-none">{{ models.length ? "No listed model matches." : empty }}</p>
      </div>
    </div>`,
  props: { models: Array, heading: String, empty: String, given: String, stamp: Number },
  emits: ["name"],
  data() {
    return { name: this.given, search: "" };
  },
  computed: {
    matches() {
      const words = this.search.toLowerCase().split(/\s+/);
      return this.models.filter(([model]) => words.every((word) => model.toLowerCase().includes(word)));
    },
    shown() {
      return this.matches.slice(0, MOST);
    },
    active() {
      return this.shown.findIndex(([model]) => model === this.name);
    },
  },
  watch: {
    stamp() {
      this.name = this.given;
      this.search = "";
    },
  },
  methods: {
    typing(event) {
      this.name = this.search = event.target.value;
      this.$emit("name", this.name);
    },
    pick(model) {
      this.name = model;
      this.$emit("name", model);
      this.$nextTick(() => this.$refs.list?.children[this.active]?.scrollIntoView({ block: "nearest" }));
    },
    key(event) {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!step || event.isComposing || !this.shown.length) return;
      event.preventDefault();
      this.pick(this.shown[Math.min(Math.max(this.active + step, 0), this.shown.length - 1)][0]);
    },
    focus() {
      this.$refs.box.focus();
    },
  },
};
