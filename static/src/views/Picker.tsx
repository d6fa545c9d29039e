/** A list to pick from by typing: it adds, finds, connects and names. */
import { type PropType, computed, defineComponent, onMounted, shallowRef, watch } from "vue";
import type { Choice, OpenQuestion } from "../prompts";
import type { Stage } from "../stage";
import { icon, keys, tile } from "./parts";

const SIZE = { w: 300, h: 340, row: 40, field: 54 };
const MOST_SHOWN = 60;

/** The choices that match, best first. What was typed comes before all but an exact match. */
function matches({ choices = [], typed }: OpenQuestion, text: string): Choice<unknown>[] {
  const wanted = text.toLowerCase();
  const rank = ({ title, hint = "" }: Choice<unknown>) => {
    const name = title.toLowerCase();
    const tests = [
      title === text,
      name === wanted,
      name.startsWith(wanted),
      name.includes(wanted),
      hint.toLowerCase().includes(wanted),
    ];
    return tests.indexOf(true);
  };
  const found = text
    ? choices.filter((choice) => rank(choice) >= 0).sort((a, b) => rank(a) - rank(b))
    : choices;
  const fresh = typed && text && !(found.length && rank(found[0]) <= 1) ? [typed(text)] : [];
  return [...fresh, ...found].slice(0, MOST_SHOWN);
}

export const Picker = defineComponent({
  props: {
    stage: { type: Object as PropType<Stage>, required: true },
    question: { type: Object as PropType<OpenQuestion>, required: true },
  },
  setup({ stage, question }) {
    const field = shallowRef<HTMLInputElement>();
    const text = shallowRef(question.text ?? "");
    const active = shallowRef(0);
    const shown = computed(() => matches(question, text.value.trim()));
    const id = (part: string | number) => `${stage.flow.id}-picker-${part}`;
    watch(text, () => (active.value = 0), { flush: "sync" });
    onMounted(() => {
      field.value!.focus({ preventScroll: true });
      field.value!.select();
    });

    const close = (choice?: Choice<unknown>) => {
      question.answer(choice?.value);
      stage.focus();
    };
    const onKeydown = (event: KeyboardEvent) => {
      const count = shown.value.length;
      if (event.isComposing) return;
      if (event.key === "Escape") close();
      else if (event.key === "Enter" && count) close(shown.value[active.value]);
      else if ((event.key === "ArrowDown" || event.key === "ArrowUp") && count) {
        active.value = (active.value + (event.key === "ArrowDown" ? 1 : count - 1)) % count;
        document.getElementById(id(active.value))?.scrollIntoView({ block: "nearest" });
      } else return;
      event.preventDefault();
    };

    const { width, height } = stage.flow.dimensions.value;
    const tallest = Math.min(
      SIZE.h,
      height - 16,
      SIZE.field + SIZE.row * ((question.choices?.length ?? 0) + 1),
    );
    const { x, y } = question.at ?? { x: (width - SIZE.w) / 2, y: 48 };
    const within = (value: number, most: number) => `${Math.max(8, Math.min(value, most - 8))}px`;
    const style = {
      left: within(x, width - SIZE.w),
      top: within(y, height - tallest),
      width: `${SIZE.w}px`,
      maxHeight: `${tallest}px`,
    };

    return () => (
      <div class="gs-picker gs-panel" role="dialog" aria-label={question.title} style={style}>
        <label>
          {icon(question.choices?.length ? "search" : "edit")}
          <input
            ref={field}
            value={text.value}
            placeholder={question.title}
            role="combobox"
            autocomplete="off"
            spellcheck={false}
            aria-label={question.title}
            aria-expanded={shown.value.length > 0}
            aria-controls={id("list")}
            aria-activedescendant={shown.value.length ? id(active.value) : undefined}
            onInput={() => (text.value = field.value!.value)}
            onKeydown={onKeydown}
            onBlur={() => document.hasFocus() && question.answer(undefined)}
          />
        </label>
        <ul
          id={id("list")}
          role="listbox"
          aria-label="Choices"
          hidden={!shown.value.length}
          onMousedown={(event) => event.preventDefault()}
        >
          {shown.value.map((choice, i) => (
            <li
              id={id(i)}
              role="option"
              aria-selected={i === active.value}
              onClick={(event) => {
                stage.prompts.picked = event;
                close(choice);
              }}
              onPointermove={() => (active.value = i)}
            >
              {choice.icon && tile(choice.icon, choice.hue)}
              <span class="gs-text">
                <span class="gs-name">{choice.title}</span>
                {choice.hint && <span class="gs-summary">{choice.hint}</span>}
              </span>
              {choice.keys && keys(choice.keys)}
            </li>
          ))}
        </ul>
        {!shown.value.length && !question.typed && <p>Nothing matches.</p>}
      </div>
    );
  },
});
