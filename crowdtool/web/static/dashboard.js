// Keeps the page in step with the monitor, and never lets old figures pass for new ones.
import {announce} from "./banner.js";
import {showHistory} from "./history.js";
import {Live} from "./live.js";
import {$, json, show, themeSwitch} from "./page.js";
import {clockOf} from "./words.js";

const POLL_MS = 500, TRENDS_MS = 3000;
let site, live, now, freshUntil_ms, signedOut = false, refreshed_ms = -Infinity;

/** The last answer as it stands once no new one comes: no figures, and nothing that reads as safe. */
function staleForm(last) {
  const each = (entries, change) => Object.fromEntries(Object.entries(entries).map(([name, own]) => [name, change(own)]));
  const doubted = state => state == "ok" ? "unknown" : state;
  const zones = each(last.zones, zone => ({
    state: doubted(zone.state),
    sight_alarm: "alarm",
    limits: each(zone.limits, ({state, limit}) => ({state: doubted(state), limit})),
  }));
  return {...last, stale: true, signedOut, zones, cameras: each(last.cameras, () => "unknown"), causes: {}};
}

function draw() {
  if (!now) return;
  const present = performance.now() > freshUntil_ms ? staleForm(now) : now;
  live.update(present);
  announce(site, present, live.order, () => refreshed_ms = -Infinity);
  show($("#time"), site.clock.time(site.now_s));
  show($("#date"), site.clock.date(site.now_s));
}

function route() {
  const past = location.hash.startsWith("#history");
  [$("#live").hidden, $("#history").hidden] = [past, !past];
  [$("#tab-live").ariaCurrent, $("#tab-history").ariaCurrent] = [!past, past];
  refreshed_ms = -Infinity;
  if (past && now) showHistory(site);
}

async function poll() {
  const asked_ms = performance.now(), answer = await json("api/live"), rebuilt = answer.edition != site?.edition;
  if (rebuilt) {  // and not reloaded, after which the browser would block the sound again
    const layout = await json("api/site");
    if (layout.edition != answer.edition) return;
    site = {...layout, clock: clockOf(layout.dated)};
    live = new Live(site);
    show($("#site-name"), site.name);
  }
  [now, site.now_s, signedOut] = [answer, answer.now_s, false];
  freshUntil_ms = asked_ms + 1000 * (site.stale_s - (now.stale ? 0 : now.age_s));
  draw();
  if (rebuilt) route();
  if (!$("#live").hidden && asked_ms - refreshed_ms > TRENDS_MS) {
    refreshed_ms = asked_ms;
    live.refresh().catch(console.warn);
  }
}

themeSwitch($("#theme"));
$("#period").onsubmit = event => event.preventDefault();
addEventListener("hashchange", route);
addEventListener("keydown", event => event.key == "Escape" && $(".enlarged")?.classList.remove("enlarged"));
route();
setInterval(draw, 1000);
// A browser may freeze a hidden tab, alarms and all, unless it holds a lock.
navigator.locks?.request("crowdtool", {mode: "shared"}, () => new Promise(() => {}));
for (;;) {
  await poll().catch(error => {
    signedOut = error.status == 401;
    console.warn(error);
  });
  await new Promise(resolve => setTimeout(resolve, POLL_MS));
}
