// The entry point that Streamlit calls, on mounting a component and again whenever its data changes.

import { CaptureDeck } from "./capture.js";
import { GridDeck } from "./grid.js";
import { LabelDeck } from "./label.js";
import { outboxOf } from "./outbox.js";
import { ReviewDeck } from "./review.js";

const MODES = { capture: CaptureDeck, grid: GridDeck, label: LabelDeck, review: ReviewDeck };

let deck = null;

export function mount({ parentElement, data }) {
  outboxOf(data.workspace).send();
  const root = parentElement.querySelector(".deck");
  if (!root?.isConnected) return; // A deck that has been replaced may finish loading after the one that replaced it.
  const running = deck?.root === root && deck;
  if (running && running.data.workspace !== data.workspace) return location.reload();
  if (running) return void (running.data = data);
  deck?.stop();
  deck = new MODES[data.mode](root, data);
  deck.start();
}
