// What every page shares. Users' text only ever becomes text nodes.
export const $ = selector => document.querySelector(selector);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter(child => child || child === 0));
  return node;
}
export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
export const icon = name => svg("svg", {class: "icon", "aria-hidden": true}, svg("use", {href: `#i-${name}`}));

/** Leaves a node alone if it would not change, so that nothing flickers or is read out again. */
export function show(node, ...children) {
  const wanted = html("div", {}, ...children);
  if (wanted.innerHTML !== node.innerHTML) node.replaceChildren(...wanted.childNodes);
}

/** A failure has the server's own words as its message, and its `status`. */
export async function request(path, body, timeout_s = 5) {
  const post = body && {method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(body)};
  const response = await fetch(path, {...post, signal: AbortSignal.timeout(1000 * timeout_s)});
  if (response.ok) return response;
  const detail = await response.json().then(answer => answer.detail, () => null);
  throw Object.assign(new Error(typeof detail == "string" ? detail : response.statusText), {status: response.status});
}
export const json = async (...how) => (await request(...how)).json();

/** A browser that blocks storage must still show alarms. */
export function remembered(key, value) {
  try {
    if (value !== undefined) localStorage.setItem(`crowdtool.${key}`, value);
    return localStorage.getItem(`crowdtool.${key}`);
  } catch {
    return value;
  }
}

export function themeSwitch(button) {
  const root = document.documentElement.dataset;
  root.theme = remembered("theme") ?? "";
  button.onclick = () => {
    const dark = root.theme ? root.theme == "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    root.theme = remembered("theme", dark ? "light" : "dark");
  };
}
