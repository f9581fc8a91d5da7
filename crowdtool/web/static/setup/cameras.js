// The first step: where the pictures come from, and any floor plan.
import {html} from "../page.js";
import {pill} from "../words.js";
import {amount, button, card, forget, input, labelled, muted, primary, problem, row, select, typed} from "./controls.js";
import {browse} from "./files.js";
import {change, go, joined, send, state, take} from "./state.js";

export const standing = camera => camera.problem ? pill("alarm", "fault") : !camera.grid ? pill("starting", "not calibrated")
  : camera.apart ? pill("warning", "not joined") : pill("ok", "calibrated");

function sourceCard() {
  const camera = state.tool?.kind == "source" ? state.tool.camera : undefined;
  const add = () => {
    change({notice: {state: "starting", text: "Fetching a first picture…"}});
    send("set_source", {source: typed("source"), fps: typed("fps"), name: typed("name"), camera}, outcome => {
      forget("source", "name");
      return {camera: outcome.camera, tool: null, step: camera ? "cameras" : "calibration"};
    });
  };
  const choose = () => browse(false, (path, isFolder) => {
    state.typed.source = path;
    isFolder ? change({focus: "fps"}) : add();
  });
  return card(camera ? `Another source for ${camera}` : "Add a camera",
    row(input("source", {"aria-label": "Source", placeholder: "A path, or rtsp://…", enter: add}), button("Browse…", choose)),
    muted("A video, a folder of numbered frames, a stream's address or a device's number."),
    !camera && labelled("Name", input("name", {placeholder: "Optional", class: "wide", maxlength: 100, enter: add})),
    amount("Frame rate, for a folder", "fps", "per s", {enter: add, title: "How much the images' numbers grow in a second"}),
    row(camera && button("Cancel", () => take(null)), primary(camera ? "Use it" : "Add", add)));
}

function cameraCard(camera) {
  const {name} = camera, marked = name == state.camera && state.site.cameras.length > 1;
  const node = html("section", {class: `panel card ${marked ? "chosen" : ""}`},
    html("header", {}, html("h2", {}, name), standing(camera)), muted(camera.source), problem(camera.problem),
    row(button("Remove", () => send("remove_camera", {camera: name})), button("Change source", () => take("source", {camera: name})),
      button("Calibration", () => go("calibration", {camera: name}))));
  node.onclick = event => event.target.closest("button") || change({camera: name});
  return node;
}

function placingCard(tool) {
  const bySharing = "to" in tool, {image, points, shared, to} = tool;
  const place = () => send("place_plan", {image, points, ...bySharing ? {camera: to, shared} : {metres: typed("apart")}},
    () => ({tool: null, ...bySharing && {step: "zones", onPlan: true}}));
  return card("Place the plan",
    bySharing && labelled("By the camera", select("by", joined().map(({name}) => [name, name]), to, to => take("plan", {image, to}))),
    !bySharing && amount("The two points are apart by", "apart", "m", {enter: place}),
    row(button("Cancel", () => take(null)), button("Clear the points", () => take("plan", {...tool, points: [], shared: []})),
      primary("Place it", place, {disabled: points.length < 2 || (bySharing && points.length != shared.length)})));
}

function planCard() {
  const {placed, image, problem: fault} = state.site.plan;
  const choose = () => browse(true, image => take("plan", joined().length ? {image, to: joined()[0].name} : {image, most: 2}));
  return card("Floor plan", muted(image ? image.split(/[\\/]/).at(-1) : "Optional. With an image of a plan or a map, you can draw zones and click marks on that."), problem(fault),
    row(placed && button("Remove", () => send("remove_plan")), button(placed ? "Place another…" : "Choose an image…", choose)));
}

export function camerasStep() {
  const {site, tool} = state;
  if (tool?.kind == "plan") {
    const hint = "to" in tool ? "Click the same two or more points of the floor in both pictures, in the same order and far apart."
      : "Click two points on the plan, far apart, and type the distance between them.";
    return {cards: [placingCard(tool)], hint};
  }
  return {
    cards: [...site.cameras.map(cameraCard), sourceCard(), planCard()],
    hint: site.cameras.length ? "Add every camera that watches this floor. They must all be recordings, or all be live." : "Start by adding a camera.",
  };
}
