// Any stored period. The address holds it, so that Back undoes a closer look and a link can be sent.
import {drawChart} from "./chart.js";
import {listEpisodes} from "./episodes.js";
import {$, html, json} from "./page.js";
import {capital, duration, figure} from "./words.js";

const SPANS = {"15 min": 900, "1 hour": 3600, "24 hours": 86400, "7 days": 604800, "30 days": 2592000, All: Infinity};
const asked = () => new URLSearchParams(location.hash.split("?")[1]);
let requests = 0;

function go(changes, ...dropped) {
  const query = new URLSearchParams({...Object.fromEntries(asked()), ...changes});
  for (const key of dropped) query.delete(key);
  location.hash = `history?${query}`;
}
const zoom = (from_s, to_s) => go({from: Math.floor(from_s), to: Math.ceil(to_s)}, "span");

function choices(node, labels, current, choose) {
  node.replaceChildren(...Object.entries(labels).map(([key, label]) =>
    Object.assign(html("button", {type: "button", "aria-current": key == current}, label), {onclick: () => choose(key)})));
}

function showControls(site, span, kind, from_s, to_s) {
  choices($("#spans"), Object.fromEntries(Object.keys(SPANS).map(key => [key, key])), span, span => go({span}, "from", "to"));
  choices($("#measures"), Object.fromEntries(Object.entries(site.kinds).map(([key, {label}]) => [key, capital(label)])), kind, kind => go({kind}));
  for (const [input, at_s] of [[$("#from"), from_s], [$("#to"), to_s]]) {
    input.parentNode.hidden = !site.dated;
    if (input != document.activeElement) input.valueAsNumber = 1000 * Math.floor(at_s + site.clock.offset_s(at_s));
    input.onchange = () => {
      const ends_s = [$("#from"), $("#to")].map(own => new Date(own.value) / 1000);
      if (0 < ends_s[0] && ends_s[0] < ends_s[1]) zoom(...ends_s);
    };
  }
  $("#report").href = `report?${new URLSearchParams({from_s, to_s})}`;
}

function zoneRow(site, name, totals, kind) {
  const peak = totals.peaks[kind], number = site.zones.findIndex(zone => zone.name == name) + 1;
  const facts = {
    Peak: peak ? html("b", {}, `${figure(peak.value, kind, 0)} ${site.kinds[kind].unit}`) : "Unknown",
    "Peak at": peak ? site.clock.moment(peak.at_s, site.now_s) : "–",
    "Over a limit": duration(totals.over_limit_s),
    "In alarm": duration(totals.alarm_s),
    Unknown: duration(totals.unknown_s),
  };
  return html("article", {class: "panel past"},
    html("div", {}, html("h2", {}, number > 0 && html("span", {class: "number"}, number), html("span", {}, name)),
      html("dl", {}, Object.entries(facts).flatMap(([term, text]) => [html("dt", {}, term), html("dd", {}, text)]))),
    html("div", {class: "chart"}));
}

export async function showHistory(site) {
  const query = asked(), turn = ++requests, fixed = +query.get("from") < +query.get("to");
  const span = fixed ? null : Object.hasOwn(SPANS, query.get("span")) ? query.get("span") : site.live ? "24 hours" : "All";
  const kind = Object.hasOwn(site.kinds, query.get("kind")) ? query.get("kind") : "density";
  let [from_s, to_s] = fixed ? [+query.get("from"), +query.get("to")] : [Math.max(site.now_s - SPANS[span], 0), site.now_s + site.interval_s];
  const note = text => $("#past-zones").replaceChildren(html("p", {class: "muted"}, text));
  const past = await json(`api/period?${new URLSearchParams({from_s, to_s})}`, null, 60).catch(error => ({error}));
  if (turn != requests) return;
  if (!fixed && past.stored?.[0] < to_s) from_s = Math.max(from_s, past.stored[0]);
  showControls(site, span, kind, from_s, to_s);
  if (past.error) return note(`The history could not be read: ${past.error.message}`);
  listEpisodes($("#past-episodes ol"), site, past.episodes, past.gaps);
  const zones = Object.entries(past.totals).sort(([, a], [, b]) =>
    b.alarm_s - a.alarm_s || b.warning_s - a.warning_s || (b.peaks[kind]?.value ?? 0) - (a.peaks[kind]?.value ?? 0));
  if (!zones.length) return note("No reading is stored for this period.");
  const rows = zones.map(([name, totals]) => zoneRow(site, name, totals, kind));
  $("#past-zones").replaceChildren(...rows);
  rows.forEach((row, n) => drawChart(row.lastChild, site, {...past, from_s, to_s}, zones[n][0], kind, zoom));
}
