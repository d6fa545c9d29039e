// Takes files by choice, drop or paste, and uploads them. The server holds the list of stored files. An upload is
// listed from here until the server has taken it, or, if it was refused, until the user removes it.
const AT_ONCE = 3; // uploads, which leaves the browser connections for the rest of the page
const PER_MESSAGE = 500; // values
const LISTED = 50;
const DRAW_MS = 150; // between two drawings of the progress
const CLUTTER = /^(\.|~\$|thumbs\.db$|desktop\.ini$)/i; // what systems and Office leave in folders

const pickers = new Set();
let lastId = 0;

const carriesFiles = (event) => event.dataTransfer?.types.includes("Files");
const byPath = (a, b) => a.path.localeCompare(b.path, undefined, { numeric: true });

async function filesUnder(entry) {
  if (entry.isFile) return [{ path: entry.fullPath, file: await new Promise((...ends) => entry.file(...ends)) }];
  const [reader, found] = [entry.createReader(), []];
  for (let some; (some = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    found.push(...(await Promise.all(some.filter((each) => !CLUTTER.test(each.name)).map(filesUnder))).flat());
  }
  return found;
}

// A paste is for the picker that has the focus or the pointer, or else for the first empty one in the top dialog.
function pasted(event) {
  const { files, types } = event.clipboardData;
  if (!files.length) return;
  const isTyping = event.target.closest?.("input, textarea, [contenteditable]");
  if (isTyping && types.includes("text/plain") && types.includes("text/html")) return; // Office adds a picture of it
  const layer = [...document.querySelectorAll("[role=dialog]")].at(-1) ?? document.body;
  const shown = [...pickers].filter((each) => layer.contains(each.zone) && each.isShown());
  const picker =
    shown.find(({ zone }) => zone.contains(document.activeElement)) ??
    shown.find(({ zone }) => zone.matches(":hover")) ??
    shown.find(({ files }) => !files.length) ??
    (shown.length === 1 ? shown[0] : null);
  if (!picker) return;
  event.preventDefault();
  event.stopPropagation();
  picker.receive(event.clipboardData);
}
addEventListener("paste", pasted, true);

export default {
  template: `
    <div class="s-file-picker" role="group" :aria-label="label" :aria-busy="isBusy">
      <input ref="input" type="file" hidden :multiple="multiple" :aria-label="'Files for ' + label" @change="chosen" />
      <input v-if="multiple && !within" ref="folder" type="file" hidden webkitdirectory @change="chosen" />
      <div v-if="!within && (multiple || !rows.length)" class="s-picker-target" @click="choose">
        <span class="s-icon" data-icon="upload_file" aria-hidden="true" />
        <span>
          <button ref="chooser" type="button" class="s-picker-link">{{ multiple ? "Choose files" : "Choose a file" }}</button>
          <template v-if="multiple"> or
            <button type="button" class="s-picker-link" @click.stop="$refs.folder.click()">a folder</button>
          </template>, or drop or paste {{ multiple ? "them" : "one" }} here
        </span>
      </div>
      <div v-if="multiple && rows.length > 3" class="s-picker-summary s-row s-small">
        <span class="s-grow s-muted" role="status">{{ summary }}</span>
        <progress v-if="isBusy" :value="progress" aria-label="All uploads" />
        <button v-if="refused.some((each) => each.canRetry) && refused.length > 1" type="button" class="s-button s-small"
          data-look="quiet" @click="retry(refused)">Try all again</button>
        <button type="button" class="s-button s-small" data-look="quiet" @click="removeAll">Remove all</button>
      </div>
      <ul v-if="rows.length" class="s-picker-list">
        <li v-for="row in showsAll ? rows : rows.slice(0, ${LISTED})" :key="row.id ?? row.key" class="s-picker-row"
          :data-state="row.state ?? 'stored'">
          <span class="s-icon" :data-icon="row.problem ? 'error_outline' : row.icon ?? 'upload'" aria-hidden="true" />
          <div class="s-picker-name">
            <button v-if="row.key" type="button" class="s-picker-open s-clip" :title="'Preview ' + row.name"
              @click="$emit('open', row.key)">{{ row.name }}</button>
            <span v-else class="s-clip" :title="row.name">{{ row.name }}</span>
            <span v-if="row.problem" class="s-danger s-small s-wrap" role="alert">{{ row.problem }}</span>
          </div>
          <span v-if="row.key" class="s-file-size">{{ row.size }}</span>
          <progress v-else-if="!row.problem" :value="row.part" :aria-label="'Upload of ' + row.name" />
          <button v-if="row.canRetry" type="button" class="s-button s-small" data-look="quiet" @click="retry([row])">Try again</button>
          <button v-else-if="!multiple && row === rows[0]" type="button" class="s-button s-small" data-look="quiet"
            @click="choose">Replace</button>
          <button type="button" class="s-button s-icon-button s-small" data-look="quiet" data-icon="close"
            :aria-label="'Remove ' + row.name" title="Remove" @click="remove(row)" />
        </li>
        <li v-if="!showsAll && rows.length > ${LISTED}" class="s-picker-row">
          <button type="button" class="s-picker-link" @click="showsAll = true">Show all {{ rows.length.toLocaleString("en") }}</button>
        </li>
      </ul>
      <div v-if="notice" class="s-danger s-small" role="alert">{{ notice }}</div>
    </div>`,
  props: { label: String, multiple: Boolean, within: String, keep: String, files: Array, taken: Number, limit: Object },
  emits: ["stored", "state", "remove", "open"],
  data: () => ({ drawn: [], reading: 0, notice: "", showsAll: false, reports: 0 }),
  computed: {
    refused() {
      return this.drawn.filter((each) => each.state === "refused");
    },
    coming() {
      return this.drawn.filter((each) => each.state !== "refused");
    },
    isBusy() {
      return this.reading > 0 || this.coming.length > 0;
    },
    rows() {
      if (this.multiple) return [...this.refused, ...this.files, ...this.coming];
      return [...(this.coming.length ? this.coming : this.files), ...this.refused];
    },
    progress() {
      return this.coming.reduce((sum, each) => sum + each.part, 0) / (this.coming.length || 1);
    },
    summary() {
      const figure = (count) => count.toLocaleString("en");
      const sent = this.coming.filter((each) => each.value).length;
      const stored = `${figure(this.files.length)} file${this.files.length === 1 ? "" : "s"}`;
      const state = this.coming.length ? `Uploaded ${figure(sent)} of ${figure(this.coming.length)}` : stored;
      return this.refused.length ? `${state}, ${figure(this.refused.length)} not uploaded` : state;
    },
  },
  watch: {
    files(files, before) {
      if (!this.keep || !(files.length || before.length)) return;
      sessionStorage.setItem(this.keep, JSON.stringify(files.map((file) => file.value)));
    },
    taken(report) {
      this.uploads = this.uploads.filter((each) => !(each.report <= report));
      this.draw();
    },
  },
  mounted() {
    // Each is waiting, sending, sent, reported or refused. They are not reactive, as there may be thousands.
    this.uploads = [];
    this.reports = this.taken;
    this.zone = (this.within && this.$el.closest(this.within)) || this.$el;
    this.leaving = new AbortController();
    const listen = (type, handler) => this.zone.addEventListener(type, handler, { signal: this.leaving.signal });
    listen("dragover", this.dragged);
    listen("dragleave", () => this.zone.removeAttribute("data-dropping"));
    listen("drop", this.dropped);
    pickers.add(this);
    this.restore();
  },
  beforeUnmount() {
    pickers.delete(this);
    this.leaving.abort();
    if (this.uploads.length) this.discard(this.uploads);
    window.socket?.off("disconnect", this.repeat);
  },
  methods: {
    focus() {
      this.$el.querySelector("button")?.focus();
    },
    draw() {
      clearTimeout(this.drawing);
      this.drawing = null;
      this.drawn = Object.freeze([...this.uploads]);
    },
    drawSoon() {
      this.drawing ??= setTimeout(this.draw, DRAW_MS);
    },
    isShown() {
      return this.$el.offsetWidth > 0 && getComputedStyle(this.$el).visibility === "visible";
    },
    choose() {
      this.$refs.input.click();
    },
    chosen({ target }) {
      const found = [...target.files].map((file) => ({ path: file.webkitRelativePath, file }));
      const kept = found.filter(({ path }) => !path.split("/").slice(1).some((part) => CLUTTER.test(part)));
      target.value = ""; // or the same file could not be chosen again
      if (found.length) this.add(kept.sort(byPath).map(({ file }) => file));
    },
    dragged(event) {
      if (!carriesFiles(event) || !this.isShown()) return;
      event.preventDefault();
      this.zone.setAttribute("data-dropping", "");
    },
    dropped(event) {
      this.zone.removeAttribute("data-dropping");
      if (!carriesFiles(event) || !this.isShown()) return;
      event.preventDefault();
      this.receive(event.dataTransfer);
    },
    async receive(transfer) {
      // These can be had only during the event.
      const items = [...transfer.items].filter((item) => item.kind === "file");
      const given = items.map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
      const read = async ([entry, file]) =>
        entry?.isDirectory ? (await filesUnder(entry)).sort(byPath).map((each) => each.file) : [file];
      this.reading++;
      this.advance();
      const files = await Promise.all(given.map(read)).catch(() => null);
      this.reading--;
      if (this.leaving.signal.aborted) this.advance({ cancelled: true });
      else if (files) this.add(files.flat());
      else this.turnDown("The folder could not be read. Choose its files instead.");
    },
    turnDown(notice) {
      this.notice = notice;
      this.advance({ cancelled: true });
    },
    add(files) {
      if (!files.length) return this.turnDown("There are no files in that folder.");
      if (files.length > 1 && !this.multiple) return this.turnDown(`This takes one file, and those are ${files.length}.`);
      const names = new Set(files.map((file) => file.name));
      this.forget(this.uploads.filter((each) => !this.multiple || (each.problem && names.has(each.name))));
      const tooLarge = { state: "refused", problem: `This is over the limit of ${this.limit.text} for a file.` };
      const upload = (file) => ({ id: ++lastId, file, name: file.name, part: 0, state: "waiting" });
      const added = files.map((file) => ({ ...upload(file), ...(file.size > this.limit.bytes && tooLarge) }));
      this.uploads = [...this.uploads, ...added];
      this.notice = "";
      this.advance();
    },
    send(upload) {
      const [request, form] = [new XMLHttpRequest(), new FormData()]; // `fetch` tells no progress
      Object.assign(upload, { state: "sending", request });
      form.append("file", upload.file, upload.name);
      request.responseType = "json";
      request.upload.onprogress = ({ loaded, total }) => {
        upload.part = loaded / (total || 1);
        this.drawSoon();
      };
      request.onload = request.onerror = () => {
        const { status, response } = request;
        const problem = response?.detail ?? "The file did not arrive.";
        if (status < 300 && response?.sha256) Object.assign(upload, { state: "sent", part: 1, value: response });
        else Object.assign(upload, { state: "refused", problem, canRetry: true });
        this.advance({ draw: this.drawSoon });
      };
      request.open("POST", `${window.path_prefix}/api/files`);
      request.send(form);
    },
    // Starts what may start, and tells the server. Values are reported once all have ended, in the order given.
    advance({ cancelled = false, draw = this.draw } = {}) {
      const having = (state) => this.uploads.filter((each) => each.state === state);
      having("waiting").slice(0, AT_ONCE - having("sending").length).forEach(this.send);
      const busy = this.reading > 0 || having("sending").length > 0;
      const sent = busy ? [] : having("sent");
      if (sent.length) this.reports++;
      for (const upload of sent) Object.assign(upload, { state: "reported", report: this.reports });
      this.report(sent);
      draw();
      const state = { busy, cancelled, refused: having("refused").length, taken: this.reports };
      window.socket?.off("disconnect", this.repeat).on("disconnect", this.repeat);
      if (cancelled || this.told !== JSON.stringify(state)) this.$emit("state", state);
      this.told = JSON.stringify(state);
    },
    report(uploads) {
      for (let at = 0; at < uploads.length; at += PER_MESSAGE) {
        const some = uploads.slice(at, at + PER_MESSAGE);
        this.$emit("stored", { files: some.map(({ report, value }) => [report, value]) });
      }
    },
    // What was sent into a dying connection is lost. This is queued for the next one, ahead of any click.
    repeat() {
      if (!this.told) return;
      this.report(this.uploads.filter((each) => each.state === "reported"));
      this.told = null;
      this.advance();
    },
    restore() {
      const values = this.keep ? JSON.parse(sessionStorage.getItem(this.keep) ?? "[]") : [];
      this.uploads = values.map((value) => ({ id: ++lastId, name: value.name, part: 1, state: "sent", value }));
      if (values.length) this.advance();
    },
    retry(uploads) {
      const fresh = { state: "waiting", part: 0, problem: null, canRetry: false };
      for (const upload of uploads) if (upload.canRetry) Object.assign(upload, fresh);
      this.advance();
    },
    forget(uploads) {
      const gone = new Set(uploads);
      for (const upload of gone) upload.request?.abort();
      this.uploads = this.uploads.filter((each) => !gone.has(each));
    },
    discard(uploads) {
      this.forget(uploads);
      this.advance({ cancelled: uploads.some((each) => each.state !== "refused") });
    },
    remove(row) {
      this.notice = "";
      if (row.key) this.$emit("remove", row.key);
      else if (row.state !== "reported") this.discard([row]);
      this.keepFocus();
    },
    removeAll() {
      this.notice = "";
      this.discard(this.uploads);
      this.$emit("remove", "");
      this.keepFocus();
    },
    // The pressed button is about to go.
    keepFocus() {
      this.$el.tabIndex = -1;
      (this.$refs.chooser ?? (this.within ? this.zone.querySelector("textarea") : this.$el)).focus();
    },
  },
};
