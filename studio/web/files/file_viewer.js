// A file's pages. All that belongs to one file is in a `FilePages` of its own, keyed by the file's address, and
// each picture is keyed by its page. So nothing of the last document or page stays while the next one loads.
const ZOOMS = [0.5, 0.75, 1, 1.25, 1.5, 2, 3, 4]; // 1 fits the width
const WIDTH = 1400; // pixels
const SHARP_WIDTH = 2800;
const NO_ANSWER = "The preview could not be loaded.";

const button = (label, icon, action, isOff) => `
  <button type="button" class="s-button s-icon-button s-small" data-look="quiet" data-icon="${icon}"
    aria-label="${label}" title="${label}" :data-off="(${isOff}) || null" @click="${action}" />`;

async function ask(address, signal) {
  try {
    const response = await fetch(address, { signal });
    if (response.ok) return await response.json();
  } catch {}
  return { problem: NO_ANSWER, passing: true };
}

const FilePages = {
  template: `
    <div class="s-viewer-pages" @keydown="key">
      <div class="s-viewer-bar">
        <slot name="name" />
        <div class="s-viewer-tools">
          <div v-if="count > 1" class="s-viewer-group">
            ${button("Previous page", "chevron_left", "turn(-1)", "page === 1")}
            <span aria-live="polite">page {{ page }} of {{ count }}</span>
            ${button("Next page", "chevron_right", "turn(1)", "page === count")}
          </div>
          <div v-if="!fault" class="s-viewer-group">
            ${button("Zoom out", "remove", "magnify(-1)", `zoom === ${ZOOMS[0]}`)}
            <button type="button" class="s-button s-small s-viewer-zoom" data-look="quiet" title="Fit the width"
              @click="zoomTo(1)">{{ zoom * 100 }}%</button>
            ${button("Zoom in", "add", "magnify(1)", `zoom === ${ZOOMS.at(-1)}`)}
          </div>
          <a v-if="!fault?.missing" class="s-button s-small" data-look="quiet" :href="file.download" download
            :title="'Download ' + file.name + ' (' + file.size + ')'">Download</a>
        </div>
        <slot name="end" />
      </div>
      <div ref="stage" class="s-viewer-stage" tabindex="0" role="group" :aria-label="'Preview of ' + file.name"
        :aria-busy="isLoading" :data-autofocus="grab || null" :style="{ '--zoom': zoom }">
        <div v-if="fault" class="s-stack s-empty" role="status">
          <span class="s-icon" data-icon="visibility_off" aria-hidden="true" />
          <div class="s-strong">No preview</div>
          <div class="s-muted s-wrap">{{ fault.problem }}</div>
          <div class="s-row">
            <button v-if="fault.passing" type="button" class="s-button" @click="load">Try again</button>
          </div>
        </div>
        <div v-else-if="isPictured" :key="picture(page)" class="s-viewer-sheet" v-show="!isLoading"
          :style="{ '--natural': natural + 'px' }">
          <img :src="picture(page)" :alt="'Page ' + page + ' of ' + file.name" draggable="false" :data-page="page"
            @load="drawn" @error="failed" />
          <img v-if="needsSharp && !isLoading" class="s-viewer-sharp" :src="picture(page, ${SHARP_WIDTH})" alt=""
            draggable="false" @error="$event.target.hidden = true" />
        </div>
        <template v-else-if="about">
          <pre :key="page" class="s-viewer-text" :class="{ 's-muted': !text }">{{ text || "There is no text here." }}</pre>
          <p v-if="about.note && page === count" class="s-viewer-note s-muted s-small">{{ about.note }}</p>
        </template>
        <div v-if="isLoading" class="s-viewer-loading s-muted">Loading…</div>
      </div>
    </div>`,
  props: { file: Object, grab: Boolean },
  data: () => ({ about: null, pageFault: null, page: 1, drawnPage: 0, zoom: 1, natural: WIDTH, room: 0 }),
  computed: {
    // The file's type lets its first page load at once. The server goes by its bytes, and has the last word.
    isPictured() {
      return this.about ? !this.about.texts : this.file.pictured;
    },
    fault() {
      if (this.about?.problem) return this.about;
      return this.about && this.isPictured ? this.pageFault : null;
    },
    count() {
      return this.about?.count ?? 0;
    },
    text() {
      return this.about.texts[this.page - 1];
    },
    isLoading() {
      return !this.fault && (this.isPictured ? this.drawnPage !== this.page : !this.about);
    },
    needsSharp() {
      return this.natural >= WIDTH && this.room * this.zoom * devicePixelRatio > WIDTH * 1.1;
    },
    upcoming() {
      return this.isPictured && !this.isLoading && this.page < this.count ? this.picture(this.page + 1) : null;
    },
  },
  watch: {
    upcoming(address) {
      if (address) (this.preloaded = new Image()).src = address;
    },
  },
  mounted() {
    this.leaving = new AbortController();
    this.load();
  },
  unmounted() {
    this.leaving.abort();
  },
  methods: {
    picture(page, width = WIDTH) {
      return `${this.file.preview}&page=${page}&width=${width}`;
    },
    async load() {
      Object.assign(this, { about: null, pageFault: null, drawnPage: 0 });
      this.about = await ask(this.file.preview, this.leaving.signal);
    },
    drawn({ target }) {
      if (!target.isConnected) return;
      Object.assign(this, { drawnPage: this.page, natural: target.naturalWidth, room: this.$refs.stage.clientWidth });
    },
    // In place of a picture, the server has said why there is none.
    async failed({ target }) {
      if (!target.isConnected) return;
      const fault = await ask(target.src, this.leaving.signal);
      if (target.isConnected) this.pageFault = fault;
    },
    turn(step) {
      if (this.page + step < 1 || this.page + step > this.count) return;
      Object.assign(this, { page: this.page + step, pageFault: null, drawnPage: 0 });
      this.$refs.stage.scrollTop = 0;
    },
    magnify(step) {
      this.zoomTo(ZOOMS[ZOOMS.indexOf(this.zoom) + step] ?? this.zoom);
    },
    // What is at the top left stays there, since that is where reading begins.
    async zoomTo(zoom) {
      const stage = this.$refs.stage;
      const [left, top] = [stage.scrollLeft, stage.scrollTop].map((offset) => (offset * zoom) / this.zoom);
      Object.assign(this, { zoom, room: stage.clientWidth });
      await this.$nextTick();
      stage.scrollTo(left, top);
    },
    key(event) {
      if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select")) return;
      const { scrollWidth, clientWidth } = this.$refs.stage;
      const pageStep = scrollWidth <= clientWidth && { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      const zoomStep = { "-": -1, "+": 1, "=": 1 }[event.key];
      if (pageStep) this.turn(pageStep);
      else if (zoomStep) this.magnify(zoomStep);
      else if (event.key === "0") this.zoomTo(1);
      else return;
      event.preventDefault();
      event.stopPropagation();
    },
  },
};

export default {
  components: { FilePages },
  template: `
    <section class="s-viewer" aria-label="File viewer">
      <file-pages v-if="file" :key="index + file.preview" :file="file" :grab="grab">
        <template #name>
          <div v-if="files.length > 1" class="s-viewer-name s-row">
            <div class="s-choice">
              <select ref="choice" class="s-input" aria-label="File" :value="index" @change="choose">
                <option v-for="(each, at) in files" :value="at">{{ each.name }}</option>
              </select>
            </div>
            <span class="s-muted s-small">{{ index + 1 }} of {{ files.length }} files</span>
          </div>
          <div v-else class="s-viewer-name s-strong s-clip" :title="file.name">{{ file.name }}</div>
        </template>
        <template #end><slot /></template>
      </file-pages>
      <div v-else class="s-empty s-muted">There is no file.</div>
    </section>`,
  props: { files: Array, first: Number, grab: Boolean },
  data: () => ({ chosen: null }),
  computed: {
    // A choice holds only for the files that it was made among.
    signature() {
      return this.files.map((file) => file.preview).join();
    },
    index() {
      return this.chosen?.among === this.signature ? this.chosen.index : this.first;
    },
    file() {
      return this.files[this.index];
    },
  },
  methods: {
    async choose(event) {
      this.chosen = { among: this.signature, index: Number(event.target.value) };
      await this.$nextTick();
      this.$refs.choice.focus();
    },
  },
};
