// What needs attention, in the banner, the title and the tone, and the answer to an alarm.
import {$, icon, json, remembered, show} from "./page.js";
import {Sound} from "./sound.js";
import {capital, figure, leading, rank, stateOf} from "./words.js";

const sound = new Sound($("#sound"));
let known = null;

function alarmNotice(site, now, name) {
  const episodes = now.standing.filter(e => e.level == "alarm" && e.name == name), going = episodes.filter(e => e.end_s == null);
  const waiting = episodes.filter(e => e.acknowledged_by == null), at = at_s => site.clock.moment(at_s, site.now_s);
  const zone = Object.hasOwn(now.zones, name) && now.zones[name], on = zone.state == "alarm" || going.length > 0;
  if (!on && !waiting.length) return null;
  const notice = {state: "alarm", name, waiting, order: waiting.length ? 1 + on : 0};
  if (!on) {
    const {kind, peak, limit, end_s} = waiting[0], {label, unit} = site.kinds[kind];
    return {...notice, text: `Alarm in ${name} ended at ${at(end_s)}, and is not acknowledged.`,
      more: `Its ${label} peaked at ${figure(peak, kind, limit)} ${unit}, against a limit of ${limit}.`};
  }
  const since = going.length ? `It began at ${at(Math.min(...going.map(e => e.start_s)))}` : "";
  const answer = going.length && !waiting.length ? `, and ${going[0].acknowledged_by} has acknowledged it` : "";
  return {...notice, text: `Alarm in ${name}${reason(site, zone)}`, more: since && `${since}${answer}.`};
}

function reason(site, zone) {
  const kind = zone && leading(zone), {value, limit} = zone ? zone.limits[kind] : {};
  if (value == null) return ", which is now unknown.";
  return `: ${site.kinds[kind].label} is ${figure(value, kind, limit)} ${site.kinds[kind].unit}, and the limit is ${limit}.`;
}

/** Each has a `text` for the headline, and most a `name` for a list. The most pressing is first. */
function noticesOf(site, now, order) {
  const names = new Set([...order, ...now.standing.filter(e => e.level == "alarm").map(e => e.name)]);
  const notices = [...names].map(name => alarmNotice(site, now, name)).filter(Boolean);
  const starting = order.filter(name => stateOf(now.zones[name]) == "starting");
  for (const name of order) {
    const zone = now.zones[name];
    if (zone.state == "warning") notices.push({state: "warning", name, text: `Warning in ${name}${reason(site, zone)}`});
    if (zone.sight_alarm == "alarm" && !now.stale) notices.push({state: "unknown", word: "not seen", name, text: `${name} is not seen, so its crowd is unknown.`});
  }
  for (const [name, state] of now.stale ? [] : Object.entries(now.cameras)) {
    const more = Object.hasOwn(now.causes, name) ? now.causes[name] : "";
    if (!["ok", "starting"].includes(state)) notices.push({state: "unknown", word: `camera ${state}`, name, text: `Camera ${name} is ${state}.`, more});
  }
  for (const [name, {failure}] of Object.entries(now.receivers)) {
    if (failure) notices.push({state: "unknown", word: "messages not delivered", name, text: `Messages are not reaching ${name}.`, more: failure});
  }
  if (now.stale && !starting.length) {
    const since = now.read_s == null ? "" : ` since ${site.clock.moment(now.read_s, site.now_s)}`;
    const why = now.signedOut ? "This page is signed out: reload it" : "The monitor has given no reading";
    notices.push({state: "unknown", stale: true, text: `Stale. ${why}${now.signedOut ? "" : since}. Every zone is unknown.`});
  }
  if (starting.length) notices.push({state: "starting", text: "Starting: waiting for the cameras' first pictures."});
  return notices.sort((a, b) => rank(b.state) - rank(a.state) || (b.order ?? 0) - (a.order ?? 0));
}

function ask(notices, done) {
  const dialog = $("#who"), form = dialog.firstElementChild;
  show($("#who-what"), `${notices.length > 1 ? "The alarms" : "The alarm"} in ${new Intl.ListFormat("en-GB").format(notices.map(n => n.name))}.`);
  show($("#who-error"));
  form.who.value = remembered("name") ?? "";
  $("#who-cancel").onclick = () => dialog.close();
  form.onsubmit = async event => {
    event.preventDefault();
    try {
      for (const {id} of notices.flatMap(notice => notice.waiting)) await json(`api/episodes/${id}/acknowledge`, {who: form.who.value});
      remembered("name", form.who.value);
      dialog.close();
      done();
    } catch (error) {
      show($("#who-error"), `It is not acknowledged. ${error.status ? error.message : "The monitor does not answer."}`);
    }
  };
  dialog.showModal();
}

function summary(notices, first) {
  const lists = Map.groupBy(notices.filter(notice => notice.name), notice => notice.word ?? notice.state);
  return [...lists].map(([word, own]) => `${word == (first.word ?? first.state) ? `Also ${word}` : capital(word)}: ${own.map(notice => notice.name).join(", ")}.`);
}

/** `order` has the zones' names, the worst first. `answered` is called after an acknowledgement. */
export function announce(site, now, order, answered) {
  const notices = noticesOf(site, now, order), waiting = notices.filter(notice => notice.waiting?.length);
  const people = Object.values(now.zones).reduce((sum, zone) => sum + zone.people, 0);
  const [first = {state: "ok", text: "Every zone is within its limits.", more: `The zones hold about ${Math.round(people)} people.`}, ...rest] = notices;
  $("#banner").dataset.state = first.state;
  $("#banner").classList.toggle("ringing", waiting.length > 0);
  show($("#banner-icon"), icon(first.state));
  show($("#headline"), first.text);
  show($("#details"), [rest.find(notice => notice.stale)?.text, !now.stale && first.more, ...summary(rest, first)].filter(Boolean).join(" "));
  $("#acknowledge").hidden = !waiting.length;
  $("#acknowledge").onclick = () => ask(waiting.slice(0, 1), answered);
  $("#acknowledge-all").hidden = waiting.length < 2;
  $("#acknowledge-all").onclick = () => ask(waiting, answered);
  show($("#acknowledge-all"), `All ${waiting.length} zones`);

  const word = first.stale ? "Stale" : first.state == "alarm" ? "ALARM" : capital(first.word ?? first.state);
  document.title = first.state == "ok" ? site.name : `${[word, first.name].filter(Boolean).join(": ")} · ${site.name}`;

  const present = new Set(notices.filter(n => n.state != "starting").map(n => `${n.word ?? n.state} ${n.name}`));
  if (waiting.length) sound.ring();
  else if (known && !present.isSubsetOf(known)) sound.chime();
  known = present;
}
