// The site as the server last described it, what the user is doing, and how a step is sent.
import {json} from "../page.js";

export const PLAN = null;  // as a view, where the others are cameras' names
export const state = {
  site: null,
  step: "cameras",
  camera: null,  // the chosen one
  zone: null,
  onPlan: false,  // whether zones are shown on the plan, and not on that camera
  tool: null,  // what clicks on a picture mean: {kind, points, shared, ...}
  typed: {},  // by field, until it is sent
  notice: null,  // {state, text}
  searched: null,  // the share of a search for people that is done
  draw() {},
};
export const chosen = () => state.site.cameras.find(camera => camera.name == state.camera);
export const joined = () => state.site.cameras.filter(camera => camera.grid && !camera.apart);

export function change(changes) {
  Object.assign(state, changes);
  state.draw();
}
export const go = (step, more) => change({step, tool: null, notice: null, ...more});
export const take = (kind, more) => change({tool: kind && {kind, points: [], shared: [], ...more}, notice: null});

export function complain(error) {
  const text = error.status ? error.message : "crowdtool does not answer. Check that `crowdtool setup` is still running.";
  change({notice: {state: "alarm", text}});
}

let last = Promise.resolve();
/** Steps go one at a time, in order. `then` gives the changes that follow from a success. */
export function send(step, values = {}, then = () => ({})) {
  return last = last.then(async () => {
    document.body.setAttribute("aria-busy", true);
    try {
      const {site, outcome} = await json(`api/steps/${step}`, typeof values == "function" ? values() : values, 3600);
      change({site, notice: null, ...then(outcome)});
    } catch (error) {
      complain(error);
    }
    document.body.removeAttribute("aria-busy");
  });
}
export const settled = () => last;

/** Follows a search for people while it runs, even one that began before the page was loaded. */
export async function followSearch(sent) {
  let waiting = !!sent;
  sent?.then(() => waiting = false);
  while (true) {
    const searched = await json("api/progress").catch(() => null);
    if (searched == null && !waiting) break;
    if (searched != null && searched !== state.searched) change({searched, step: "calibration"});
    await Promise.race([new Promise(wake => setTimeout(wake, 500)), ...waiting ? [sent] : []]);
  }
  if (!sent && state.searched != null) state.site = await json("api/site", null, 600);
  if (state.searched != null) change({searched: null});
}

export function search(step, values) {
  change({searched: 0, notice: null});
  followSearch(send(step, values, () => ({tool: null})));
}
