// A code editor on the CodeMirror that NiceGUI ships. Like a text box, it takes text only with a new stamp.
// Changes from the disk come as an offer, which it declines if more has been typed. See open_code.py.
import * as CM from "nicegui-codemirror";
import { REFUSAL, typedText } from "typed_text";

const REMOTE = [CM.Transaction.remote.of(true), CM.Transaction.addToHistory.of(false)];
const NO_TYPING = ["Tab", "Shift", "Control", "Alt", "Meta", "Escape"];
const CLASHING = CM.Decoration.line({ class: "s-clashing" });

// The smallest change that turns one text into the other, so that the caret and the scroll position stay.
function change(old, text, offset = 0) {
  let from = 0;
  let kept = 0;
  const most = Math.min(old.length, text.length);
  while (from < most && old[from] === text[from]) from++;
  while (kept < most - from && old.at(-1 - kept) === text.at(-1 - kept)) kept++;
  return { from: offset + from, to: offset + old.length - kept, insert: text.slice(from, text.length - kept) };
}

// The change that puts `lines` in the place of those from `start` up to `end`, counted from 0.
function changeOfLines(doc, [start, end, lines]) {
  if (end < doc.lines) {
    const [from, to] = [start, end].map((index) => doc.line(index + 1).from);
    return change(doc.sliceString(from, to), lines.map((line) => `${line}\n`).join(""), from);
  }
  const from = start ? doc.line(start).to : 0;
  return change(doc.sliceString(from), [...(start ? [""] : []), ...lines].join("\n"), from);
}

const isTyped = (transaction) => transaction.docChanged && !transaction.annotation(CM.Transaction.remote);

const markLines = CM.StateEffect.define();
const marks = CM.StateField.define({
  create: () => CM.Decoration.none,
  update: (shown, { effects, changes }) => effects.find((each) => each.is(markLines))?.value ?? shown.map(changes),
  provide: (field) => CM.EditorView.decorations.from(field),
});

export default {
  template: `<div><div ref="editor" class="s-source"></div>${REFUSAL}</div>`,
  mixins: [typedText],
  props: { label: String, language: String, clashing: Array },
  emits: ["took"],
  computed: {
    colours: () => (Quasar.Dark.isActive ? CM.themes.githubDark : CM.themes.githubLight),
  },
  watch: {
    stamp() {
      this.view.dispatch({ changes: change(this.view.state.doc.toString(), this.text), annotations: REMOTE });
    },
    clashing(now, before) {
      if (String(now) !== String(before)) this.mark();
    },
    colours(theme) {
      this.view.dispatch({ effects: this.theme.reconfigure(theme) });
    },
  },
  async mounted() {
    this.theme = new CM.Compartment();
    this.view = new CM.EditorView({
      parent: this.$refs.editor,
      doc: this.text,
      extensions: [
        CM.keymap.of([
          { key: "Escape", run: this.leave },
          { key: "Tab", run: this.indenting(CM.indentMore), shift: this.indenting(CM.indentLess) },
        ]),
        CM.basicSetup,
        CM.indentUnit.of(/^\t/m.test(this.text) ? "\t" : " ".repeat(this.language === "YAML" ? 2 : 4)),
        CM.EditorView.contentAttributes.of({ "aria-label": this.label, tabindex: "0" }),
        CM.EditorView.domEventObservers({
          pointerdown: () => (this.isEditing = true),
          keydown: (event) => (this.isEditing ||= !NO_TYPING.includes(event.key)),
          // Going to another window is not leaving the code.
          blur: ({ target }) => (this.isEditing &&= document.activeElement === target),
        }),
        CM.EditorState.transactionFilter.of((each) => (!isTyped(each) || this.takes(each.newDoc.length) ? each : [])),
        CM.EditorView.updateListener.of((update) => {
          if (update.transactions.some(isTyped)) this.send(update.state.doc.toString());
        }),
        marks,
        this.theme.of(this.colours),
      ],
    });
    this.mark();
    const language = await CM.languages.find(({ name }) => name === this.language).load();
    this.view.dispatch({ effects: CM.StateEffect.appendConfig.of(language) });
  },
  unmounted() {
    this.view.destroy();
  },
  methods: {
    // Until the user has clicked or pressed a key in the code, Tab only passes through it.
    indenting(command) {
      return (view) => Boolean(this.isEditing) && command(view);
    },
    leave(view) {
      if (view.dom.querySelector(".cm-search")) return false; // This Esc closes the search.
      view.contentDOM.blur();
      document.querySelector("[role=application]")?.focus({ preventScroll: true });
      return true;
    },
    offer(id, expected, hunks) {
      const { doc } = this.view.state;
      if (doc.toString() !== expected) return;
      this.view.dispatch({ changes: hunks.map((hunk) => changeOfLines(doc, hunk)), annotations: REMOTE });
      this.countEdit(this.view.state.doc.toString());
      this.watchSocket();
      this.$emit("took", id, this.edit);
    },
    mark() {
      const { doc } = this.view.state;
      const lines = this.clashing.filter((number) => number <= doc.lines);
      const shown = CM.Decoration.set(lines.map((number) => CLASHING.range(doc.line(number).from)), true);
      this.view.dispatch({ effects: markLines.of(shown) });
    },
    reveal(number, focus) {
      const { doc } = this.view.state;
      const { from, to } = doc.line(Math.max(1, Math.min(number, doc.lines)));
      this.view.dispatch({ selection: { anchor: to }, effects: CM.EditorView.scrollIntoView(from, { y: "start", yMargin: 40 }) });
      if (focus) this.focus();
    },
    focus() {
      this.view.focus();
    },
  },
};
