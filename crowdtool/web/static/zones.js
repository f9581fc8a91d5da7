// A card for each zone, with its share of each limit.
import {drawChart} from "./chart.js";
import {html, icon, show} from "./page.js";
import {capital, duration, figure, leading, percent, pill, rank, shareOf, stateOf} from "./words.js";

const BAR_AT_LIMIT = 75;  // per cent of its length, where the style sheet draws a tick
const OVERTAKE = 0.03;  // of the limit, so that two like zones do not keep changing places
const SHORT_UNITS = {density: "/m²", patch: "/m²", people: "people", load: "kN/m²"};

/** The zones' names, the worst first, starting from their last order. */
export function worstFirst(names, zones) {
  const score = name => 100 * rank(stateOf(zones[name])) + (shareOf(zones[name].limits[leading(zones[name])]) ?? 0);
  const sorted = [];
  for (const name of names) {
    sorted.splice(sorted.findLastIndex(other => score(other) + OVERTAKE >= score(name)) + 1, 0, name);
  }
  return sorted;
}

class Meter {
  constructor(kind, label) {
    Object.assign(this, {kind, fill: html("i"), value: html("span"), share: html("b")});
    this.node = html("div", {class: "meter"}, html("span", {class: "name"}, capital(label)), html("div", {class: "bar"}, this.fill), this.value, this.share);
  }

  update(own, leads) {
    this.node.dataset.state = own.state;
    this.node.classList.toggle("leading", leads);
    this.fill.style.width = `${Math.min(BAR_AT_LIMIT * shareOf(own), 100)}%`;
    show(this.value, figure(own.value, this.kind, own.limit), html("small", {}, ` of ${own.limit} ${SHORT_UNITS[this.kind]}`));
    show(this.share, ["warning", "alarm"].includes(own.state) && icon(own.state), percent(shareOf(own)));
  }
}

export class Card {
  constructor(site, number, withChart, choose) {
    const {name, limits} = site.zones[number];
    Object.assign(this, {site, name, state: html("span"), summary: html("p", {class: "summary"})});
    this.meters = Object.keys(limits).map(kind => new Meter(kind, site.kinds[kind].label));
    this.chart = withChart && html("div", {class: "chart"});
    this.node = html("article", {class: "panel zone", tabindex: 0},
      html("header", {}, html("div", {class: "title"}, html("span", {class: "number"}, number + 1), html("h2", {}, name)), this.state),
      this.summary, html("div", {class: "meters"}, this.meters.map(meter => meter.node)), this.chart);
    this.node.onclick = () => choose(name);
    this.node.onkeydown = event => event.key == "Enter" && choose(name);
  }

  update(zone, chosen) {
    const state = stateOf(zone), kind = leading(zone), muted = (text, more = "") => html("span", {class: `muted ${more}`}, text);
    this.node.dataset.state = state;
    this.node.classList.toggle("chosen", chosen);
    show(this.state, pill(state));
    for (const meter of this.meters) meter.update(zone.limits[meter.kind], meter.kind == kind);
    if (zone.people == null) {
      const why = state == "starting" ? "Waiting for a first picture"
        : zone.seen_share == null ? "No current reading" : `Only ${percent(zone.seen_share)} of it is seen`;
      return show(this.summary, html("span", {class: "share"}, "–"), muted(why));
    }
    const step_s = zone.limit_in_s < 120 ? 5 : 60, left_s = Math.max(Math.floor(zone.limit_in_s / step_s), 1) * step_s;
    const soon = zone.limit_in_s > 0 && html("span", {class: "soon"}, `↗ Limit in ${duration(left_s)}`);
    const people = muted(`${Math.round(zone.people)} people · level ${zone.level_of_service}`, "facts");
    people.title = `${Math.round(zone.people_low)} to ${Math.round(zone.people_high)} people, at level of service ${zone.level_of_service}`;
    show(this.summary, html("span", {class: "share"}, percent(shareOf(zone.limits[kind]))), soon || muted("of its limit"), people);
  }

  /** Of density, unless another limit is the reason for a warning or an alarm. */
  draw(past, zone, node = this.chart) {
    const kind = zone.limits.density.state == zone.state ? "density" : leading(zone);
    if (node) drawChart(node, this.site, past, this.name, kind);
  }
}
