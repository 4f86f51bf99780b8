// The keys that several decks share. `Controls` says what an action holds.

export function verdictActions(deck, shown = true) {
  const action = (key, verdict, text, look) => ({
    keys: [key],
    cap: key.toUpperCase(),
    text,
    look,
    shown,
    answers: true,
    enabled: () => deck.card && (deck.view.photo || verdict === "unreadable"),
    run: (event) => deck.judge(event, verdict),
  });
  return [
    action("n", "normal", "✓ Normal", "normal"),
    action("a", "abnormal", "▲ Abnormal", "abnormal"),
    action("u", "unreadable", "⊘ Unreadable"),
  ];
}

/** Enter takes the model's verdict, where it has given one. */
export function acceptAction(deck, text) {
  const enabled = () => deck.view?.photo && ["normal", "abnormal"].includes(deck.reading?.verdict);
  return { keys: ["enter"], cap: "Enter", text, enabled, run: (event) => deck.judge(event, deck.reading.verdict) };
}

export function viewActions(deck) {
  const zoomText = () => (deck.zoomed ? "Zoom out" : "Zoom");
  return [
    { keys: ["backspace", "ctrl+z"], cap: "⌫", text: "Undo", enabled: () => deck.given.length, run: () => deck.undo() },
    { keys: ["z"], cap: "Z", text: zoomText, harmless: true, enabled: () => deck.card, run: () => deck.zoom() },
  ];
}

export function toolActions(deck) {
  const views = { harmless: true, shown: () => deck.card?.views.length > 1 };
  const boxes = { harmless: true, enabled: () => deck.marks.length, shown: deck.data.kind === "part" };
  const values = {
    text: deck.data.mode !== "review" && "Value", // There the buttons already fill their line.
    enabled: () => deck.takesValues,
    shown: deck.values.fields.length > 0,
  };
  const boxText = () => (deck.marks.length ? "Clear boxes" : "Drag to box a defect");
  return [
    ...viewActions(deck),
    { keys: ["v"], cap: "V", text: "Next view", ...views, run: () => deck.nextView() },
    { keys: ["x"], cap: "X", text: boxText, ...boxes, run: () => deck.mark([]) },
    ...levelActions(deck),
    { keys: ["tab"], cap: "Tab", ...values, run: () => deck.values.enter() },
  ];
}

function levelActions(deck) {
  const { chart } = deck;
  return [
    { keys: ["arrowdown", "arrowup"], cap: "↑↓", text: "Pad", run: (_, up) => chart.choose(up ? -1 : 1) },
    { keys: ["arrowright", "arrowleft"], cap: "←→ 1-9", text: "Level", run: (_, left) => chart.nudge(left ? -1 : 1) },
    { keys: [..."0123456789"], run: (_, digit) => chart.type(digit - 1) },
  ].map((action) => ({ ...action, harmless: true, enabled: () => deck.card, shown: chart.hasLevels }));
}
