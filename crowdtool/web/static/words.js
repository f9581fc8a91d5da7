// Figures, times and states as the dashboard words them.
import {html, icon} from "./page.js";

export const STATES = ["ok", "starting", "unknown", "warning", "alarm"];
export const rank = state => STATES.indexOf(state);
export const capital = text => text[0].toUpperCase() + text.slice(1);
export const pill = (state, text = state) => html("span", {class: "pill", "data-state": state}, icon(state), text == "ok" ? "OK" : capital(text));
export const stateOf = zone => zone.state == "unknown" && zone.sight_alarm == "starting" ? "starting" : zone.state;
export const shareOf = own => own.value == null ? null : own.value / own.limit;
// Rounded down, so that 100% is never shown for a figure that is under its limit.
export const percent = share => share == null ? "–" : `${Math.floor(100 * share + 1e-9)}%`;
export const figure = (value, kind, limit) => value == null ? "–" : value.toFixed(kind == "people" ? 0 : limit < 2 ? 2 : 1);

/** The kind of limit that is in the worst state, and of those the nearest to be reached. */
export const leading = zone => Object.entries(zone.limits).reduce((a, b) =>
  (rank(b[1].state) - rank(a[1].state) || shareOf(b[1]) - shareOf(a[1])) > 0 ? b : a)[0];

export function duration(seconds) {
  const s = Math.round(seconds), minutes = Math.floor(s / 60), hours = Math.floor(s / 3600);
  if (s < 60) return `${s} s`;
  if (s < 3600) return `${minutes} min` + (s % 60 && s < 600 ? ` ${s % 60} s` : "");
  return hours < 48 ? `${hours} h ${minutes % 60} min` : `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

const format = options => {
  const {format} = new Intl.DateTimeFormat(undefined, {hourCycle: "h23", ...options});
  return at_s => format(1000 * at_s);
};
const minute = format({hour: "2-digit", minute: "2-digit"}), second = format({hour: "2-digit", minute: "2-digit", second: "2-digit"});
const day = format({day: "numeric", month: "short"}), date = format({weekday: "short", day: "numeric", month: "short", year: "numeric"});
const elapsed = at_s => [Math.floor(at_s / 3600), ...[at_s / 60 % 60, at_s % 60].map(n => String(Math.floor(n)).padStart(2, "0"))].join(":");

/** Clock times in the browser's zone, or times into a recording whose start was not given. */
export const clockOf = dated => dated ? {
  time: second,
  date,
  moment: (at_s, now_s) => date(at_s) == date(now_s) ? second(at_s) : `${day(at_s)} ${second(at_s)}`,
  tick: (at_s, step_s) => step_s < 60 ? second(at_s) : minute(at_s) == "00:00" || step_s >= 86400 ? day(at_s) : minute(at_s),
  offset_s: at_s => -60 * new Date(1000 * at_s).getTimezoneOffset(),
} : {time: elapsed, date: () => "Into the recording", moment: elapsed, tick: elapsed, offset_s: () => 0};
