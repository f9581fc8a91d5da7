// A picture with the zones outlined and named on it: the plan, or a camera's view.
import {html, icon, request, show, svg} from "./page.js";

let stages = 0;
const SHORTEST_CUT = 5.5;  // in heights of a label: a name that is cut shorter says nothing
const overlap = (a, b) => a.left < b.right + 2 && b.left < a.right + 2 && a.top < b.bottom + 2 && b.top < a.bottom + 2;

/** How far a polygon reaches to the nearer side of its middle along an axis, doubled. */
function room({corners, middle}, axis) {
  const reaches = corners.map((a, n) => {
    const b = corners.at(n - 1), share = (middle[1 - axis] - a[1 - axis]) / (b[1 - axis] - a[1 - axis]);
    return share >= 0 && share <= 1 ? Math.abs(a[axis] + share * (b[axis] - a[axis]) - middle[axis]) : Infinity;
  });
  return 2 * Math.min(...reaches);
}

export class Stage {
  /** `places` has each zone's corners and middle as shares of the picture, or null where it is out of view. */
  constructor(box, site, ratio, places, choose) {
    const id = stages++;
    this.canvas = html("canvas");
    this.shapes = svg("svg", {class: "shapes", viewBox: "0 0 1 1", preserveAspectRatio: "none"});
    this.outlines = svg("g");
    this.labels = html("div", {class: "labels"});
    this.zones = new Map();
    places.forEach((place, n) => {
      if (!place) return;
      const {name} = site.zones[n], points = place.corners.join(" "), clip = `clip-${id}-${n}`;
      const outline = svg("polygon", {class: "outline", points, "clip-path": `url(#${clip})`}, svg("title", {}, name));
      outline.onclick = () => choose(name);
      this.shapes.append(svg("clipPath", {id: clip}, svg("polygon", {points})));
      const label = html("div", {class: "label", style: `left: ${100 * place.middle[0]}%; top: ${100 * place.middle[1]}%`});
      this.zones.set(name, {outline, label, number: n + 1, across: room(place, 0), down: room(place, 1)});
    });
    this.shapes.append(this.outlines);
    this.node = html("div", {class: "stage"}, this.canvas, this.shapes, this.labels);
    box.style.setProperty("--ratio", ratio);
    box.replaceChildren(this.node);
    new ResizeObserver(() => this.placeLabels()).observe(this.node);
  }

  /** `states` maps each zone's name to its state, the worst first. */
  update(states, chosen) {
    const key = JSON.stringify([...states, chosen]);
    if (key == this.key) return;
    this.key = key;
    this.ranked = [...states.keys()].filter(name => this.zones.has(name)).map(name => {
      const zone = this.zones.get(name), state = states.get(name);
      zone.outline.dataset.state = zone.label.dataset.state = state;
      zone.outline.classList.toggle("chosen", name == chosen);
      show(zone.label, icon(state), zone.number, html("span", {}, ` ${name}`));
      return zone;
    });
    this.outlines.append(...this.ranked.toReversed().map(zone => zone.outline));
    this.labels.append(...this.ranked.map(zone => zone.label));
    this.placeLabels();
  }

  /** Every zone gets its number. Then, the worst first, each gets as much of its name as has room. */
  placeLabels() {
    const frame = this.node.getBoundingClientRect(), zones = this.ranked ?? [], taken = new Map();
    const measured = form => {
      for (const {label} of zones) label.dataset.form = form;
      return zones.map(({label}) => label.getBoundingClientRect());
    };
    for (const {label, across} of zones) label.style.setProperty("--room", `${across * frame.width}px`);
    const boxes = Object.fromEntries(["bare", "number", "cut", "wrapped", "wide"].map(form => [form, measured(form)]));
    const free = (n, form) => ![...taken].some(([other, its]) => other != n && overlap(boxes[form][n], boxes[its][other]));
    const fits = (n, form) => {
      const {width, height} = boxes[form][n], line = boxes.bare[n].height;
      if (form == "cut") return width >= SHORTEST_CUT * line;
      return width <= 0.94 * zones[n].across * frame.width && height <= Math.max(0.85 * zones[n].down * frame.height, 2.1 * line);
    };
    for (const form of ["bare", "number"]) zones.forEach((_, n) => free(n, form) && taken.set(n, form));
    for (const [n, least] of taken) taken.set(n, ["wide", "wrapped", "cut"].find(form => fits(n, form) && free(n, form)) ?? least);
    zones.forEach(({label}, n) => label.dataset.form = taken.get(n) ?? "none");
  }

  /** The old picture stays until the new one is whole, so nothing flashes. It is greyed if no new one comes. */
  async load(address, stale) {
    if (address && address != this.address && !this.loading) {
      this.loading = true;
      const picture = await request(address).then(answer => answer.blob()).then(createImageBitmap).catch(() => null);
      if (picture) Object.assign(this.canvas, {width: picture.width, height: picture.height}).getContext("2d").drawImage(picture, 0, 0);
      picture?.close();
      [this.address, this.loading] = [picture && address, false];
    }
    this.node.classList.toggle("old", stale || !address || !this.address);
  }
}
