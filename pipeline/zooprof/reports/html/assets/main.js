// The controls, and what each of them redraws.

const BUDGET_FIELDS = [
  ["latency_ms", "max-latency", 1],
  ["ram_bytes", "max-ram", 1024],
  ["flash_bytes", "max-flash", 1024],
];

let view = null;
let chosenVerdict = null;
let updates = Promise.resolve();
let waiting = 0;

function readBudgets() {
  const read = ([name, id, unit]) => [
    name,
    byId(id).valueAsNumber > 0 ? byId(id).valueAsNumber * unit : null,
  ];
  return Object.fromEntries(BUDGET_FIELDS.map(read));
}

async function redraw() {
  const before = view;
  view = await assess(byId("board").selectedIndex, readBudgets());
  const selected = selectModels(view, chosenVerdict, byId("search").value);
  showVerdicts(view, chosenVerdict, chooseVerdict);
  showModels(view, selected);
  await drawScatter(view, selected);
  if (view.board !== before?.board) await showBoard(view);
}

/** Redraws run one at a time, and of those that pile up while someone types, only the last. */
function update() {
  waiting++;
  document.body.ariaBusy = true;
  updates = updates.then(async () => {
    await new Promise((resume) => setTimeout(resume));
    if (--waiting) return;
    await redraw();
    document.body.ariaBusy = waiting > 0;
  });
  return updates;
}

async function chooseVerdict(verdict) {
  const pressed = verdict ?? chosenVerdict;
  chosenVerdict = verdict;
  await update();
  byId("verdicts").querySelector(`[data-verdict=${pressed}]`).focus();
}

byId("board").append(...overview.boards.map((board) => element("option", {}, board.name)));
byId("board").selectedIndex = overview.first_board;
for (const [name, id, unit] of BUDGET_FIELDS) {
  if (overview.budgets[name] != null) byId(id).value = overview.budgets[name] / unit;
}
byId("controls").oninput = byId("search").oninput = update;
await showZoo();
await update();
byId("scatter").on("plotly_click", (event) => openModel(view, event.points[0].customdata));
