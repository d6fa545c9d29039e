// Where the keys go when a field is left or lost. Esc leads to the canvas. A field that is drawn anew gets the caret
// back. One that goes for good while it is typed in leaves its text in a box, so that no key falls through as a command.
const FIELDS = "input, textarea, select, .s-form *";
const OWN_ESCAPE = "[role=dialog], [role=menu], [role=application], .cm-editor";
const ENDS_TYPING = /^(Escape|Tab|F\d+)$/;

const isBox = (element) => element.matches?.(".s-inspector .s-text-box > .s-input");
const keyOf = (box) => box.closest("[data-keep]")?.dataset.keep;
const toCanvas = () => document.querySelector(".s-canvas [role=application]")?.focus();

export default {
  template: `
    <div v-if="lost" class="s-rescue s-card s-stack" role="dialog" aria-label="Text without a field" @keydown.esc.stop="close">
      <div>
        <div class="s-strong">This field has gone</div>
        <div class="s-muted s-small">It was deleted or replaced while you typed.</div>
      </div>
      <textarea ref="box" class="s-input" rows="5" :aria-label="lost.label" v-model="text" @input="keep"></textarea>
      <div class="s-row s-dialog-actions">
        <button type="button" class="s-button" data-look="plain" @click="discard">Discard</button>
        <button type="button" class="s-button" data-look="plain" @click="copy">{{ isCopied ? "Copied" : "Copy" }}</button>
        <button v-if="lost.isKept" type="button" class="s-button" data-look="primary" @click="close">Keep for later</button>
      </div>
    </div>`,
  emits: ["discard"],
  data() {
    return { lost: null, text: "", isCopied: false };
  },
  mounted() {
    addEventListener("keydown", this.escape);
    addEventListener("keydown", this.keyed, true);
    addEventListener("focusin", ({ target }) => this.watch(target));
    addEventListener("input", this.typed, true);
    addEventListener("pointerdown", this.pressed, true);
    new MutationObserver(this.check).observe(document.querySelector(".s-inspector"), { subtree: true, childList: true });
  },
  methods: {
    escape(event) {
      const { key, target, defaultPrevented, isComposing } = event;
      if (key !== "Escape" || defaultPrevented || isComposing || !target.matches(FIELDS)) return;
      if (!target.closest(OWN_ESCAPE)) toCanvas();
    },
    watch(box) {
      this.held = isBox(box) ? { box, part: box.closest("[data-keep]"), isTyping: false } : null;
    },
    keyed({ key, target, ctrlKey, metaKey }) {
      const isDone = key === "Enter" && (target.rows ?? 1) < 2;
      if (this.held && (ENDS_TYPING.test(key) || isDone || (key === "Enter" && (ctrlKey || metaKey)))) this.held.isTyping = false;
    },
    pressed({ target }) {
      if (target !== this.held?.box) this.held = null;
      if (this.lost?.isKept && !target.closest(".s-rescue")) this.lost = null;
    },
    typed({ target }) {
      this.watch(target);
      if (this.held) this.held.isTyping = true;
    },
    check() {
      if (!this.held || this.held.box.isConnected) return;
      const { box, part, isTyping } = this.held;
      this.held = null;
      if (document.activeElement !== document.body) return;
      const isHeir = (other) => other.ariaLabel === box.ariaLabel && keyOf(other) === part?.dataset.keep;
      const heir = [...document.querySelectorAll(".s-inspector .s-input:enabled")].find(isHeir);
      if (heir) {
        this.enter(heir, box);
        if (this.held) this.held.isTyping = isTyping;
      } else if (isTyping) this.rescue(box);
    },
    enter(box, { selectionStart, selectionEnd }) {
      box.focus();
      box.setSelectionRange?.(selectionStart, selectionEnd);
    },
    async rescue(box) {
      this.box = box;
      this.lost = { label: box.ariaLabel, isKept: Boolean(keyOf(box)) };
      this.text = box.value;
      this.isCopied = false;
      await this.$nextTick();
      this.enter(this.$refs.box, box);
      this.keep();
    },
    keep() {
      this.isCopied = false;
      const field = this.box.closest("[data-entry]");
      if (field && keyOf(field)) dispatchEvent(new CustomEvent("studio-rescued", { detail: { field, text: this.text } }));
    },
    copy() {
      this.$refs.box.select();
      this.isCopied = document.execCommand("copy"); // The clipboard's API needs HTTPS on any host but this one.
    },
    discard() {
      if (keyOf(this.box)) this.$emit("discard", keyOf(this.box));
      this.lost = null;
      toCanvas();
    },
    close() {
      this.keep();
      this.lost = null;
      toCanvas();
    },
  },
};
