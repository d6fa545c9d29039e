// The browser's own select, so that keys and screen readers work as users know them.
export default {
  template: `
    <div class="s-choice">
      <select class="s-input" :aria-label="label" v-model="shown" @change="$emit('pick', shown, ++picks)">
        <option v-for="[value, text] in options" :key="value" :value="value">{{ text }}</option>
      </select>
    </div>`,
  props: { label: String, options: Array, chosen: String, heard: Number },
  emits: ["pick"],
  data() {
    return { shown: this.chosen, picks: this.heard };
  },
  watch: { chosen: "follow", heard: "follow" },
  methods: {
    // The answer to one pick must not undo a later one that the server has yet to hear of.
    follow() {
      if (this.heard >= this.picks) this.shown = this.chosen;
    },
  },
};
