// The second step: finding a camera from its people or from marks, and joining it to the site's floor.
import {html, request} from "../page.js";
import {standing} from "./cameras.js";
import {amount, button, card, facts, folded, forget, input, labelled, muted, primary, problem, row, select, typed} from "./controls.js";
import {PLAN, change, chosen, go, joined, search, send, state, take} from "./state.js";

const FEWEST_MARKS = 6;
const own = name => `${name} of ${state.camera}`;  // a measurement belongs to one camera
const done = () => ({tool: null});
const cancel = () => button("Cancel", () => take(null));
const height = () => amount("The camera's height", own("height"), "m", {placeholder: "Optional"});

function searchCard() {
  return card("Looking for people", html("progress", {value: state.searched}),
    muted(chosen().live ? "A live camera is watched for up to a minute and a half." : "The model is reading pictures from across the recording."),
    row(button("Stop", () => request("api/stop", {}))));
}

function peopleCard(camera) {
  const ends = state.tool?.kind == "length" && state.tool.points.length == 2 ? state.tool.points : null;
  const find = () => search("from_people", {camera: camera.name, adult_m: typed("adults"), height_m: typed(own("height")), ends, metres: ends ? typed("length") : ""});
  return card("From the people in it",
    muted("They are the ruler, so nothing needs measuring. They must stand on one level floor, some near and some far."),
    folded("If you know more", amount("Adults' mean height", "adults", "m", {placeholder: "1.70"}), height(),
      ends && amount("The length is", "length", "m"),
      row(state.tool ? cancel() : button("Click a known length", () => take("length", {most: 2})),
        button("Leave out a part", () => (go("zones", {onPlan: false}), take("blind"))))),
    row((camera.grid ? button : primary)("Calibrate from people", find)));
}

function marksCard(tool) {
  const onPlan = "to" in tool, {points, shared} = tool, names = n => [`x ${n + 1}`, `y ${n + 1}`];
  const remove = n => {
    for (let next = n; next < points.length; next++) names(next).forEach((key, axis) => state.typed[key] = typed(names(next + 1)[axis]));
    [points, shared].forEach(list => list.splice(n, 1));
    state.draw();
  };
  const place = (n, axis) => input(names(n)[axis], {"aria-label": `${"xy"[axis]} of mark ${n + 1}`, placeholder: `${"xy"[axis]}, in m`});
  const rows = Array.from({length: Math.max(points.length, shared.length)}, (_, n) => html("li", {}, html("span", {class: "number"}, n + 1),
    onPlan ? muted(!shared[n] ? "Now click it on the plan" : !points[n] ? "Now click it in the picture" : "In both pictures") : [place(n, 0), place(n, 1)],
    button("×", () => remove(n), {"aria-label": `Remove mark ${n + 1}`, class: "quiet"})));
  const fit = () => send("from_marks", {
    camera: state.camera, marks: points, height_m: typed(own("height")), lens: typed(own("lens")),
    ...onPlan ? {on_plan: shared} : {typed: points.map((_, n) => names(n).map(typed))},
  }, () => ({tool: null, lastMarks: {...tool, camera: state.camera}}));
  const lenses = [["", "As the marks show"], ["plain", "Plain"], ["fisheye", "Fisheye"]];
  return card("Marks on the floor", html("ol", {class: "marks"}, rows),
    points.length < FEWEST_MARKS && muted(`${FEWEST_MARKS - points.length} more at least. From ten on, the lens's distortion is fitted too.`), height(),
    labelled("Lens", select("lens", lenses, typed(own("lens")), lens => state.typed[own("lens")] = lens)),
    row(cancel(), primary("Calibrate from marks", fit, {disabled: points.length < FEWEST_MARKS || (onPlan && points.length != shared.length)})));
}

function startMarks(more) {
  forget(...Object.keys(state.typed).filter(key => /^[xy] \d+$/.test(key)));
  state.lastMarks = null;
  take("marks", more);
}

function marksOffer(camera) {
  const last = state.lastMarks?.camera == camera.name && state.lastMarks;
  return card("From marks on the floor", muted(`More exact, if you know where ${FEWEST_MARKS} or more points of the floor lie, or can find them on a plan.`),
    row(last && button("Edit the marks", () => take("marks", last)), state.site.plan.image && button("Use the plan", () => startMarks({to: PLAN})), button("Click marks", () => startMarks())));
}

function targets(camera) {
  const others = joined().filter(other => other != camera).map(({name}) => [name, name]);
  return state.site.plan.image ? [...others, [PLAN, "The plan"]] : others;
}

function joinOffer(camera) {
  const options = targets(camera), to = (options.find(([name]) => name === state.joinTo) ?? options[0])[0];
  return card(camera.apart ? "Join it to the site's floor" : "Join it again",
    labelled("To", select("to", options, to, joinTo => change({joinTo}))),
    row(button("By shared points", () => take("join", {to})),
      to !== PLAN && (camera.apart ? primary : button)("By shared people", () => search("by_people", {camera: camera.name, to}))));
}

function joinCard({to, points, shared}) {
  const join = () => send("by_points", {camera: state.camera, points, to, shared}, done);
  return card("Shared points", facts([`In ${state.camera}`, points.length], [to === PLAN ? "On the plan" : `In ${to}`, shared.length]),
    row(cancel(), button("Clear the points", () => take("join", {to})), primary("Join", join, {disabled: points.length < 2 || points.length != shared.length})));
}

function resultCard(camera) {
  return card(null, html("header", {}, html("h2", {}, camera.name), standing(camera)), problem(camera.problem),
    camera.grid && facts(["Height", `${camera.height_m.toFixed(1)} m`], ["Looks down by", `${Math.round(camera.down_deg)}°`],
      camera.error_m != null && ["Error at a mark left out", `${camera.error_m.toFixed(2)} m`],
      camera.area_factor && ["90% interval of an area", `± ${Math.round(100 * (camera.area_factor - 1))}%`]),
    camera.grid && !camera.apart && row(primary("Next: draw zones", () => go("zones"))));
}

export function calibrationStep() {
  const camera = chosen(), {tool} = state;
  if (state.searched != null) return {cards: [searchCard()], hint: "Measuring the people in the pictures."};
  if (tool?.kind == "join") return {cards: [joinCard(tool)], hint: "Click the same two or more points of the floor in both pictures, in the same order and far apart."};
  if (tool?.kind == "marks") {
    const where = "to" in tool ? "and click the same points on the plan" : "and type where each lies. Seen from above, y runs to the left of x";
    return {cards: [marksCard(tool)], hint: `Click points spread over the floor, ${where}.`};
  }
  const hint = tool ? "Click both ends of a length on the floor, best one that runs away from the camera."
    : camera.apart ? "This camera has a floor of its own so far. Join it to the site's."
    : camera.grid ? "The lines should lie flat on the floor, and each post should be about as tall as a person who stands beside it."
    : "Calibration tells where each pixel lies on the floor. Choose one of the two ways.";
  const join = camera.grid && targets(camera).length > 0 && joinOffer(camera), ways = [peopleCard(camera), marksOffer(camera)];
  return {cards: [resultCard(camera), ...camera.apart ? [join, ...ways] : [...ways, join]], hint};
}
