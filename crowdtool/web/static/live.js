// The present: zone cards, the plan, the cameras and the latest episodes.
import {listEpisodes} from "./episodes.js";
import {$, html, icon, json, show, svg} from "./page.js";
import {Stage} from "./stage.js";
import {capital, pill, stateOf} from "./words.js";
import {Card, worstFirst} from "./zones.js";

const MOST_WITH_CHARTS = 3, MOST_IN_A_COLUMN = 6, TREND_S = [60, 600], PATCH_M = 2;

class Plan extends Stage {
  constructor(site, choose) {
    const [left, bottom] = site.origin_m, [width, height] = site.size_m;
    const at = ([x, y]) => [(x - left) / width, 1 - (y - bottom) / height];
    super($("#plan .fit"), site, width / height, site.zones.map(zone => ({corners: zone.corners_m.map(at), middle: at(zone.middle_m)})), choose);
    const step = [1, 2, 5, 10, 20, 50].find(m => Math.max(width, height) / m <= 30) ?? 500;
    const marks = (from, length) => Array.from({length: length / step + 1}, (_, n) => (Math.ceil(from / step) + n) * step);
    const lines = [...marks(left, width).map(x => `M${at([x, 0])[0]} 0V1`), ...marks(bottom, height).map(y => `M0 ${at([0, y])[1]}H1`)];
    this.node.prepend(svg("svg", {class: "shapes", viewBox: "0 0 1 1", preserveAspectRatio: "none"}, svg("path", {class: "grid-lines", d: lines.join("")})));
    Object.assign(this, {at, step, patches: this.shapes.appendChild(svg("path", {class: "patch"}))});
  }

  markPatches(zones) {
    const crowded = zones.filter(zone => zone.patch_x_m != null && zone.limits.patch.state != "ok");
    const square = ({patch_x_m: x, patch_y_m: y}) => [[-1, -1], [1, -1], [1, 1], [-1, 1]].map(([i, j]) => this.at([x + i * PATCH_M / 2, y + j * PATCH_M / 2]));
    this.patches.setAttribute("d", crowded.map(zone => `M${square(zone).join("L")}Z`).join(""));
    show($("#grid-note"), `Lines every ${this.step} m.`, crowded.length > 0 && " A dashed square is a crowded patch.");
  }
}

class Camera {
  constructor(site, number, choose) {
    const {name, size_px: [width, height], zones} = site.cameras[number], box = html("div", {class: "fit"});
    Object.assign(this, {name, number, state: html("span"), message: html("p", {class: "message"})});
    this.stage = new Stage(box, site, width / height, zones, choose);
    box.append(this.message);
    const shown = site.pictures.show != "never";
    const enlarge = shown && html("button", {class: "enlarge", "aria-label": `Enlarge ${name}`, title: "Enlarge"}, icon("enlarge"));
    const note = shown && site.pictures.heads == "blurred" && html("span", {class: "muted"}, "People blurred");
    this.node = html("figure", {class: "panel tile camera"}, html("header", {}, html("h2", {}, name), note, this.state, enlarge), box);
    if (shown) enlarge.onclick = () => this.node.classList.toggle("enlarged");
  }

  update(now, query) {
    const state = now.cameras[this.name], shown = now.pictures.includes(this.name);
    show(this.state, pill(["ok", "starting"].includes(state) ? state : "unknown", state));
    const cause = Object.hasOwn(now.causes, this.name) && now.causes[this.name];
    const absence = state == "starting" ? "Waiting for a first picture" : now.stale ? "No current picture"
      : shown ? "" : state == "ok" ? "Pictures are shown only around alarms." : `${capital(state)}: there is no picture.`;
    show(this.message, cause || absence);
    this.node.classList.toggle("blank", !shown);
    this.stage.load(shown && query && `cameras/${this.number}.jpg?${query}`, now.stale);
  }
}

export class Live {
  constructor(site) {
    const choose = name => {
      this.chosen = name == this.chosen ? null : name;
      this.update(this.now);
      this.drawPast();
    };
    const few = site.zones.length <= MOST_WITH_CHARTS;
    Object.assign(this, {site, order: site.zones.map(zone => zone.name), plan: new Plan(site, choose)});
    this.cards = new Map(site.zones.map(({name}, n) => [name, new Card(site, n, few, choose)]));
    this.cameras = site.cameras.map((_, n) => new Camera(site, n, choose));
    $("#zones").replaceChildren();
    $("#cameras").replaceChildren(...this.cameras.map(camera => camera.node));
    $("#trend").hidden = few;
    document.body.classList.toggle("many", site.zones.length > MOST_IN_A_COLUMN);
    document.body.classList.toggle("no-pictures", site.pictures.show == "never");
    // On a wide screen the cameras, the plan and the list fill a grid, with no hole in its last row.
    const tiles = site.cameras.length + 2, columns = Math.ceil(Math.sqrt(tiles)), last = tiles % columns || columns;
    $("#wall").style = `--columns: ${columns}; --upper-rows: ${Math.ceil(tiles / columns) - 1}; --plan-span: ${last > 1 ? 1 + columns - last : 1}; --side-span: ${last > 1 ? 1 : columns}`;
  }

  update(now) {
    this.now = now;
    this.order = worstFirst(this.order, now.zones);
    this.order.forEach((name, n) => {
      const card = this.cards.get(name), there = $("#zones").children[n];
      card.update(now.zones[name], name == this.chosen);
      if (there != card.node) $("#zones").insertBefore(card.node, there ?? null);
    });
    // Where the cards would not all be in view, those of sound zones show only their nearest limit.
    $("#zones").classList.remove("tight");
    $("#zones").classList.toggle("tight", $("#zones").scrollHeight > $("#zones").clientHeight);
    const states = new Map(this.order.map(name => [name, stateOf(now.zones[name])]));
    for (const stage of [this.plan, ...this.cameras.map(camera => camera.stage)]) stage.update(states, this.chosen);
    this.plan.markPatches(Object.values(now.zones));
    if ($("#live").hidden || document.hidden) return;
    const query = now.time && new URLSearchParams({edition: now.edition, at: now.time});
    this.plan.load(query && `plan.png?${query}`, now.stale);
    for (const camera of this.cameras) camera.update(now, query);
  }

  async refresh() {
    const to_s = this.site.now_s, [shortest_s, longest_s] = TREND_S;
    const [past, day] = await Promise.all([
      json(`api/period?from_s=${to_s - longest_s}&points=120&most=0`), json(`api/period?from_s=${to_s - 86400}&points=1&most=30`),
    ]);
    const from_s = Math.max(to_s - longest_s, Math.min(past.stored?.[0] ?? to_s, to_s - shortest_s), this.site.dated ? -Infinity : 0);
    this.past = {...past, from_s, to_s: Math.max(to_s, from_s + 1)};
    this.drawPast();
    const episodes = new Map([...this.now.standing, ...day.episodes].map(episode => [episode.id, episode]));
    listEpisodes($("#recent ol"), this.site, [...episodes.values()], day.gaps);
  }

  drawPast() {
    if (!this.past) return;
    for (const [name, card] of this.cards) card.draw(this.past, this.now.zones[name]);
    const name = this.chosen ?? this.order[0];
    show($("#trend h2"), name);
    if (!$("#trend").hidden) this.cards.get(name).draw(this.past, this.now.zones[name], $("#trend .chart"));
  }
}
