// Getting what is typed to the server, whole and before any later click. `typed_text.py` receives it.
// The socket drops a message of over a million characters, and escaping can make one character seven.
const PIECE = 100_000;

let edits = 0; // numbers the edits, so that the server can tell which it has had

function* piecesOf(text) {
  let from = 0;
  do {
    const to = from + PIECE + (text.codePointAt(from + PIECE - 1) > 0xffff ? 1 : 0);
    // The server cannot read half of a surrogate pair, and would drop the message for it.
    yield [text.slice(from, to).replace(/\p{Surrogate}/gu, "\ufffd"), from === 0, to >= text.length];
    from = to;
  } while (from < text.length);
}

export const REFUSAL = `
  <div v-if="refused" ref="refusal" class="s-refusal" role="alert">
    <span>Not taken: that makes {{ refused.toLocaleString("en") }} characters, and this field holds
      {{ most.toLocaleString("en") }}.</span>
    <button type="button" class="s-button s-small" data-look="plain" @click="refuse(0)">Keep the old text</button>
  </div>`;

// A mixin. Its component takes `text` only with a new `stamp`, so that no other update can undo typing.
export const typedText = {
  props: { text: String, stamp: Number, most: Number },
  emits: ["piece", "refuse"],
  data() {
    return { refused: 0 };
  },
  watch: {
    stamp() {
      this.sent = undefined;
      if (this.refused) this.refuse(0);
    },
  },
  mounted() {
    this.$el.typedText = () => this.sent ?? this.text; // for kept_text.js
  },
  unmounted() {
    window.socket?.off("disconnect", this.repeat);
  },
  methods: {
    countEdit(text) {
      this.sent = text;
      this.edit = ++edits;
    },
    send(text) {
      this.countEdit(text);
      this.emitSent();
      this.$el.dispatchEvent(new Event("studio-typed", { bubbles: true }));
      this.refused ? this.refuse(0) : this.watchSocket();
    },
    emitSent() {
      for (const piece of piecesOf(this.sent)) this.$emit("piece", ...piece, this.edit, this.stamp);
    },
    // Whether a text of this length is taken. If it is not, the field says so until it is edited.
    takes(length) {
      if (length > this.most) this.refuse(length);
      return length <= this.most;
    },
    refuse(length) {
      this.refused = length;
      this.$emit("refuse", length > 0);
      this.$nextTick(this.showRefusal);
      this.watchSocket();
    },
    showRefusal() {
      this.$refs.refusal?.scrollIntoView({ block: "nearest" });
    },
    watchSocket() {
      window.socket?.off("disconnect", this.repeat).on("disconnect", this.repeat);
    },
    // What was sent into a dying connection is lost. This is queued for the next one, ahead of any click.
    repeat() {
      if (this.sent !== undefined) this.emitSent();
      this.$emit("refuse", this.refused > 0);
    },
  },
};
