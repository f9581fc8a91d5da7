// The one or two pictures beside the panel: what is drawn on them, and what a click on them does.
import {$, html, icon} from "../page.js";
import {button} from "./controls.js";
import {Picture, path, placed, polygon} from "./picture.js";
import {live} from "./reading.js";
import {PLAN, change, chosen, send, state} from "./state.js";
import {finishOutline} from "./zones.js";

const pictures = [new Picture(), new Picture()];
const FRAME = [[0, 0], [1, 0], [1, 1], [0, 1]], SAME_PX = 10;
const query = values => new URLSearchParams(values);
const key = (name, text) => html("span", {class: `key ${name}`}, text);
export const isOutline = tool => ["zone", "blind"].includes(tool?.kind);

function outlineClick(picture, tool) {
  return at => {
    const {clientWidth, clientHeight} = picture.stage;
    const near = own => own && Math.hypot((own[0] - at[0]) * clientWidth, (own[1] - at[1]) * clientHeight) < SAME_PX;
    if (near(tool.points[0]) || near(tool.points.at(-1))) return tool.points.length > 2 && finishOutline();
    tool.points.push(at);
    state.draw();
  };
}

/** `list` is the tool's list to which clicks on this picture add. */
function toolLayers(picture, tool, list) {
  const points = tool[list], most = list == "points" && tool.most || 200;
  const pins = points.map((at, n) => placed(html("b", {class: isOutline(tool) ? "dot" : "pin"}, !isOutline(tool) && html("span", {}, n + 1)), at));
  if (isOutline(tool)) return {pins, shapes: [path("loose", points.length ? [points] : [])], onpoint: outlineClick(picture, tool), loose: points};
  const onpoint = at => {
    points.splice(0, points.length >= most ? most : 0);
    points.push(at);
    change({focus: tool.kind == "marks" && !("to" in tool) ? `x ${points.length}` : null});
  };
  return {pins, shapes: [tool.most == 2 && points.length == 2 && path("loose", [points])], onpoint};
}

function zoneLayers(picture, view, own) {
  const shapes = [], pins = [], editing = state.step == "zones" && !state.tool;
  state.site.zones.forEach(({name}) => {
    if (!Object.hasOwn(own.zones, name)) return;
    const place = own.zones[name], reading = state.step == "reading" && live.stateOf(name), marked = name == state.zone && editing;
    const outline = polygon(reading ? "outline" : `drawn ${marked ? "chosen" : ""}`, place.corners, reading ? {"data-state": reading} : {});
    if (editing) outline.onclick = () => change({zone: name});
    shapes.push(outline);
    const label = html("div", {class: "label", "data-form": "wide", ...reading && {"data-state": reading}}, reading && icon(reading), name);
    if (state.step != "calibration") pins.push(placed(label, place.middle));  // it would cover the grid's numbers
    if (marked) pins.push(...place.handles.map((at, index, all) => at && picture.handle(at, [all.at(index - 1), all[(index + 1) % all.length]],
      to => send("move_corner", {zone: name, index, view, to}))));
  });
  return {shapes, pins};
}

function floorLayers(view, own) {
  const shapes = [], pins = [], keys = [], {step, tool} = state, grid = own.grid;
  if (grid && (view === PLAN ? step != "reading" : step == "calibration" && !tool)) {
    shapes.push(path("lines", grid.lines), path("post-edges", grid.posts), path("posts", grid.posts));
    pins.push(...grid.numbers.map(([text, at]) => placed(html("small", {class: "metres"}, text), at)));
    keys.push(key("lines", `Lines every ${grid.step_m} m, numbered x, y`), view !== PLAN && key("posts", `Posts of ${state.site.post_m} m`));
  }
  if (step == "zones" && own.readable) {
    shapes.push(path("unread", [FRAME, ...own.readable], "Z"));
    keys.push(key("unread", "Floor that this camera cannot read"));
  }
  for (const camera of own.cameras ?? []) {
    shapes.push(path("footprint", camera.readable, "Z"));
    if (camera.at.every(share => share >= 0 && share <= 1)) pins.push(placed(html("b", {class: "eye"}, html("span", {}, camera.name)), camera.at));
  }
  if (own.cameras?.length) keys.push(key("footprint", "Floor that a camera reads"));
  const blind = own.blind.filter(area => area.corners && area.camera == state.camera);
  shapes.push(...blind.map(area => polygon("blind", area.corners)));
  return {shapes, pins, keys: [...keys, blind.length && key("blind", "Blind area")].filter(Boolean)};
}

function switcher(view) {
  const options = state.site.cameras.map(({name}) => [name, {camera: name, onPlan: false}, name === view]);
  if (state.step == "zones") options.push(["Plan", {onPlan: true}, view === PLAN]);
  if (options.length < 2) return html("h2", {}, view);
  return html("div", {class: "tabs"}, options.map(([name, changes, current]) => button(name, () => change({...changes, tool: null}), {"aria-current": current})));
}

function draw(picture, view, list, alone) {
  const {site, tool} = state, unplaced = view === PLAN && tool?.image;
  const own = unplaced ? {image: tool.image, zones: {}, blind: []} : view === PLAN ? site.plan : site.cameras.find(camera => camera.name == view);
  picture.node.className = `panel tile ${view === PLAN ? "plan" : "camera"} ${own.image ? "paper" : ""}`;
  picture.header.replaceChildren(alone && !unplaced ? switcher(view) : html("h2", {}, view ?? "Plan"), html("span", {class: "muted"}, own.source ?? ""));
  if (view === PLAN) picture.load(own.image && `api/image?${query({path: own.image})}`, own.ratio);
  else if (state.step == "reading") picture.load(live.frame(view), null, true);
  else picture.load(`api/still?${query({camera: view, edition: own.edition})}`);
  const floor = floorLayers(view, own), zones = state.step == "calibration" && tool ? {} : zoneLayers(picture, view, own);
  const layers = [floor, zones, tool && list ? toolLayers(picture, tool, list) : {}];
  picture.show({...layers[2], shapes: layers.flatMap(one => one.shapes ?? []), pins: layers.flatMap(one => one.pins ?? [])});
  picture.footer.replaceChildren(...floor.keys);
  return picture.node;
}

/** Each view, with the list of the tool that takes its clicks. */
function wanted() {
  const {tool, step, camera} = state;
  if (tool?.image) return tool.to === undefined ? [[PLAN, "points"]] : [[PLAN, "points"], [tool.to, "shared"]];
  if (!chosen()) return [];
  if (tool && "to" in tool) return [[camera, "points"], [tool.to, "shared"]];
  return [[step == "zones" && state.onPlan ? PLAN : camera, "points"]];
}

const welcome = html("section", {class: "panel welcome"}, html("img", {src: "static/icon.svg", alt: ""}), html("h1", {}, "From a video to a first reading"),
  html("ol", {}, ["Add a video, a folder of frames or a live camera.", "Let the people in it calibrate the camera.", "Draw a zone on the floor, and give it a limit.", "See how full it is, and save the site."].map(text => html("li", {}, text))));

export function drawViews() {
  const views = wanted(), box = $("#views");
  const nodes = views.length ? views.map(([view, list], n) => draw(pictures[n], view, list, views.length == 1)) : [welcome];
  if (nodes.length != box.children.length || nodes[0] != box.firstChild) box.replaceChildren(...nodes);
}
