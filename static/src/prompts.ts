/** What the canvas asks of the user and tells them: a list to pick from, the reason for a refusal, the help sheet. */
import { shallowRef } from "vue";
import type { Point } from "./geometry";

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

export class Prompts {
  readonly question = shallowRef<OpenQuestion | null>(null);
  readonly notice = shallowRef<string | null>(null);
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

  refuse(reason: string): void {
    this.notice.value = reason;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => (this.notice.value = null), NOTICE_SECONDS * 1000);
  }
}
