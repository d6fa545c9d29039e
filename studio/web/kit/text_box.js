// A text input that reports every keystroke at once, and completes names without asking the server.
import { REFUSAL, typedText } from "typed_text";

const WORD = /[\p{L}\p{N}_]*$/u;
const LONGEST_WORD = 200; // searching a long text for its last word takes quadratic time
const MOST = 8;

// The part of the text before the caret that a completion would replace, or null where none applies.
function stemOf(before, mode) {
  if (mode === "whole") return before;
  const stem = before.slice(-LONGEST_WORD).match(WORD)[0];
  const lead = before.slice(0, before.length - stem.length);
  if (/[."']$/.test(lead)) return null;
  if (mode === "word") return stem;
  return /\{[{%](?!.*[}%]\})/s.test(lead) ? stem : null;
}

export default {
  template: `
    <div class="s-text-box">
      <component :is="lines ? 'textarea' : 'input'" ref="box" class="s-input" :class="{ 's-mono': mono }"
        :value="typed" :rows="lines || null" :aria-label="label" :placeholder="placeholder"
        :spellcheck="lines > 1 && !mono" autocomplete="off" :data-autofocus="grab || null"
        :aria-autocomplete="offer ? 'list' : null" :aria-controls="matches.length ? $attrs.id + '-list' : null"
        :aria-activedescendant="matches[active] === undefined ? null : $attrs.id + '-' + active"
        :aria-invalid="refused > 0 || null" @paste="admit($event, $event.clipboardData.getData('text/plain'))"
        @beforeinput="admit($event, $event.data)" @input="typing" @keydown="key" @click="suggest(false)" @blur="leave" />
      ${REFUSAL}
      <ul v-if="matches.length" ref="list" class="s-completions" role="listbox" :id="$attrs.id + '-list'"
        aria-label="Suggestions">
        <li v-for="(word, index) in matches" :key="word" role="option" :id="$attrs.id + '-' + index"
          :aria-selected="index === active" @mousedown.prevent="accept(word)">{{ word }}</li>
      </ul>
    </div>`,
  mixins: [typedText],
  props: {
    label: String,
    placeholder: String,
    lines: Number,
    mono: Boolean,
    grab: Boolean,
    offer: Object,
  },
  emits: ["done", "enter", "cut"],
  data() {
    return { typed: this.text, matches: [], active: -1, changed: false };
  },
  watch: {
    stamp() {
      this.typed = this.text;
      this.$nextTick(this.grow);
    },
  },
  mounted() {
    if (this.grab) this.focus();
    if (!this.lines) return;
    // A box that was hidden has no height to measure until it is given a width.
    this.observer = new ResizeObserver(() => requestAnimationFrame(this.grow));
    this.observer.observe(this.$el);
  },
  unmounted() {
    this.observer?.disconnect();
  },
  methods: {
    focus() {
      this.$refs.box.focus();
      if (!this.lines) this.$refs.box.select();
      this.showRefusal();
    },
    grow() {
      const box = this.$refs.box;
      if (!this.lines || !box?.offsetWidth) return;
      box.style.height = "auto";
      box.style.height = `${box.scrollHeight + 2}px`;
    },
    // Before the text is in, since laying out tens of megabytes would freeze the tab.
    admit(event, added) {
      const { value, selectionStart, selectionEnd } = this.$refs.box;
      if (added && !this.takes(value.length - (selectionEnd - selectionStart) + added.length)) event.preventDefault();
    },
    typing() {
      const box = this.$refs.box;
      if (!this.takes(box.value.length)) {
        box.value = this.typed;
        return;
      }
      this.typed = box.value;
      this.changed = true;
      this.send(this.typed);
      this.grow();
      this.suggest(false);
    },
    // Takes out a text that has been used, and leaves what was typed after it meanwhile.
    cut(text) {
      const box = this.$refs.box;
      if (box.value.startsWith(text)) {
        box.setRangeText("", 0, text.length);
        this.typing();
      }
      this.$emit("cut");
    },
    stem() {
      const box = this.$refs.box;
      return stemOf(this.offer.mode === "whole" ? box.value : box.value.slice(0, box.selectionStart), this.offer.mode);
    },
    suggest(all) {
      if (!this.offer) return;
      const { words, mode } = this.offer;
      const stem = this.stem();
      const wanted = stem !== null && (all || stem !== "" || mode !== "word" || this.typed === "");
      const lower = all && mode === "whole" ? "" : stem?.toLowerCase();
      const fits = (word) => (mode === "whole" ? word.toLowerCase().includes(lower) : word.toLowerCase().startsWith(lower));
      this.matches = wanted && (all || !words.includes(stem)) ? words.filter(fits).slice(0, MOST) : [];
      // A whole value may well be a new name, so there Enter takes a suggestion only once one is picked.
      this.active = mode !== "whole" && stem ? 0 : -1;
      this.$nextTick(() => this.$refs.list?.scrollIntoView({ block: "nearest" }));
    },
    accept(word) {
      const box = this.$refs.box;
      const whole = this.offer.mode === "whole";
      const end = whole ? box.value.length : box.selectionStart;
      box.setRangeText(word, end - this.stem().length, end, "end");
      this.typing();
      this.matches = [];
      if (whole) this.finish(true);
    },
    key(event) {
      if (event.isComposing) return;
      const count = this.matches.length;
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (count && step) this.active = this.active < 0 && step < 0 ? count - 1 : (this.active + step + count) % count;
      else if (count && this.active >= 0 && ["Enter", "Tab"].includes(event.key)) this.accept(this.matches[this.active]);
      else if (count && event.key === "Escape") this.matches = [];
      else if ((event.key === " " && event.ctrlKey) || (step > 0 && !this.lines && this.offer)) this.suggest(true);
      else if (event.key === "Enter" && this.lines < 2 && !event.shiftKey && !event.ctrlKey && !event.metaKey) this.finish(!event.repeat);
      else return;
      event.preventDefault();
      event.stopPropagation();
    },
    finish(entered) {
      this.matches = [];
      if (this.changed) this.$emit("done");
      this.changed = false;
      if (entered) this.$emit("enter");
    },
    leave() {
      this.finish(false);
    },
  },
};
