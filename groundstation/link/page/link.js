// The link to the core. Each ping says that the page is awake, and asks for the newest picture and state.

const PING_PERIOD_S = 0.2;
const SILENCE_S = 1;
const PATIENCE_S = 3;
const RETRY_S = 0.5;
const TICK_MS = 25;

export const nowS = () => performance.now() / 1000;

export class Link {
  name = null;
  #take;
  #socket = null;
  #openedS = -Infinity;
  #pingedS = -Infinity;
  #heardS = -Infinity;
  #awaitsPong = false;
  // From the core's clock to ours. It errs towards making things look older.
  #offsetS = -Infinity;
  // An abort that the core has not answered is sent again on the next link.
  #owesAbort = false;

  constructor(take) {
    this.#take = take;
    setInterval(() => this.#tick(), TICK_MS);
    // The page's clock may stop while the phone sleeps, and the link would look fresh afterwards.
    document.addEventListener("visibilitychange", () => (this.#heardS = -Infinity));
    this.#tick();
  }

  get isUp() {
    return nowS() - this.#heardS < SILENCE_S;
  }

  ageS(coreS) {
    return nowS() - (coreS + this.#offsetS);
  }

  command(action) {
    this.#owesAbort ||= action === "abort";
    this.#send({ kind: "command", action });
  }

  #send(message) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  #tick() {
    // Nobody is watching a hidden page, so it falls silent.
    if (document.hidden) return;
    const waitedS = nowS() - Math.max(this.#pingedS, this.#openedS);
    const state = this.#socket?.readyState ?? WebSocket.CLOSED;
    if (state === WebSocket.OPEN && !this.#awaitsPong) {
      if (nowS() - this.#pingedS >= PING_PERIOD_S) this.#ping();
    } else if (waitedS > (state === WebSocket.CLOSED ? RETRY_S : PATIENCE_S)) {
      this.#open();
    }
  }

  #ping() {
    this.#awaitsPong = true;
    this.#pingedS = nowS();
    this.#send({ kind: "ping", sent_s: this.#pingedS });
  }

  #open() {
    this.#socket?.close();
    this.#socket = new WebSocket(new URL("link", location.href).href.replace(/^http/, "ws"));
    this.#socket.onopen = () => this.#owesAbort && this.command("abort");
    this.#socket.onmessage = (event) => this.#receive(JSON.parse(event.data));
    this.#openedS = nowS();
    this.#awaitsPong = false;
  }

  #receive(message) {
    if (message.kind === "welcome") this.name = message.supervisor;
    if (message.kind === "reply" && message.action === "abort" && message.supervisor === this.name) {
      this.#owesAbort = false;
    }
    if (message.kind === "pong") {
      // The core read its clock between our ping and now, however long either way took.
      this.#offsetS = Math.min(Math.max(this.#offsetS, message.sent_s - message.core_s), nowS() - message.core_s);
      // What sat in a buffer is not news of a working link.
      if (nowS() - message.sent_s < SILENCE_S) this.#heardS = nowS();
      this.#awaitsPong = false;
    }
    this.#take(message);
  }
}
