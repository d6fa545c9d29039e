// A record's form. It holds the draft (see drafts.py), and sends all of it as typed text at each edit.
import { REFUSAL, typedText } from "typed_text";
import { INPUTS, Part } from "record_parts";

export default {
  template: `
    <div class="s-record" @keydown.enter="entered">
      <Part :key="stamp" :shape="drawing" :holder="held" :at="0" :first="firstDraft" :place="root" :label="drawing.label" bare />
      ${REFUSAL}
    </div>`,
  components: { Part },
  mixins: [typedText],
  props: { shape: String, first: String, errors: Object, marks: Boolean },
  emits: ["leave", "enter"],
  provide() {
    return { form: this };
  },
  data() {
    return {
      held: [JSON.parse(this.text)],
      drawing: Vue.markRaw(JSON.parse(this.shape)),
      firstDraft: Object.freeze(JSON.parse(this.first)),
      shown: { ...this.errors }, // by place, so that a change of one redraws one cell
      editing: null,
      root: [],
    };
  },
  watch: {
    stamp() {
      this.held = [JSON.parse(this.text)];
    },
    errors(errors) {
      for (const key of Object.keys(this.shown)) if (!(key in errors)) delete this.shown[key];
      for (const [key, error] of Object.entries(errors)) if (key !== this.editing) this.shown[key] = error;
    },
  },
  methods: {
    // Gives false, and changes nothing, if the draft would be too long.
    set(holder, at, draft, key) {
      const old = holder[at];
      holder[at] = draft;
      const text = JSON.stringify(Vue.toRaw(this.held)[0]);
      if (!this.takes(text.length)) {
        holder[at] = old;
        return false;
      }
      this.editing = key;
      delete this.shown[key];
      this.send(text);
      return true;
    },
    leave(place) {
      this.editing = null;
      this.$emit("leave", { place });
    },
    entered(event) {
      const isPlain = !(event.shiftKey || event.ctrlKey || event.metaKey || event.repeat || event.isComposing);
      if (isPlain && event.target.matches("input") && !event.target.closest(".s-lines")) this.$emit("enter");
    },
    async focus(onError) {
      this.editing = null;
      await new Promise(requestAnimationFrame);
      Object.assign(this.shown, this.errors);
      await this.$nextTick();
      const part = (onError && this.$el.querySelector("[data-invalid]")) || this.$el;
      (part.querySelector(INPUTS) ?? part.querySelector("button"))?.focus();
      if (onError) part.querySelector(":scope > .s-note")?.scrollIntoView({ block: "nearest" });
      this.showRefusal();
    },
  },
};
