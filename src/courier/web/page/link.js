// The connection to the robot. It raises "live", "state", "picture", "notice" and "lost", and reconnects by itself.

const LOST_MS = 1000; // with no state; ten arrive each second
const GIVE_UP_MS = 5000; // on a socket that is silent but not closed
const FIRST_STATE_MS = 60000; // the server loads the world for its first viewer
const ANSWER_S = 15; // longer than the server waits for the robot
const RETRY_MS = 1000;
const CLOCK_SAMPLES = 30;

export class Link extends EventTarget {
  isLive = false;
  #socket;
  #offsets = [];
  #losing;
  #givingUp;
  #asked = null;

  on(name, listener) {
    this.addEventListener(name, (event) => listener(event.detail));
  }

  notify(ok, text) {
    this.#raise("notice", { ok, text });
  }

  connect() {
    const url = new URL("api/live", location.href);
    url.protocol = url.protocol.replace("http", "ws");
    this.#offsets = [];
    this.#socket = new WebSocket(url);
    this.#socket.onopen = () => this.#giveUpAfter(FIRST_STATE_MS);
    this.#socket.onclose = ({ reason }) => this.#reconnect(reason);
    this.#socket.onmessage = ({ data }) =>
      typeof data === "string" ? this.#receive(JSON.parse(data)) : this.#raise("picture", data);
    this.#giveUpAfter(GIVE_UP_MS);
  }

  // The server's clock, in seconds. It errs on the early side, so that input never looks fresher than it is.
  get #time() {
    return performance.now() / 1000 + Math.max(...this.#offsets);
  }

  // Nothing is kept for later: a request that cannot go now must not move the robot when the link is back.
  send(message, time = this.#time) {
    if (this.isLive) this.#post({ ...message, time });
  }

  // For a request that the server answers. If it is refused, whatever was typed or drawn for it stays.
  // One at a time, so that a double click asks once.
  ask(message, granted) {
    if (!this.isLive || this.#time - this.#asked?.time < ANSWER_S) return;
    this.#asked = { time: this.#time, granted };
    this.send(message, this.#asked.time);
  }

  // The stop goes both ways at once, since either may be blocked.
  async stop() {
    this.#post({ type: "stop" });
    try {
      const response = await fetch("api/stop", { method: "POST", signal: AbortSignal.timeout(GIVE_UP_MS) });
      if (response.ok) return;
    } catch {
      // It is reported below, like a refusal.
    }
    this.notify(false, "The stop was not confirmed. Use the robot's own stop button.");
  }

  #post(message) {
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  #receive(state) {
    this.#offsets = [state.time - performance.now() / 1000, ...this.#offsets.slice(0, CLOCK_SAMPLES)];
    this.#post({ type: "seen", time: state.time });
    this.#giveUpAfter(GIVE_UP_MS);
    clearTimeout(this.#losing);
    this.#losing = setTimeout(() => this.#lose(), LOST_MS);
    if (!this.isLive) {
      this.isLive = true;
      this.#raise("live");
    }
    for (const notice of state.notices) this.#hear(notice, state);
    this.#raise("state", state);
  }

  // An answer names its request by the time, unless the server could not read it.
  #hear(notice, state) {
    this.notify(notice.ok, notice.text);
    if (!this.#asked || ![this.#asked.time, null].includes(notice.asked)) return;
    if (notice.ok) this.#asked.granted(notice, state);
    this.#asked = null;
  }

  #giveUpAfter(ms) {
    clearTimeout(this.#givingUp);
    this.#givingUp = setTimeout(() => this.#reconnect(), ms);
  }

  #reconnect(reason) {
    clearTimeout(this.#givingUp);
    this.#socket.onopen = this.#socket.onclose = this.#socket.onmessage = null;
    this.#socket.close();
    this.#lose(reason);
    if (this.#asked) this.notify(false, "The link broke before the robot answered. It may have heard all the same.");
    this.#asked = null;
    setTimeout(() => this.connect(), RETRY_MS);
  }

  #lose(reason) {
    clearTimeout(this.#losing);
    this.isLive = false;
    this.#raise("lost", reason);
  }

  #raise(name, detail) {
    this.dispatchEvent(new CustomEvent(name, { detail }));
  }
}
