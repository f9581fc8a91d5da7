// A list of alarms, warnings, faults and gaps.
import {html, icon, show} from "./page.js";
import {capital, duration, figure} from "./words.js";

const GAPS = {stopped: "The monitor was stopped", killed: "The monitor ended without warning", stalled: "The monitor made no reading"};

function row(site, state, word, what, {start_s, end_s}, ...notes) {
  const lasted = end_s == null ? "Still going on" : `Lasted ${duration(end_s - start_s)}`;
  return html("li", {"data-state": state}, icon(state),
    html("span", {class: "what"}, html("b", {}, word), " ", what),
    html("time", {}, site.clock.moment(start_s, site.now_s)),
    html("span", {class: "muted"}, [lasted, ...notes].filter(Boolean).join(" · ")));
}

function episodeRow(site, episode) {
  const {level, kind, name, peak, limit, cause, acknowledged_by} = episode;
  if (level == "fault") return row(site, "unknown", kind == "camera" ? "Camera fault" : "Not seen", name, episode, cause && capital(cause));
  const {label, unit} = site.kinds[kind];
  const answer = acknowledged_by == null ? level == "alarm" && "Not acknowledged" : `Acknowledged by ${acknowledged_by}`;
  return row(site, level, capital(level), `${name}: ${label}`, episode, peak != null && `Peak ${figure(peak, kind, limit)} of ${limit} ${unit}`, cause, answer);
}

/** Alarms that go on or wait for an answer are at the top, and the rest follow by time. */
export function listEpisodes(node, site, episodes, gaps) {
  const pressing = e => e.level == "alarm" && (e.end_s == null || e.acknowledged_by == null);
  const rows = [...episodes, ...gaps].sort((a, b) => pressing(b) - pressing(a) || b.start_s - a.start_s)
    .map(each => each.level ? episodeRow(site, each) : row(site, "unknown", "Gap", GAPS[each.cause], each));
  show(node, rows.length ? rows : html("li", {class: "none"}, "There have been none."));
}
