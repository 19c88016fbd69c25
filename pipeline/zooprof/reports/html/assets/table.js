// The searchable, sortable table of models. It builds one page of rows at a time.

const PAGE_ROWS = 15;
const listing = { sortBy: "Verdict", descending: false, rows: [] };

function modelColumns(view) {
  const { costs } = view;
  const figure = (title, values, format) => ({
    title,
    kind: "number",
    key: (model) => values[model],
    show: (model) => format(values[model]),
  });
  const latency = (model) =>
    element(
      "span",
      {},
      duration(costs.latency_ms[model]),
      element("span", { class: "range" }, latencyRange(costs, model) ?? ""),
    );
  const time = view.hasClock
    ? { ...figure("Latency and range", costs.latency_ms), show: latency }
    : figure("Cycles", costs.cycles, short);
  const link = (model) => element("button", { onclick: () => openModel(view, model) }, models.name[model]);
  return [
    { title: "Model", kind: "name", key: (model) => model, show: link },
    {
      title: "Verdict",
      key: (model) => VERDICTS.indexOf(view.verdict[model]),
      show: (model) => verdictLabel(view.verdict[model]),
    },
    time,
    figure("RAM", costs.arena_bytes, bytes),
    figure("Flash", costs.flash_bytes, bytes),
    figure("MACs", models.macs, short),
    { title: "Type", key: (model) => models.dtype[model], show: (model) => models.dtype[model] },
    { title: "Cause", kind: "cause", show: (model) => view.cause[model] },
  ];
}

/** The models that have the verdict, if one is given, and every word of the search. */
function selectModels(view, verdict, search) {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const hasWords = (model) => {
    const text = `${models.name[model]} ${models.dtype[model] ?? ""} ${view.cause[model]}`.toLowerCase();
    return words.every((word) => text.includes(word));
  };
  return everyModel.filter(
    (model) => (!verdict || view.verdict[model] === verdict) && (!words.length || hasWords(model)),
  );
}

/** Unknowns come last in both directions. Among equals, the costliest model comes first. */
function showModels(view, selected) {
  const columns = modelColumns(view);
  const { key } = columns.find((column) => column.title === listing.sortBy) ?? columns[2];
  const keys = everyModel.map(key);
  const direction = listing.descending ? -1 : 1;
  const known = selected.filter((model) => keys[model] != null);
  const { cycles } = view.costs;
  known.sort((a, b) => direction * ((keys[a] > keys[b]) - (keys[a] < keys[b])) || cycles[b] - cycles[a]);
  listing.rows = known.concat(selected.filter((model) => keys[model] == null));

  const header = ({ title, kind, key: sortKey }) => {
    const isSorted = sortKey === key;
    const onclick = () => {
      Object.assign(listing, {
        sortBy: title,
        descending: isSorted ? !listing.descending : kind === "number",
      });
      showModels(view, selected);
      byId("models").querySelector("[aria-sort] button").focus();
    };
    const order = isSorted ? (listing.descending ? "descending" : "ascending") : null;
    return element(
      "th",
      { class: kind, "aria-sort": order },
      sortKey ? element("button", { onclick }, title) : title,
    );
  };
  byId("models").replaceChildren(
    element("thead", {}, element("tr", {}, ...columns.map(header))),
    element("tbody"),
  );
  showPage(columns, 0);
}

function showPage(columns, page) {
  const first = page * PAGE_ROWS;
  const rows = listing.rows.slice(first, first + PAGE_ROWS);
  byId("models").tBodies[0].replaceWith(bodyOf(columns, rows));
  byId("model-count").textContent = rows.length
    ? `${count(first + 1)}–${count(first + rows.length)} of ${plural(listing.rows.length, "model")}`
    : "No model matches.";
  Object.assign(byId("previous"), { disabled: page === 0, onclick: () => showPage(columns, page - 1) });
  Object.assign(byId("next"), {
    disabled: first + PAGE_ROWS >= listing.rows.length,
    onclick: () => showPage(columns, page + 1),
  });
}
