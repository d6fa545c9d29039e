// The keys of the approval dialog. Each presses a button, and so passes the same guards as a click.
const FIELDS = ".s-dialog-body :is(input, textarea, select):not([tabindex='-1'], [readonly], [type=file])";
const IS_MAC = /Mac|iP/.test(navigator.platform);
const [MOD, ALT] = IS_MAC ? ["⌘", "⌥"] : ["Ctrl", "Alt"];

let lastField = null; // the name of the field in which a key left the last pause

export default {
  template: `
    <div class="s-keys">
      <span v-for="[keys, what] in hints" :key="keys"><kbd>{{ keys }}</kbd> {{ what }}</span>
    </div>`,
  props: { choices: Array, unasked: Boolean, turn: Boolean, pages: Boolean, later: { default: true } },
  computed: {
    hints() {
      return [
        ...this.choices.map(([, label], index) => [`${MOD}+${index ? "Shift+" : ""}Enter`, label.slice(0, 24)]),
        this.turn && [`${ALT}+PgDn/PgUp`, "Skip, back"],
        this.pages && ["PgDn/PgUp", "Document"],
        this.later && ["Esc", "Later"],
      ].filter(Boolean);
    },
  },
  mounted() {
    this.card = this.$el.closest(".s-dialog");
    document.addEventListener("keydown", this.pressed, true);
    if (lastField !== null && !this.unasked) {
      const fields = [...this.card.querySelectorAll(FIELDS)].filter((each) => each.checkVisibility());
      const field = fields.find((each) => each.ariaLabel === lastField) ?? fields[0];
      field?.setAttribute("data-autofocus", ""); // for the dialog, which sets the focus once it has opened
      field?.focus();
    }
    lastField = null;
  },
  unmounted() {
    document.removeEventListener("keydown", this.pressed, true);
  },
  methods: {
    pressed(event) {
      const isOnTop = [...document.querySelectorAll(".s-dialog")].at(-1) === this.card;
      if (!isOnTop || event.isComposing) return;
      lastField = null;
      if (this.unasked && !this.card.contains(event.target)) return;
      const step = { PageDown: 1, PageUp: -1 }[event.key];
      const isMod = event.ctrlKey || event.metaKey;
      if (event.key === "Enter" && isMod && !event.altKey) this.answer(event);
      else if (step && event.altKey && !isMod && this.turn) this.skip(event, step);
      else if (step && !event.altKey && !isMod && this.pages) this.page(step);
      else return;
      event.preventDefault();
      event.stopPropagation();
    },
    remember({ target }) {
      lastField = target.matches(FIELDS) ? target.ariaLabel : "";
    },
    answer(event) {
      const button = document.getElementById(this.choices[Number(event.shiftKey)]?.[0]);
      this.remember(event);
      button?.closest(".s-delayed").press(button, event);
    },
    skip(event, step) {
      this.remember(event);
      if (!event.repeat) this.card.querySelector(`[aria-label="${step > 0 ? "Next" : "Previous"} pause"]`).click();
    },
    // Through the page, then to the next page, and then to the next file.
    page(step) {
      const pane = this.card.querySelector(".s-document");
      const stage = pane.querySelector(".s-viewer-stage");
      if (!stage || stage.ariaBusy === "true") return;
      const left = step > 0 ? stage.scrollHeight - stage.clientHeight - stage.scrollTop : stage.scrollTop;
      const turn = pane.querySelector(`[aria-label="${step > 0 ? "Next" : "Previous"} page"]:not([data-off])`);
      const files = pane.querySelector("select");
      if (left > 40) stage.scrollBy(0, step * stage.clientHeight * 0.85);
      else if (turn) turn.click();
      else if (files?.options[files.selectedIndex + step]) {
        const focused = document.activeElement;
        files.selectedIndex += step;
        files.dispatchEvent(new Event("change"));
        requestAnimationFrame(() => focused.focus());
      }
    },
  },
};
