// The connection to the fleet, through its HTTP API. It raises "state" twice a second, or else "lost".

import { showNotice } from "../panels/status.js";

const PERIOD_MS = 500; // as often as a robot reports
const LOST_MS = 4000;
const ANSWER_MS = 30000;

export class Link extends EventTarget {
  on(name, listener) {
    this.addEventListener(name, ({ detail }) => listener(detail));
  }

  async keepPolling() {
    for (;;) {
      const state = await call("status", {}, LOST_MS);
      this.dispatchEvent(new CustomEvent(state.error ? "lost" : "state", { detail: state.error ?? state }));
      await new Promise((resolve) => setTimeout(resolve, PERIOD_MS));
    }
  }

  // The answer, or nothing once the refusal has been shown.
  async post(path, body = {}) {
    const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
    const answer = await call(path, request);
    if (answer.error) showNotice({ ok: false, text: answer.error.message });
    return answer.error ? null : answer;
  }

  // For a request that each robot answers for itself.
  async press(path) {
    const { robots = [] } = (await this.post(path)) ?? {};
    for (const { name, ok, message } of robots) if (!ok) showNotice({ ok, text: `${name}: ${message}` });
  }
}

export async function call(path, request = {}, patienceMs = ANSWER_MS) {
  try {
    return await (await fetch(`api/${path}`, { ...request, signal: AbortSignal.timeout(patienceMs) })).json();
  } catch {
    return { error: { message: "The fleet did not answer." } };
  }
}
