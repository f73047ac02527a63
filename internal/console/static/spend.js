// What an operator's tenants have spent: a chart by day, and totals by tenant, agent or model.

import { element } from "./dom.js";
import { dollars } from "./format.js";
import { getUsage } from "./operator-api.js";
import { cells, keepLoaded, labelled, rememberFilters, selectOf, table } from "./screen.js";

/** @import { Amounts, UsageRow } from "./operator-api.js" */
/** @typedef {{of(amounts: Amounts): number, format(amount: number): string}} Measure */
/** @typedef {Amounts & {name: string, byDay: Map<string, number>}} Series */

const dayMs = 86_400_000;
/** As many as screens.css has colours for. Any others share one more. */
const mostColours = 6;

/** @type {Record<string, Measure>} */
const measures = {
  usd: { of: ({ usd }) => usd, format: dollars },
  tokens: { of: (amounts) => amounts.input_tokens + amounts.output_tokens, format: (count) => count.toLocaleString([], { notation: "compact" }) },
};

/** @param {number} ms */
const dayOf = (ms) => new Date(ms).toISOString().slice(0, 10);

/** @param {string} day */
const shortDay = (day) => new Date(day).toLocaleDateString([], { month: "short", day: "numeric", timeZone: "UTC" });

/** @param {number} rank */
const colourOf = (rank) => `series-${Math.min(rank, mostColours)}`;

/**
 * The top of a scale: a round number whose half is one too.
 * @param {number} amount
 */
function roundUp(amount) {
  const unit = 10 ** Math.floor(Math.log10(amount));
  return unit * ([1, 1.2, 1.6, 2, 3, 4, 5, 6, 8].find((step) => step * unit >= amount) ?? 10);
}

/**
 * @param {UsageRow[]} rows
 * @param {string} by
 * @param {Measure} measure
 * @returns {Series[]} The largest first.
 */
function seriesOf(rows, by, measure) {
  /** @type {Map<string, Series>} */
  const named = new Map();
  for (const row of rows) {
    const name = String(/** @type {Record<string, unknown>} */ (row)[by] || "Unnamed");
    const series = named.get(name) ?? { name, byDay: new Map(), calls: 0, input_tokens: 0, output_tokens: 0, usd: 0 };
    named.set(name, series);
    series.byDay.set(row.day, measure.of(row));
    for (const amount of /** @type {const} */ (["calls", "input_tokens", "output_tokens", "usd"])) series[amount] += row[amount];
  }
  return [...named.values()].sort((a, b) => measure.of(b) - measure.of(a));
}

/**
 * @param {string[]} days
 * @param {Series[]} series
 * @param {Measure} measure
 */
function chart(days, series, measure) {
  const sum = (/** @type {Series[]} */ some, /** @type {string} */ day) => some.reduce((total, { byDay }) => total + (byDay.get(day) ?? 0), 0);
  const highest = roundUp(Math.max(...days.map((day) => sum(series, day))) || 1);
  const stacks = [...series.slice(0, mostColours).map((each) => [each]), series.slice(mostColours)];
  const columns = days.map((day) => element("div", { className: "day", title: `${shortDay(day)}: ${measure.format(sum(series, day))}` },
    ...stacks.flatMap((stack, rank) => {
      const amount = sum(stack, day);
      if (amount === 0) return [];
      const piece = element("div", { className: colourOf(rank), title: `${shortDay(day)}, ${rank < mostColours ? stack[0].name : "others"}: ${measure.format(amount)}` });
      piece.style.height = `${(100 * amount) / highest}%`;
      return piece;
    })));
  const labels = (/** @type {string[]} */ texts) => texts.map((text) => element("span", {}, text));
  return element("div", { className: "chart", role: "img", ariaLabel: "Spend by day. The table below has the totals." },
    element("div", { className: "scale" }, ...labels([highest, highest / 2, 0].map(measure.format))),
    element("div", { className: "days" }, ...columns),
    element("div", { className: "dates" }, ...labels([days[0], days[Math.floor(days.length / 2)], days[days.length - 1]].map(shortDay))));
}

/**
 * @param {Series[]} series
 * @param {string} heading
 */
function totals(series, heading) {
  const rows = series.map(({ name, usd, input_tokens: input, output_tokens: output, calls }, rank) => element("tr", {}, ...cells([
    element("bdi", { className: `swatch ${colourOf(rank)}` }, name), dollars(usd), ...[input, output, calls].map((count) => count.toLocaleString()),
  ])));
  return table([heading, "Cost", "Tokens in", "Tokens out", "Calls"], element("tbody", {}, ...rows));
}

/**
 * @param {URLSearchParams} place
 * @param {AbortSignal} leaving
 */
export function spendScreen(place, leaving) {
  const period = selectOf("days", [["7", "Last 7 days"], ["30", "Last 30 days"], ["90", "Last 90 days"], ["365", "Last year"]], place.get("days") ?? "30");
  const by = selectOf("by", [["tenant", "Tenant"], ["agent", "Agent"], ["model", "Model"]], place.get("by"));
  const unit = selectOf("in", [["usd", "Dollars"], ["tokens", "Tokens"]], place.get("in"));
  const tenant = element("input", { name: "tenant", value: place.get("tenant") ?? "", placeholder: "Any" });
  const report = element("div", { className: "stack spend" });

  const { status, reload } = keepLoaded(async (options) => {
    const count = Number(period.value);
    const days = Array.from({ length: count }, (_, place) => dayOf(Date.now() - (count - 1 - place) * dayMs));
    const { rows } = await getUsage({ from: days[0], to: days[count - 1], by: `day,${by.value}`, tenant: tenant.value.trim() }, options);
    const measure = measures[unit.value];
    const series = seriesOf(rows, by.value, measure);
    const total = series.reduce((sum, each) => sum + measure.of(each), 0);
    if (series.length === 0) return report.replaceChildren(element("p", { className: "hint" }, "No model was called in this time."));
    report.replaceChildren(
      element("p", {}, element("strong", { className: "total" }, measure.format(total)), element("span", { className: "quiet" }, " in all. Days are in UTC.")),
      total > 0 ? chart(days, series, measure) : element("p", { className: "hint" }, "These models have no price. Choose Tokens to see their use."),
      totals(series, by.selectedOptions[0].text));
  }, leaving, () => false);

  const controls = [period, by, unit, tenant];
  for (const control of controls) {
    control.onchange = () => {
      rememberFilters("spend", Object.fromEntries(controls.map(({ name, value }) => [name, value])));
      reload();
    };
  }
  return [element("div", { className: "sheet" },
    element("h2", {}, "Spend"),
    element("div", { className: "controls" }, labelled("Period", period), labelled("By", by), labelled("In", unit), labelled("Tenant", tenant)),
    status, report)];
}
