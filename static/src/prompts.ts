/** What the canvas asks of the user and tells them: a list to pick from, the reason for a refusal, the help sheet. */
import { shallowRef } from "vue";
import { type Point, distance } from "./geometry";

export interface Choice<Value> {
  value: Value;
  title: string;
  hint?: string;
  icon?: string;
  hue?: string;
  keys?: string;
}

export interface Question<Value> {
  title: string;
  /** Pixels within the canvas; without it, at the top. */
  at?: Point;
  choices?: Choice<Value>[];
  /** Makes a choice of whatever was typed. */
  typed?: (text: string) => Choice<Value>;
  text?: string;
}

export interface OpenQuestion extends Question<unknown> {
  id: number;
  answer: (value: unknown) => void;
}

const NOTICE_SECONDS = 6;
const LETTERS_A_SECOND = 15;
const DOUBLE_CLICK = { ms: 500, pixels: 6 };

export class Prompts {
  readonly question = shallowRef<OpenQuestion | null>(null);
  readonly notice = shallowRef<string | null>(null);
  /** What the user should know of an edit that was made. It stays until it is dismissed. */
  readonly report = shallowRef<{ title: string; remarks: string[] } | null>(null);
  /** The click that last picked a choice. */
  picked: MouseEvent | null = null;
  readonly help = shallowRef(false);
  private asked = 0;
  private timer = 0;

  /** Resolves to `undefined` if the user backs out. */
  ask<Value>(question: Question<Value>): Promise<Value | undefined> {
    this.question.value?.answer(undefined);
    return new Promise((resolve) => {
      const id = ++this.asked;
      const answer = (value: unknown) => {
        if (this.question.value?.id === id) this.question.value = null;
        resolve(value as Value | undefined);
      };
      this.question.value = { ...question, id, answer };
    });
  }

  /** Whether this is the rest of a double click on a choice, which has landed on what lay beneath. */
  isEcho(event: MouseEvent): boolean {
    const { picked } = this;
    const isSoon = picked !== null && event.timeStamp - picked.timeStamp < DOUBLE_CLICK.ms;
    return isSoon && distance(picked, event) < DOUBLE_CLICK.pixels;
  }

  refuse(reason: string): void {
    this.notice.value = reason;
    clearTimeout(this.timer);
    const seconds = Math.max(NOTICE_SECONDS, reason.length / LETTERS_A_SECOND);
    this.timer = setTimeout(() => (this.notice.value = null), seconds * 1000);
  }
}
