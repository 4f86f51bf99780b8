import { acceptAction, toolActions, verdictActions } from "./actions.js";
import { DealtDeck } from "./dealt.js";
import { el, modelName, remark, state } from "./dom.js";

export class LabelDeck extends DealtDeck {
  nothingLeft = "✓ Every photo has a label. The line above says what to do next.";

  actions() {
    return [...verdictActions(this), acceptAction(this, "Accept suggestion"), this.skipAction(), ...toolActions(this)];
  }

  states() {
    const { card, reading } = this;
    if (!card) return [];
    if (card.second) return remark("◎ Second opinion: read it without seeing the first");
    const why = el("span", "why", this.#why());
    if (this.hand.proving) return [...remark("◎ Your own reading: suggestions start once a model has passed"), why];
    if (card.blind) return remark(`◎ ${card.test ? "Test photo" : "Blind reading"}: read it without a suggestion`);
    if (!reading) return [...remark("◎ Read it without a suggestion"), why];
    return [...state(`${modelName(reading.version)} suggests`, reading.verdict), why];
  }

  #why() {
    if (this.card.reason) return `Picked because ${this.card.reason}`;
    if (this.card.test) return "Test photo";
    return this.hand.pending ? "Picked at random while the best order is being worked out" : "Picked at random";
  }
}
