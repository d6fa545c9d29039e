/** The canvas as a NiceGUI element: `receive` takes the server's messages, and `gesture` events go back. */
import { useVueFlow } from "@vue-flow/core";
import { defineComponent, h, onMounted } from "vue";
import { addNext, searchToAdd } from "./gestures/adding";
import { NoteDraft } from "./notes";
import type { Call, Message } from "./protocol";
import { Stage } from "./stage";
import { Surface } from "./views/Surface";

declare const STYLES: string;

document.head.append(Object.assign(document.createElement("style"), { textContent: STYLES }));

function obey(stage: Stage, order: Call): void {
  switch (order.call) {
    case "reply":
      return stage.answered(order.id, order);
    case "refuse":
      return stage.prompts.refuse(order.reason);
    case "remark":
      return void (stage.prompts.report.value = order.remarks.length ? order : null);
    case "select":
      stage.selection.adopt(order);
      return void (order.reveal && stage.revealSelection());
    case "add":
      stage.focus();
      if (!stage.editable) return stage.prompts.refuse("The graph shown is read-only.");
      return addNext(stage, order.recipe);
    case "search":
      return void searchToAdd(stage);
  }
}

export default defineComponent({
  emits: ["gesture"],
  setup(_, { emit, expose }) {
    const stage = new Stage(useVueFlow(), (gesture) => emit("gesture", gesture));
    expose({
      receive(message: Message) {
        stage.apply(message);
        for (const order of message.calls ?? []) obey(stage, order);
        if (message.page && stage.editable) NoteDraft.resume(stage);
      },
    });
    onMounted(() => void stage.send({ do: "ready" }));
    // NiceGUI renders this component again whenever anything on the page changes; that stops here.
    return () => <div class="gs-canvas">{h(Surface, { stage })}</div>;
  },
});
