// The third step: zones with their limits, and blind areas.
import {html} from "../page.js";
import {percent} from "../words.js";
import {amount, button, card, folded, input, labelled, muted, primary, problem, row, select} from "./controls.js";
import {PLAN, change, chosen, go, send, state, take} from "./state.js";

const USES = [["walkway", "Walkway"], ["stairs", "Stairs"], ["queue", "Queue"]];
const square = m2 => m2.toFixed(m2 < 20 ? 1 : 0);

export function finishOutline() {
  const {tool} = state, view = state.onPlan ? PLAN : state.camera, corners = tool.points;
  if (corners.length < 3) return;
  change({tool: null});
  if (tool.kind == "blind") return send("add_blind", {camera: state.camera, view, corners});
  send("add_zone", {view, corners}, ({zone}) => ({zone, focus: `max_people_per_m2 of ${zone}`}));
}

function zoneCard(zone, n) {
  const {name, area_m2, area_factor} = zone, limit = zone.max_people_per_m2;
  const number = html("span", {class: "number"}, n + 1);
  const unseen = zone.seen_share != null && html("p", {class: "caution", "data-state": "warning"},
    `The cameras can read only ${percent(zone.seen_share)} of it, so it would be unknown. Move it within their sight.`);
  if (name != state.zone) {
    const node = html("section", {class: "panel card brief", tabindex: 0, role: "button"},
      html("header", {}, number, html("h2", {}, name), muted(area_m2 && `${square(area_m2)} m² · `, limit ? `limit ${limit}/m²` : "no limit yet")), problem(zone.problem), unseen);
    node.onclick = () => change({zone: name});
    node.addEventListener("keydown", event => event.key == "Enter" && node.click());
    return node;
  }
  // A step that waits behind a renaming must use the new name.
  const set = key => value => send("set_zone", () => ({zone: zone.name, key, value}));
  const rename = to => send("rename_zone", {zone: name, name: to}, outcome => (zone.name = outcome.zone, state.zone == name ? outcome : {}));
  const field = (label, key, unit, placeholder) => amount(label, `${key} of ${name}`, unit, {value: zone[key], placeholder, commit: set(key), ...key == "max_people_per_m2" && {required: ""}});
  return html("section", {class: "panel card chosen"},
    html("header", {}, number, input(`name of ${name}`, {value: name, "aria-label": "The zone's name", maxlength: 100, commit: rename})),
    area_m2 && muted(`${square(area_m2)} m²`, area_factor > 1.005 && `, with a 90% interval of ${square(area_m2 / area_factor)} to ${square(area_m2 * area_factor)}`),
    problem(zone.problem), unseen,
    field("Limit", "max_people_per_m2", "people/m²", ""),
    !limit && muted("2 is a usual planning figure. A crowd's flow turns unstable from about 3.5."),
    labelled("Use", select("use", USES, zone.use.toLowerCase(), set("use"))),
    folded("More limits", field("In any 2 x 2 m", "max_patch_people_per_m2", "people/m²", "Default"),
      field("Head count", "max_people", "people", "None"), field("Load", "max_kn_per_m2", "kN/m²", "None")),
    row(button("Remove", () => send("remove_zone", () => ({zone: zone.name})))));
}

function blindCard(camera) {
  const remove = ({key, index}) => () => send("remove_blind", {camera: camera.name, key, index});
  return card(`Blind areas of ${camera.name}`,
    muted(state.onPlan ? "Outline the floor that a wall or a tree hides from this camera." : "Outline a pillar, tree, screen or mannequin. Nobody is counted there, and the floor behind it is unseen."),
    camera.blind.length > 0 && html("ol", {class: "marks"}, camera.blind.map((area, n) => html("li", {},
      muted(`Area ${n + 1}, ${area.key == "blind_m" ? "on the floor" : "in the picture"}`), button("×", remove(area), {"aria-label": `Remove blind area ${n + 1}`, class: "quiet"})))),
    row(button("Draw a blind area", () => take("blind"))));
}

export function zonesStep() {
  const {site, tool} = state, camera = chosen();
  if (tool) {
    const what = tool.kind == "zone" ? "zone on the floor, where people's feet are" : "blind area";
    return {
      cards: [card(tool.kind == "zone" ? "A new zone" : "A new blind area", muted(`${tool.points.length} corners so far. Backspace takes back the last.`),
        row(button("Cancel", () => take(null)), primary("Finish", finishOutline, {disabled: tool.points.length < 3})))],
      hint: `Click the corners of the ${what}. Click the first again to finish.`,
    };
  }
  const drawable = state.onPlan || camera.grid, level = site.level_m ? ` New zones lie at a height of ${site.level_m} m.` : "";
  return {
    cards: [row((site.zones.length ? button : primary)("Draw a zone", () => take("zone"), {disabled: !drawable}), site.zones.length > 0 && primary("Next: see a reading", () => go("reading"))),
      ...site.zones.map(zoneCard), blindCard(camera)],
    hint: !drawable ? `Calibrate ${camera.name} before you draw zones on it.` : site.zones.length ? `Click a zone to set its limits, and drag its corners to move them.${level}` : "Draw a zone around floor that you want to watch.",
  };
}
