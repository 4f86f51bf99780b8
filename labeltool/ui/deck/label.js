import { acceptAction, toolActions, verdictActions } from "./actions.js";
import { DealtDeck } from "./dealt.js";
import { el, modelName, remark, state } from "./dom.js";

export class LabelDeck extends DealtDeck {
  nothingLeft = "✓ Every photo has a label. Retrain on the Train page, or capture or add more photos.";

  actions() {
    return [...verdictActions(this), acceptAction(this, "Accept suggestion"), this.skipAction(), ...toolActions(this)];
  }

  states() {
    const { card, reading } = this;
    if (!card) return [];
    if (card.second) return remark("◎ Second opinion: read it without seeing the first");
    if (card.test) return remark("◎ Test photo: read it without a suggestion");
    const why = el("span", "why", card.reason ? `Picked because ${card.reason}` : "Picked at random");
    return [
      ...(reading
        ? state(`${modelName(reading.version)} suggests`, reading.verdict)
        : remark("○ Retrain to get suggestions")),
      why,
    ];
  }
}
