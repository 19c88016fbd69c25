// The parts of the page that sum up the whole zoo.

const blockerColumns = (title) => [
  { title: "Operator", kind: "name", show: (row) => row.op },
  { title, kind: "number", show: (row) => count(row.models) },
  { title: "Sole cause in", kind: "number", show: (row) => count(row.sole_cause_in) },
  { title: "Usual reason", kind: "cause", show: (row) => row.usual_reason },
];

const ERROR_COLUMNS = [
  { title: "Cause", kind: "name", show: (row) => row.error_kind },
  { title: "Files", kind: "number", show: (row) => count(row.models) },
  { title: "For example", kind: "cause", show: (row) => `${row.example}: ${row.error}` },
];

function showZoo() {
  const { run, totals, limits, pattern, dtypes } = overview;
  const share = (part) => (totals.models ? percent((100 * part) / totals.models) : "");
  document.title = `zooprof: ${run.source}`;
  byId("source").textContent =
    run.source.split("/").at(-1) + (pattern == null ? "" : `, models that match ${pattern}`);
  byId("run").textContent =
    `${run.finished} · run ${run.run_id} · zooprof ${run.tool_version}, ${run.rules} rules`;
  fillTiles("glance", [
    [
      "Models",
      count(totals.models),
      dtypes
        .slice(0, 2)
        .map((row) => `${count(row.models)} ${row.dtype}`)
        .join(", "),
    ],
    ["Fully counted", count(totals.ok), share(totals.ok)],
    ["Partly unknown", count(totals.partial), share(totals.partial)],
    ["Unreadable", count(totals.error), share(totals.error)],
    ["Operators", count(totals.operators), "in all subgraphs"],
    ["Size", bytes(totals.bytes), totals.largest && `the largest is ${bytes(totals.largest)}`],
  ]);
  fillRanking("unknown", blockerColumns("Models"), overview.unknown, "Every operator could be counted.");
  fillRanking("errors", ERROR_COLUMNS, overview.errors, "Every file could be read.");

  const detailed = models.is_detailed.filter(Boolean).length;
  const isSampled = everyModel.length < totals.models;
  byId("sample-note").textContent = isSampled
    ? `The verdicts, their chart and the table cover a random ${count(everyModel.length)} of the ` +
      `${count(totals.models)} models. zooprof fit judges them all.`
    : "";
  byId("limits").textContent =
    `The source is ${run.source}. Totals and rankings cover every model. The table lists ${isSampled ? "a sample of" : "all"} ` +
    `${count(everyModel.length)}, and the chart of latency plots at most ${count(PLOTTED)} of those selected. ` +
    `Single operators are held for ${plural(detailed, "model")}, the heaviest first, up to ` +
    `${count(limits.operators)} operators; zooprof report --model GLOB narrows the report to others. ` +
    `Rankings stop at ${limits.ranked} rows, and trends at the last ${limits.runs} runs. ` +
    "Nothing was executed: every latency is a prediction.";
  return drawStatusTrend();
}

function showBoard({ board }) {
  for (const label of document.querySelectorAll(".board-name")) label.textContent = board.name;
  fillRanking("unsupported", blockerColumns("Models blocked"), board.unsupported, "None.");
  fillRanking("fallbacks", blockerColumns("Models"), board.fallbacks, "None.");
  return Promise.all([drawOperatorTypes(board.operators.slice(0, 10)), drawCostTrend(board.trend)]);
}

function showVerdicts(view, chosen, choose) {
  const counts = Object.fromEntries(VERDICTS.map((verdict) => [verdict, 0]));
  for (const verdict of view.verdict) counts[verdict]++;
  byId("verdict-bar").replaceChildren(
    ...VERDICTS.filter((verdict) => counts[verdict]).map((verdict) =>
      element("span", { style: `--color: var(--${verdict}); flex: ${counts[verdict]}` }),
    ),
  );
  byId("verdicts").replaceChildren(
    ...VERDICTS.map((verdict) => {
      const attributes = {
        "data-verdict": verdict,
        "aria-pressed": verdict === chosen,
        onclick: () => choose(verdict === chosen ? null : verdict),
      };
      return element("button", attributes, verdictLabel(verdict), element("b", {}, count(counts[verdict])));
    }),
  );
}

function drawOperatorTypes(rows) {
  const bars = (name, column, barColor) => ({
    type: "bar",
    orientation: "h",
    name,
    x: rows.map((row) => row[column]),
    hovertext: rows.map(
      (row) => `${percent(row[column] ?? 0)}; ${short(row.cycles)} cycles in ${plural(row.models, "model")}`,
    ),
    marker: { color: color(barColor) },
  });
  const traces = [
    bars("Whole zoo", "percent_of_zoo", "accent"),
    bars("Mean model", "percent_of_mean_model", "accent-light"),
  ];
  return draw(
    "operator-types",
    traces,
    {
      showlegend: true,
      bargap: 0.3,
      xaxis: { ticksuffix: "%", nticks: 6 },
      yaxis: nameAxis(rows.map((row) => row.op)),
    },
    "No operator has a known cost.",
  );
}

function runAxis() {
  const runs = overview.history;
  const step = Math.ceil(runs.length / 4);
  const tickvals = runs.map((_, run) => run).filter((run) => (runs.length - 1 - run) % step === 0);
  const ticktext = tickvals.map((run) => runs[run].finished.replace(/ (?=\S+$)/, "<br>"));
  const margin = Math.max(0.6, (5 - runs.length) / 2);
  return { tickvals, ticktext, tickangle: 0, range: [-margin, runs.length - 1 + margin], showgrid: false };
}

function drawStatusTrend() {
  const runs = overview.history;
  const statuses = [
    ["ok", "Fully counted", "accent"],
    ["partial", "Partly unknown", "unknown"],
    ["error", "Unreadable", "error"],
  ];
  const traces = statuses.map(([status, name, barColor]) => ({
    type: "bar",
    name,
    x: runs.map((_, run) => run),
    y: runs.map((run) => run[status]),
    hovertext: runs.map((run) => `${name}: ${count(run[status])}<br>${run.run_id}`),
    marker: { color: color(barColor) },
  }));
  return draw("status-trend", traces, { barmode: "stack", bargap: 0.4, showlegend: true, xaxis: runAxis() });
}

function drawCostTrend(trend) {
  const hasClock = trend.at(-1)?.median_ms != null;
  const points = trend.filter((row) => (hasClock ? row.median_ms : row.median_cycles) != null);
  const [size, unit] = hasClock ? duration.unitFor(points.at(-1).median_ms) : [1, " cycles"];
  const pick = (column) => points.map((row) => row[column] / size);
  const describe = (row) =>
    hasClock
      ? `${duration(row.median_ms)} (${errorRange(row.median_ms, row.median_low_ms, row.median_high_ms)})`
      : `${short(row.median_cycles)} cycles`;
  const line = {
    mode: "lines+markers",
    x: points.map((row) => overview.history.findIndex((run) => run.run_id === row.run_id)),
    y: pick(hasClock ? "median_ms" : "median_cycles"),
    hovertext: points.map(
      (row) => `${describe(row)}, of ${plural(row.with_cycles, "model")}<br>${row.run_id}`,
    ),
    marker: { color: color("accent"), size: 8 },
    error_y: hasClock
      ? errorBars(pick("median_ms"), pick("median_low_ms"), pick("median_high_ms"), color("accent"))
      : { visible: false },
  };
  return draw("cost-trend", [line], {
    xaxis: runAxis(),
    yaxis: { rangemode: "tozero", ticksuffix: `${unit} ` },
  });
}
