// Elements are built from nodes and strings, never from markup, so that users' text stays text.

const byId = (id) => document.getElementById(id);

/** A child that is null is an unknown figure, and looks it. */
function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value != null) node.setAttribute(name, value);
  }
  node.append(...children.map((child) => child ?? element("span", { class: "unknown" }, "unknown")));
  return node;
}

const verdictLabel = (verdict) =>
  element("span", { class: "verdict", style: `--color: var(--${verdict})` }, verdict.replace("_", " "));

function fillTiles(id, tiles) {
  const tile = ([label, figure, note]) =>
    element(
      "div",
      {},
      element("dt", {}, label),
      element("dd", {}, figure),
      element("dd", { class: "note" }, note ?? ""),
    );
  byId(id).replaceChildren(...tiles.map(tile));
}

const bodyOf = (columns, rows) =>
  element(
    "tbody",
    {},
    ...rows.map((row) =>
      element("tr", {}, ...columns.map((column) => element("td", { class: column.kind }, column.show(row)))),
    ),
  );

/** A table of the first rows, with a button for more. Each column has a `title`, a `kind` and `show(row)`. */
function fillRanking(id, columns, rows, whenEmpty, shown = 8) {
  if (!rows.length) return byId(id).replaceChildren(element("p", { class: "empty" }, whenEmpty));
  const head = element(
    "tr",
    {},
    ...columns.map((column) => element("th", { class: column.kind }, column.title)),
  );
  const table = element(
    "table",
    { class: "ranking" },
    element("thead", {}, head),
    bodyOf(columns, rows.slice(0, shown)),
  );
  byId(id).replaceChildren(element("div", { class: "scroll" }, table));
  if (rows.length > shown) {
    const onclick = () => fillRanking(id, columns, rows, whenEmpty, shown + 200);
    byId(id).append(
      element("button", { class: "more", onclick }, `Show more (${count(rows.length - shown)} left)`),
    );
  }
}
