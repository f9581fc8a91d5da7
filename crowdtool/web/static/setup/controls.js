// Buttons, fields and cards, from which the panel is built anew after every change.
import {html} from "../page.js";
import {state} from "./state.js";

export function button(text, onclick, attributes = {}) {
  const {disabled, ...others} = attributes;
  return Object.assign(html("button", {type: "button", "data-key": text, ...others}, text), {onclick, disabled: !!disabled});
}
export const primary = (text, onclick, attributes) => button(text, onclick, {class: "primary", ...attributes});
export const row = (...children) => html("div", {class: "row"}, ...children);
export const muted = (...text) => html("p", {class: "muted"}, ...text);
export const problem = text => text && html("p", {class: "error"}, text);
export const card = (title, ...children) => html("section", {class: "panel card"}, title && html("h2", {}, title), ...children);
export const facts = (...pairs) => html("dl", {}, pairs.filter(Boolean).flatMap(([term, value]) => [html("dt", {}, term), html("dd", {}, value)]));
export const typed = key => state.typed[key] ?? "";
export const forget = (...keys) => keys.forEach(key => delete state.typed[key]);

/** What is typed in it outlives a redraw. With `commit`, it shows `value` and sends any change to that. */
export function input(key, {value = "", commit, enter, ...attributes} = {}) {
  const node = html("input", {"data-key": key, autocomplete: "off", spellcheck: false, ...attributes});
  node.value = state.typed[key] ?? value;
  node.oninput = () => state.typed[key] = node.value;
  const done = async () => {
    const text = state.typed[key];
    if (!commit || text == null || text == node.sent) return;
    await commit(node.sent = text);
    if (state.typed[key] == text) forget(key);
    state.draw();
  };
  node.onblur = () => state.drawing || done();
  node.addEventListener("keydown", event => event.key == "Enter" && (enter ?? done)());
  return node;
}
export const labelled = (label, ...control) => html("label", {class: "field"}, html("span", {}, label), ...control);
export const amount = (label, key, unit, options) => labelled(label, input(key, {inputmode: "decimal", ...options}), html("small", {}, unit));

export function select(key, options, value, onchange) {
  const node = html("select", {"data-key": key}, options.map(([, text]) => html("option", {}, text)));
  node.selectedIndex = options.findIndex(([own]) => own === value);
  node.onchange = () => onchange(options[node.selectedIndex][0]);
  return node;
}

const opened = new Set();
export function folded(title, ...children) {
  const node = html("details", opened.has(title) ? {open: ""} : {}, html("summary", {}, title), html("div", {}, ...children));
  node.firstChild.onclick = () => node.open ? opened.delete(title) : opened.add(title);
  return node;
}
