// The report's data, and the verdict on each model. A model is its position in the columns.

const VERDICTS = ["fits", "borderline", "too_slow", "too_big", "unsupported", "unknown", "error"];

const overview = JSON.parse(byId("overview").textContent);
const models = overview.models;
const everyModel = models.name.map((_, model) => model);
const unpacked = new Map();

function block(name) {
  if (!unpacked.has(name)) {
    const text = atob(byId(name).textContent);
    const packed = new Uint8Array(text.length).map((_, i) => text.charCodeAt(i));
    const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
    unpacked.set(name, new Response(stream).json());
  }
  return unpacked.get(name);
}

/** A model's verdict and its cause, by the rules of `zooprof fit`. A budget that is null is no limit. */
function judge(model, costs, budgets) {
  if (models.status[model] === "error") return ["error", models.problem[model]];
  if (models.status[model] === "partial") return ["unknown", models.problem[model]];
  if (!costs.runnable[model]) {
    return [costs.runnable[model] === false ? "unsupported" : "unknown", costs.unsupported[model]];
  }
  if (costs.cycles[model] == null) return ["unknown", "an operator has no cost in this profile"];
  const over = [];
  for (const [name, figure, budget] of [
    ["RAM", costs.arena_bytes[model], budgets.ram_bytes],
    ["flash", costs.flash_bytes[model], budgets.flash_bytes],
    ["latency", costs.latency_low_ms[model], budgets.latency_ms],
  ]) {
    if (budget == null) continue;
    if (figure == null) return ["unknown", `the profile has no ${name} figure`];
    if (figure > budget) over.push(name);
  }
  if (over.length)
    return [over[0] === "latency" ? "too_slow" : "too_big", `${over.join(" and ")} over budget`];
  if (costs.latency_high_ms[model] > (budgets.latency_ms ?? Infinity)) {
    return ["borderline", "the latency budget is inside the error range"];
  }
  return ["fits", ""];
}

/** All that follows from the choice of a board and budgets. */
async function assess(boardIndex, budgets) {
  const costs = await block(`predictions-${boardIndex}`);
  const judged = everyModel.map((model) => judge(model, costs, budgets));
  return {
    boardIndex,
    board: overview.boards[boardIndex],
    budgets,
    costs,
    verdict: judged.map(([verdict]) => verdict),
    cause: judged.map(([, cause]) => cause ?? ""),
    hasClock:
      costs.latency_ms.some((latency) => latency != null) || costs.cycles.every((cycles) => cycles == null),
  };
}

const latencyRange = (costs, model) =>
  errorRange(costs.latency_ms[model], costs.latency_low_ms[model], costs.latency_high_ms[model]);
