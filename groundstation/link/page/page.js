// Draws the core's messages, and turns the three buttons into commands. All text goes in as text.

import { keepAwake } from "./awake.js";
import { Link, nowS } from "./link.js";
import { FlightMap } from "./map.js";

const REFRESH_MS = 100;
const STALE_PICTURE_S = 1;
const NOTE_S = 8;
const CONFIRM_S = 4;
const ANSWER_S = 1;
const TEST_CHECK = "abort_untested";
const SECOND_GESTURE = { land: "release", release: "land" };

const element = (id) => document.getElementById(id);
const title = (action) => action[0].toUpperCase() + action.slice(1).replaceAll("_", " ");
const newest = {};
const map = new FlightMap(element("map"));
const link = new Link(take);
// Each of these is null, or says what happened and at which time `s`.
let unanswered = null;
let refusal = null;
let warning = null;
let offer = null;

const recent = (event, lifeS) => (event && nowS() - event.s < lifeS ? event : null);

function take(message) {
  newest[message.kind] = message;
  if (message.kind === "frame") {
    element("picture").src = `data:image/jpeg;base64,${message.jpeg.replaceAll("-", "+").replaceAll("_", "/")}`;
  } else if (message.kind === "welcome") {
    delete newest.status;
  } else if (message.kind === "boundary") {
    map.rings = message.rings;
  } else if (message.kind === "failure" || message.is_warning) {
    warning = { s: nowS(), text: message.reason ?? `PX4: ${message.text}` };
  } else if (message.kind === "reply" && message.supervisor === link.name) {
    if (message.action === unanswered?.action) unanswered = null;
    refusal = message.refusal && { s: nowS(), text: `${title(message.action)} refused: ${message.refusal}` };
  } else if (message.kind === "pong") {
    map.draw(newest.status, newest.telemetry?.pose);
  }
}

function command(action) {
  link.command(action);
  [unanswered, refusal, offer] = [{ s: nowS(), action }, null, null];
  refresh();
}

// The confirmation appears on the other button, so a double tap cancels.
function press(button) {
  const offered = recent(offer, CONFIRM_S)?.action;
  if (offered === SECOND_GESTURE[button]) return command(offered);
  offer = offered ? null : { s: nowS(), action: button };
  refresh();
}

function write(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

function refresh() {
  const status = link.isUp ? newest.status : undefined;
  document.body.classList.toggle("no-link", !link.isUp);
  showState(status);
  showPictureAge();
  showButtons(status);
  const [style, text] = response(status);
  element("response").className = style;
  write("response", text);
}

function showState(status) {
  const { briefing } = newest;
  const aircraft = briefing && (briefing.simulated ? "SIMULATED" : "REAL AIRCRAFT");
  const advice = navigator.cookieEnabled ? "Reconnecting. Tell the pilot." : "Allow cookies, then reload.";
  write("who", [link.name, aircraft, briefing?.name].filter(Boolean).join(" · "));
  write("headline", link.isUp ? (status?.headline ?? "Connected") : "NO LINK");
  write("reason", link.isUp ? (status?.reason ?? "") : advice);

  const checks = status?.checks ?? [];
  const latches = (status?.latched_by ?? []).map((name) => `${name === link.name ? "Your" : `${name}'s`} abort stands`);
  const problems = checks.filter((check) => check.name !== TEST_CHECK).map((check) => check.words);
  element("test").hidden = problems.length === checks.length;
  write("problems", [...latches, recent(warning, NOTE_S)?.text, ...problems].filter(Boolean).join(" · "));

  const readings = Object.entries(newest.status?.readings ?? {}).map(([name, value]) => {
    const [reading, term, detail] = ["div", "dt", "dd"].map((tag) => document.createElement(tag));
    [term.textContent, detail.textContent] = [name, status ? value : "-"];
    reading.append(term, detail);
    return reading;
  });
  element("readings").replaceChildren(...readings);
}

function showPictureAge() {
  const ageS = newest.frame ? link.ageS(newest.frame.received_s) : Infinity;
  element("camera").classList.toggle("stale", ageS > STALE_PICTURE_S);
  write("age", newest.frame ? `Picture ${ageS.toFixed(ageS < 10 ? 1 : 0)} s old` : "Waiting for video");
}

function showButtons(status) {
  const possible = { land: link.isUp, release: Boolean(status?.latched_by.includes(link.name)) };
  if (!possible[recent(offer, CONFIRM_S)?.action]) offer = null;
  for (const [button, other] of Object.entries(SECOND_GESTURE)) {
    const confirms = offer?.action === other;
    write(button, confirms ? `Confirm ${other}` : offer ? "Cancel" : `${title(button)}…`);
    element(button).classList.toggle("confirm", confirms);
    element(button).disabled = !confirms && !possible[button];
  }
}

function response(status) {
  if (unanswered?.action === "abort" || recent(unanswered, NOTE_S)) {
    const name = title(unanswered.action);
    return link.isUp && recent(unanswered, ANSWER_S)
      ? ["pending", `${name}: sending`]
      : ["failed", `${name} NOT confirmed. Tell the pilot.`];
  }
  if (recent(refusal, NOTE_S)) return ["failed", refusal.text];
  const [action, progress] = status?.last_action ?? [];
  return action ? [progress, `${title(action)}: ${progress}`] : ["", ""];
}

element("abort").addEventListener("pointerdown", () => command("abort"));
// A keyboard or a screen reader clicks without a pointer.
element("abort").addEventListener("click", (event) => event.detail === 0 && command("abort"));
element("abort").addEventListener("contextmenu", (event) => event.preventDefault());
for (const button in SECOND_GESTURE) element(button).addEventListener("click", () => press(button));
keepAwake(element("awake"), element("keep-awake"));
setInterval(refresh, REFRESH_MS);
