// One zone's figure over a period, with its interval, its limit and the spells of each state.
import {html, svg} from "./page.js";
import {capital, figure} from "./words.js";

const STEPS_S = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, ...[1, 2, 7, 14, 30, 90, 365].map(days => days * 86400)];

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find(n => n * power >= least);
}

/** The indices of the points, in runs that neither an unknown point nor a gap interrupts. */
function runsOf(at_s, values, gaps) {
  const runs = [[]];
  values.forEach((value, i) => {
    if (value == null || gaps.some(gap => at_s[i - 1] < gap.start_s && at_s[i] >= gap.start_s)) runs.push([]);
    if (value != null) runs.at(-1).push(i);
  });
  return runs.filter(run => run.length);
}

function spellsOf(trend, past, least_s) {
  const spells = past.gaps.map(gap => ({...gap, state: "unknown"})), open = new Map();
  trend.at_s.forEach((start_s, i) => {
    const gap = past.gaps.find(gap => gap.start_s > start_s);
    const end_s = Math.min(trend.at_s[i + 1] ?? start_s + least_s, gap?.start_s ?? Infinity);
    for (const state of new Set([trend.state[i], trend.blind[i] ? "unknown" : "ok"])) {
      if (open.get(state)?.end_s == start_s) open.get(state).end_s = end_s;
      else if (state != "ok") spells.push(open.set(state, {state, start_s, end_s}).get(state));
    }
  });
  return spells;
}

/** `past` is an answer of api/period, with its `from_s` and `to_s`. `zoom` takes a shorter period. */
export function drawChart(node, site, past, name, kind, zoom) {
  const {from_s, to_s} = past, {column, label, unit} = site.kinds[kind];
  const trend = Object.hasOwn(past.zones, name) ? past.zones[name] : {at_s: [], [column]: []};
  const values = trend[column], low = trend[`${column}_low`] ?? values, high = trend[`${column}_high`] ?? values;
  const limits = past.runs.map(run => ({...run, limit: run.limits[name]?.[kind]})).filter(run => run.limit);
  const top = 1.15 * Math.max(0.1, ...limits.map(run => run.limit), ...high);
  const x = at_s => Math.min(Math.max(100 * (at_s - from_s) / (to_s - from_s), 0), 100), y = value => 100 - 100 * value / top;
  const trace = (run, of) => run.map(i => `${x(trend.at_s[i]).toFixed(2)} ${y(of[i]).toFixed(1)}`).join("L");
  const runs = runsOf(trend.at_s, values, past.gaps);

  const rise = roundStep(top / Math.max(2, Math.min(5, node.clientHeight / 38)));
  const levels = Array.from({length: Math.ceil(top / rise)}, (_, n) => +(n * rise).toPrecision(6));
  const step_s = STEPS_S.find(s => (to_s - from_s) / s <= Math.max(2, node.clientWidth / 100)) ?? to_s - from_s;
  const offset_s = site.clock.offset_s(to_s), first_s = Math.ceil((from_s + offset_s) / step_s) * step_s - offset_s;
  const ticks = Array.from({length: (to_s - first_s) / step_s + 1}, (_, n) => first_s + n * step_s)
    .map(at_s => step_s < 86400 ? at_s : at_s + offset_s - site.clock.offset_s(at_s))  // midnight, in summer time too
    .filter(at_s => x(at_s) * node.clientWidth < 100 * (node.clientWidth - 22));

  const cursor = html("i", {class: "cursor", hidden: ""}), tip = html("span", {class: "tip", hidden: ""});
  const plot = html("div", {class: "plot", role: "img", "aria-label": `${name}: ${label} over time`},
    spellsOf(trend, past, Math.max(past.step_s, site.interval_s)).map(({state, start_s, end_s}) =>
      html("i", {class: "spell", "data-state": state, style: `left: ${x(start_s)}%; width: ${x(end_s) - x(start_s)}%`})),
    svg("svg", {viewBox: "0 0 100 100", preserveAspectRatio: "none"},
      svg("path", {class: "rule", d: levels.slice(1).map(level => `M0 ${y(level)}H100`).join("")}),
      svg("path", {class: "band", d: runs.map(run => `M${trace(run, high)}L${trace(run.toReversed(), low)}Z`).join("")}),
      svg("path", {class: "limit", d: limits.map(run => `M${x(run.start_s)} ${y(run.limit)}H${x(run.end_s)}`).join("")}),
      svg("path", {class: "line", d: runs.map(run => `M${trace(run, values)}h0`).join("")})),
    levels.map(level => html("span", {class: "y", style: `bottom: ${100 - y(level)}%`}, String(level))),
    ticks.map(at_s => html("span", {class: "x", style: `left: ${x(at_s)}%`}, site.clock.tick(at_s, step_s))),
    html("span", {class: "caption"}, `${capital(label)}, ${unit}`), cursor, tip);
  node.replaceChildren(plot);

  let pressed_s = null;
  const timeAt = event => {
    const {left, width} = plot.getBoundingClientRect();
    return from_s + (to_s - from_s) * Math.min(Math.max((event.clientX - left) / width, 0), 1);
  };
  plot.onpointerdown = event => {
    if (!zoom) return;
    pressed_s = timeAt(event);
    plot.setPointerCapture(event.pointerId);
  };
  plot.onpointermove = event => {
    const at_s = timeAt(event), i = trend.at_s.findLastIndex(own => own <= at_s), here = x(at_s), from = x(pressed_s ?? at_s);
    const running = i >= 0 && at_s <= past.stored[1] && !past.gaps.some(gap => gap.start_s <= at_s && at_s < gap.end_s);
    const text = !running ? "not running" : values[i] == null ? "unknown" : `${figure(values[i], kind, 0)} ${unit}, ${trend.state[i]}`;
    cursor.hidden = tip.hidden = false;
    cursor.style = `left: ${Math.min(here, from)}%; width: ${Math.abs(here - from)}%`;
    tip.style = `left: ${here}%; translate: -${here}%`;
    tip.textContent = `${site.clock.moment(at_s, site.now_s)} · ${text}`;
  };
  plot.onpointerup = event => {
    const ends_s = [pressed_s ?? timeAt(event), timeAt(event)].sort((a, b) => a - b);
    if (x(ends_s[1]) - x(ends_s[0]) > 1.5) zoom(...ends_s);
    pressed_s = null;
  };
  plot.onpointerleave = plot.onpointercancel = () => {
    cursor.hidden = tip.hidden = true;
    pressed_s = null;
  };
}
