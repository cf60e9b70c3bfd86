// Draws the core's messages, and turns the three buttons into commands. All text goes in as text.

import { keepAwake } from "./awake.js";
import { Link, nowS } from "./link.js";
import { FlightMap } from "./map.js";

const REFRESH_MS = 100;
const STALE_PICTURE_S = 1;
const NOTE_S = 8;
const CONFIRM_S = 4;
const ANSWER_S = 1;
const RECEIPT_S = 3;
const TEST_CHECK = "abort_untested";
const CHECKS_SHOWN_APART = [TEST_CHECK, "supervisor_latch"];
const SECOND_GESTURE = { land: "release", release: "land" };

const element = (id) => document.getElementById(id);
const title = (action) => action[0].toUpperCase() + action.slice(1);
const newest = {};
const map = new FlightMap(element("map"));
const link = new Link(take);
// Each of these is null, or says what happened and at which time `s`.
let unanswered = null;
let answer = null;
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
    answer = { s: nowS(), action: message.action, refusal: message.refusal };
    // The status in hand is from before this command, and its "done" is about an earlier one.
    if (newest.status) newest.status.last_action = null;
  } else if (message.kind === "pong") {
    map.draw(newest.status, newest.telemetry?.pose);
  }
}

function command(action) {
  link.command(action);
  [unanswered, answer, offer] = [{ s: nowS(), action }, null, null];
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
  const problems = checks.filter((check) => !CHECKS_SHOWN_APART.includes(check.name)).map((check) => check.words);
  element("test").hidden = !checks.some((check) => check.name === TEST_CHECK);
  const shadow = briefing?.shadow && "Shadow mode: only the radio pilot can stop the aircraft";
  write("problems", [shadow, ...latches, recent(warning, NOTE_S)?.text, ...problems].filter(Boolean).join(" · "));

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
  const [action, progress] = status?.last_action ?? [];
  if (recent(answer, NOTE_S)?.refusal) return ["failed", `${title(answer.action)} refused: ${answer.refusal}`];
  // A test abort and a release get no response from the aircraft.
  if (recent(answer, RECEIPT_S) && answer.action !== action) return ["", `${title(answer.action)} reached the station`];
  return action ? [progress, status.response] : ["", ""];
}

element("abort").addEventListener("pointerdown", () => command("abort"));
// A keyboard or a screen reader clicks without a pointer.
element("abort").addEventListener("click", (event) => event.detail === 0 && command("abort"));
element("abort").addEventListener("contextmenu", (event) => event.preventDefault());
for (const button in SECOND_GESTURE) element(button).addEventListener("click", () => press(button));
keepAwake(element("awake"), element("keep-awake"));
setInterval(refresh, REFRESH_MS);
