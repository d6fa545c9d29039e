// The parts of a record's form: a field, a group of fields, and a list's lines. Each redraws only for itself.
export const INPUTS = ":is(input, textarea, select):not([tabindex='-1'], [readonly])";

const EXAMPLES = { date: "YYYY-MM-DD", time: "HH:MM:SS", "date-time": "YYYY-MM-DDTHH:MM:SS", json: "JSON" };
const LONG = 60; // characters
const SHORT = 18;
const MOST_COLUMNS = 8;
let ids = 0;

const isSimple = (shape) => !shape.parts.length;
const copy = (draft) => JSON.parse(JSON.stringify(draft));
const isLong = (text) => typeof text === "string" && (text.length > LONG || text.includes("\n"));

// Whether a field takes a whole row. Text does unless it is known to be short.
function isWide(shape, first) {
  if (shape.kind === "text") return isLong(first) || (first ? first.length > SHORT : !(shape.longest <= 40 && shape.longest));
  return !isSimple(shape) || shape.kind === "json" || shape.kind === "date-time";
}

const part = {
  inject: ["form"],
  // The draft is `holder[at]`. `first` is undefined in a line that was added.
  props: { shape: Object, holder: null, at: null, first: null, place: Array, label: String, bare: Boolean },
  data: () => ({ id: `s-part-${++ids}` }),
  computed: {
    draft() {
      return this.holder[this.at];
    },
    key() {
      return JSON.stringify(this.place);
    },
    error() {
      return this.form.shown[this.key];
    },
  },
  methods: {
    put(draft) {
      this.form.set(this.holder, this.at, draft, this.key);
      this.form.leave(this.place);
    },
  },
};

const Single = {
  mixins: [part],
  template: `
    <div class="s-field s-part" :data-kind="shape.kind" :data-invalid="error ? '' : null"
      :data-tone="error ? 'danger' : null" :data-changed="isChanged ? '' : null">
      <label v-if="!bare" class="s-label" :for="id">{{ shape.label }}</label>
      <span v-if="shape.kind === 'switch'" class="s-switch">
        <input type="checkbox" role="switch" v-bind="common" :checked="draft === 'true'"
          @change="put(String($event.target.checked))" />
      </span>
      <div v-else-if="shape.kind === 'choice'" class="s-choice">
        <select class="s-input" v-bind="common" :value="draft" :data-empty="draft ? null : ''"
          @change="put($event.target.value)" @blur="form.leave(place)">
          <option v-if="!shape.needed || !draft || !first" value="">{{ shape.needed ? "Choose" : usual || "None" }}</option>
          <option v-if="draft && !titles.has(draft)" :value="draft">{{ draft }}</option>
          <option v-for="[value, title] in shape.options" :key="value" :value="value">{{ title }}</option>
        </select>
      </div>
      <div v-else class="s-text-box">
        <component :is="isArea ? 'textarea' : 'input'" class="s-input" :class="{ 's-mono': isJson }" v-bind="common"
          :value="titles.get(draft) ?? draft" :rows="isArea ? Math.min(draft.split('\\n').length, 8) : null"
          :readonly="shape.kind === 'fixed' || shape.kind === 'file'" :placeholder="placeholder"
          autocomplete="off" spellcheck="false" @input="typing" @paste="pasting" @blur="form.leave(place)" />
        <template v-if="shape.kind === 'date'">
          <input ref="picker" type="date" tabindex="-1" aria-hidden="true" class="s-picker"
            @change="put($event.target.value)" />
          <button type="button" tabindex="-1" class="s-button s-icon-button s-small" data-look="quiet"
            data-icon="calendar_today" aria-label="Open the calendar" @click="pick" />
        </template>
      </div>
      <div class="s-note" :id="id + '-note'" aria-live="polite">{{ error || (bare || isChanged ? "" : shape.hint) }}</div>
      <div v-if="isChanged" class="s-changed">
        Changed from {{ before }}&nbsp;·
        <button type="button" tabindex="-1" class="s-link" @click="undo">Undo</button>
      </div>
    </div>`,
  data() {
    const text = this.holder[this.at];
    const isJson = this.shape.kind === "json" || !isSimple(this.shape);
    return { isJson, isArea: isJson || isLong(text) || isLong(this.first) || this.shape.longest > 200 };
  },
  computed: {
    common() {
      return {
        id: this.id,
        title: this.bare ? this.shape.hint || null : null,
        "aria-label": this.label,
        "aria-describedby": `${this.id}-note`,
        "aria-invalid": this.error ? true : null,
        "aria-required": this.shape.needed || null,
      };
    },
    titles() {
      return new Map(this.shape.options);
    },
    usual() {
      return this.shape.usual && `Default: ${this.shape.usual}`;
    },
    placeholder() {
      return this.usual || (EXAMPLES[this.shape.kind] ?? "");
    },
    isChanged() {
      return this.form.marks && typeof this.first === "string" && this.draft !== this.first;
    },
    before() {
      return this.titles.get(this.first) ?? (this.first.length > 2 * LONG ? `${this.first.slice(0, 2 * LONG)}…` : this.first || "empty");
    },
  },
  methods: {
    typing({ target }) {
      if (!this.form.set(this.holder, this.at, target.value, this.key)) target.value = this.draft;
    },
    pasting(event) {
      if (!this.form.takes(event.clipboardData.getData("text/plain").length)) event.preventDefault();
    },
    pick() {
      this.$refs.picker.value = /^\d{4}-\d\d-\d\d$/.test(this.draft) ? this.draft : "";
      this.$el.querySelector(INPUTS).focus();
      this.$refs.picker.showPicker();
    },
    undo() {
      this.$el.querySelector(INPUTS).focus();
      this.put(this.first);
    },
  },
};

const Group = {
  mixins: [part],
  template: `
    <div class="s-field s-part" :class="{ 's-group': !bare }" role="group" :aria-label="place.length ? label : null"
      :data-invalid="error ? '' : null" :data-tone="error ? 'danger' : null">
      <div v-if="!bare" class="s-label">{{ shape.label }}</div>
      <div class="s-parts">
        <Part v-for="(each, index) in shape.parts" :key="each.name" :shape="each" :holder="draft" :at="each.name"
          :first="first?.[each.name]" :place="places[index]" :label="each.label" :data-wide="wide[index] ? '' : null" />
      </div>
      <div class="s-note" aria-live="polite">{{ error || (bare ? "" : shape.hint) }}</div>
    </div>`,
  computed: {
    places() {
      return this.shape.parts.map((each) => [...this.place, each.name]);
    },
    // Short fields go in pairs, in their order. One with no neighbour to pair with takes the row.
    wide() {
      const wide = this.shape.parts.map((each) => isWide(each, this.first?.[each.name]));
      for (let index = 0; index < wide.length; index++) {
        if (!wide[index] && wide[index + 1] === false) index++;
        else if (this.shape.parts[index].kind === "text") wide[index] = true;
      }
      return wide;
    },
  },
};

const Line = {
  props: { item: Object, line: Array, first: null, within: Array, number: Number, label: String, columns: Array },
  emits: ["remove"],
  template: `
    <tr :data-roomy="isRoomy ? '' : null">
      <template v-if="columns">
        <td v-for="(each, index) in columns" :key="each.name">
          <Part :shape="each" :holder="line[1]" :at="each.name" :first="first?.[each.name]" :place="places[index]"
            :label="each.label + ', line ' + number" bare />
        </td>
      </template>
      <td v-else :class="{ 's-line-card': item.parts.length }">
        <Part :shape="item" :holder="line" :at="1" :first="first" :place="place" :label="label + ', line ' + number" bare />
      </td>
      <td class="s-line-end">
        <button type="button" class="s-button s-icon-button s-small" data-look="quiet" data-icon="close"
          :aria-label="'Remove line ' + number" title="Remove this line" @click="$emit('remove', line)" />
      </td>
    </tr>
    <tr v-if="error" data-invalid><td :colspan="columns.length + 1" class="s-note s-line-error">{{ error }}</td></tr>`,
  inject: ["form"],
  computed: {
    place() {
      return [...this.within, this.line[0]];
    },
    places() {
      return this.columns.map((each) => [...this.place, each.name]);
    },
    // Whether one cell at most has a note, which may then reach under its neighbour.
    isRoomy() {
      const isChanged = ({ name }) => this.first && this.line[1][name] !== this.first[name];
      const hasNote = (each, index) => isChanged(each) || this.form.shown[JSON.stringify(this.places[index])];
      return this.columns?.filter(hasNote).length < 2;
    },
    error() {
      return this.columns && this.form.shown[JSON.stringify(this.place)];
    },
  },
};

const Lines = {
  mixins: [part],
  components: { Line },
  template: `
    <div class="s-field s-part" :data-invalid="error ? '' : null" :data-tone="error ? 'danger' : null">
      <div v-if="!bare" class="s-label">{{ shape.label }}</div>
      <div class="s-lines">
        <table v-if="draft.length" :aria-label="label" @keydown="move">
          <thead v-if="columns">
            <tr>
              <th v-for="each in columns" :key="each.name" scope="col" :data-kind="each.kind">{{ each.label }}</th>
              <td class="s-line-end" />
            </tr>
          </thead>
          <tbody ref="body">
            <Line v-for="(line, index) in draft" :key="line[0]" :item="item" :line="line" :first="first?.[line[0]]?.[1]"
              :within="place" :number="index + 1" :label="label" :columns="columns" @remove="remove" />
          </tbody>
        </table>
        <div class="s-lines-foot">
          <button ref="add" type="button" class="s-link" @click="add"><span aria-hidden="true">+ </span>Add a line</button>
          <div v-if="removed.length" class="s-changed">
            {{ removed.length }} {{ removed.length > 1 ? "lines" : "line" }} removed&nbsp;·
            <button type="button" class="s-link" @click="putBack">Undo</button>
          </div>
        </div>
      </div>
      <div class="s-note" aria-live="polite">{{ error || (bare ? "" : shape.hint) }}</div>
    </div>`,
  data() {
    // Those that an earlier page removed, and then those that this one does, as they were last.
    const kept = new Set(this.holder[this.at].map(([at]) => at));
    const first = Array.isArray(this.first) ? this.first : [];
    return { removed: first.filter(([at]) => !kept.has(at)).map((line) => [line[0], copy(line)]).reverse() };
  },
  computed: {
    item() {
      return this.shape.parts[0];
    },
    // Null unless the lines are records of a few simple values.
    columns() {
      const { kind, parts } = this.item;
      const isRegular = this.draft.every((line) => typeof line[1] !== "string");
      return kind === "group" && parts.length <= MOST_COLUMNS && parts.every(isSimple) && isRegular ? parts : null;
    },
  },
  methods: {
    lines() {
      return [...Vue.toRaw(this.draft)];
    },
    rows() {
      return [...(this.$refs.body?.children ?? [])].filter((row) => row.querySelector(".s-line-end"));
    },
    async enter(index) {
      await this.$nextTick();
      (this.rows()[index]?.querySelector(INPUTS) ?? this.$refs.add).focus();
    },
    add() {
      const used = [...this.lines(), ...this.removed.map(([, line]) => line)].map(([at]) => at);
      this.put([...this.lines(), [Math.min(0, ...used) - 1, copy(this.shape.blank)]]);
      this.enter(this.draft.length - 1);
    },
    remove(line) {
      const index = this.draft.indexOf(line);
      const isBlank = line[0] < 0 && JSON.stringify(line[1]) === JSON.stringify(this.shape.blank);
      if (!isBlank) this.removed.push([index, copy(line)]);
      this.put(this.lines().toSpliced(index, 1));
      this.enter(index);
    },
    putBack() {
      const [index, line] = this.removed.pop();
      this.put(this.lines().toSpliced(index, 0, copy(line)));
      this.enter(Math.min(index, this.draft.length - 1));
    },
    // Up, Down and Enter go along a column, as in a spreadsheet.
    move(event) {
      const step = { ArrowDown: 1, ArrowUp: -1, Enter: 1 }[event.key];
      const cell = event.target.closest("td");
      if (!step || event.altKey || event.ctrlKey || event.metaKey || event.isComposing) return;
      if (!event.target.matches("input") || cell.matches(".s-line-card") || event.defaultPrevented) return;
      event.preventDefault();
      const rows = this.rows();
      const next = rows[rows.indexOf(cell.parentElement) + step]?.children[cell.cellIndex].querySelector(INPUTS);
      (next ?? (event.key === "Enter" ? this.$refs.add : null))?.focus();
      next?.select?.();
    },
  },
};

// A value that is not of its schema's kind has text for its draft, and is edited as JSON.
export const Part = {
  props: part.props,
  render() {
    const draft = Vue.toRaw(this.holder)[this.at];
    return Vue.h(typeof draft === "string" ? Single : Array.isArray(draft) ? Lines : Group, this.$props);
  },
};

Group.components = Line.components = { Part };
