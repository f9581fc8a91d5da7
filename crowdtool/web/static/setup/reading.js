// The last step: the monitor's reading of the site as it stands.
import {html, json, request} from "../page.js";
import {duration, stateOf} from "../words.js";
import {Card} from "../zones.js";
import {button, card, muted, row} from "./controls.js";
import {complain, settled, state} from "./state.js";

const EVERY_MS = 400;

export const live = {
  run: null,  // {site, status, cards}
  stateOf(name) {
    const zones = this.run?.status?.zones;
    return zones && Object.hasOwn(zones, name) ? stateOf(zones[name]) : "starting";
  },
  frame(camera) {
    const status = this.run?.status;
    return status?.pictures.includes(camera) ? `api/frame?${new URLSearchParams({camera, at: status.time_s})}` : null;
  },
};

async function follow(run) {
  await settled();
  try {
    if (live.run == run) await request("api/start", {}, 60);
    while (live.run == run) {
      run.status = await json("api/reading", {}, 60);
      run.cards ??= run.status.site.zones.map((_, n) => new Card(run.status.site, n, false, () => {}));
      for (const own of run.cards) own.update(run.status.zones[own.name], false);
      state.draw();
      if (!run.status.running) return;
      await new Promise(wake => setTimeout(wake, EVERY_MS));
    }
  } catch (error) {
    Object.assign(run, {status: null, failed: true});
    if (live.run == run) complain(error);
  }
}

/** The monitor runs only while its step is open, and starts anew if the site changes. */
export function keepReading() {
  const wanted = state.step == "reading" && !state.site.lack, site = JSON.stringify([state.site.cameras, state.site.zones]);
  if (wanted && live.run?.site != site) follow(live.run = {site});
  if (wanted || !live.run) return;
  live.run = null;
  request("api/stop", {}).catch(() => {});  // it also stops once nobody asks
}

const quoted = path => /^[\w./\\:-]+$/.test(path) ? path : `"${path}"`;

export function readingStep() {
  const {site} = state, status = live.run?.status;
  if (site.lack) return {cards: [], hint: site.lack};
  const faults = Object.entries(status?.cameras ?? {}).filter(([, own]) => !["ok", "starting"].includes(own));
  const ended = live.run?.failed || (status && !status.running);
  const hint = status?.failure || (status?.time_s == null ? "Loading the model."
    : status.live ? (ended ? "The reading has stopped." : "This is live. Nothing is stored, and no message is sent.")
    : `${duration(status.time_s)} into the recording${ended ? ", where the reading stopped." : "."}`);
  return {
    hint,
    state: status?.failure && "alarm",
    cards: [...(status ? live.run.cards : []).map(own => own.node),
      ...faults.map(([name, fault]) => card(`${name}: ${fault}`, muted(status.causes[name] ?? ""))),
      ended && row(button("Read it again", () => (live.run = null, state.draw()))),
      card("To monitor it", muted(site.unsaved ? "Save the site, and then run:" : "Run:"),
        html("code", {}, `crowdtool monitor ${quoted(site.path)}${site.root ? ` --root ${quoted(site.root)}` : ""}`))],
  };
}
