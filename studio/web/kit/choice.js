// The browser's own select, so that keys and screen readers work as users know them.
export default {
  template: `
    <div class="s-choice">
      <select class="s-input" :aria-label="label" v-model="shown" @change="$emit('pick', shown)">
        <option v-for="[value, text] in options" :key="value" :value="value">{{ text }}</option>
      </select>
    </div>`,
  props: { label: String, options: Array, chosen: String },
  emits: ["pick"],
  data() {
    return { shown: this.chosen };
  },
  watch: {
    chosen(value) {
      this.shown = value;
    },
  },
};
