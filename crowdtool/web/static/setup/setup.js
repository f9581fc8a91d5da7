// The set-up page: its steps, its header and its keys.
import {$, html, icon, json, show, themeSwitch} from "../page.js";
import {calibrationStep} from "./calibration.js";
import {camerasStep} from "./cameras.js";
import {button} from "./controls.js";
import {keepReading, readingStep} from "./reading.js";
import {change, chosen, followSearch, go, send, state, take} from "./state.js";
import {drawViews, isOutline} from "./views.js";
import {finishOutline, zonesStep} from "./zones.js";

const STEPS = {
  cameras: ["Cameras", camerasStep, site => site.cameras.length],
  calibration: ["Calibration", calibrationStep, site => site.cameras.length && site.cameras.every(own => own.grid && !own.apart)],
  zones: ["Zones", zonesStep, site => site.zones.length && site.zones.every(own => own.max_people_per_m2)],
  reading: ["Reading", readingStep, () => false],
};
const tabs = Object.keys(STEPS).map(step => button("", () => go(step), {"data-step": step, disabled: true}));
let pressed = false, overdue = false;

/** Keeps the focus and the caret, although every node is new. */
function drawPanel(cards) {
  const panel = $("#panel"), {dataset, selectionStart, selectionEnd} = document.activeElement;
  const key = state.focus ?? (panel.contains(document.activeElement) ? dataset.key : null);
  state.drawing = true;
  panel.replaceChildren(...cards.filter(Boolean));
  const node = key && [...panel.querySelectorAll("[data-key]")].find(own => own.dataset.key == key);
  node?.focus({preventScroll: !state.focus});
  if (!state.focus && selectionStart != null) node?.setSelectionRange?.(selectionStart, selectionEnd);
  Object.assign(state, {drawing: false, focus: null});
}

state.draw = () => {
  // A button that was replaced between being pressed and being let go would not be clicked.
  if ((overdue = pressed) || !state.site) return;
  const {site} = state, busy = state.searched != null;
  if (!chosen()) state.camera = site.cameras[0]?.name;
  if (!chosen()) state.step = "cameras";
  keepReading();
  const {cards, hint, ...step} = STEPS[state.step][1](), notice = state.notice ?? {state: step.state, text: hint};
  Object.values(STEPS).forEach(([title, , done], n) => {
    show(tabs[n], done(site) ? icon("ok") : html("i", {}, n + 1), title);
    tabs[n].setAttribute("aria-current", tabs[n].dataset.step == state.step);
    tabs[n].disabled = busy || (n > 0 && !chosen());
  });
  notice.state ? $("#note").dataset.state = notice.state : delete $("#note").dataset.state;
  show($("#note"), notice.state && icon(notice.state), html("p", {}, notice.text));
  if (document.activeElement != $("#site-name")) $("#site-name").value = site.name;
  $("#saved").textContent = site.unsaved ? `${site.file} has unsaved changes` : site.file;
  $("#undo").disabled = busy || !site.undoable;
  $("#save").disabled = $("#views").inert = busy;
  drawPanel(cards);
  drawViews();
};

addEventListener("pointerdown", event => pressed = !event.target.closest("select"));
onpointerup = onpointercancel = () => setTimeout(() => (pressed = false, overdue && state.draw()));
onkeydown = event => {
  const {tool} = state;
  if (!tool || event.target.closest("input, select, dialog")) return;
  if (event.key == "Escape") take(null);
  else if (isOutline(tool) && event.key == "Enter") event.preventDefault(), finishOutline();
  else if (isOutline(tool) && event.key == "Backspace") tool.points.pop(), state.draw();
};
onbeforeunload = event => void (state.site?.unsaved && event.preventDefault());

themeSwitch($("#theme"));
$("#steps").append(...tabs);
$("#site-name").onchange = ({target}) => send("rename_site", {name: target.value});
$("#undo").onclick = () => send("undo", {}, () => ({tool: null}));
$("#save").onclick = () => send("save", {}, ({notice}) => ({notice: {state: "ok", text: notice}}));
json("api/site", null, 600).then(site => (change({site}), followSearch()), error => show($("#note"), error.message));
