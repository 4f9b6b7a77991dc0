// The connection to the fleet, through its HTTP API. It raises "state" at each poll, or else "lost".

import { showNotice } from "../panels/status.js";

const PERIOD_MS = 500; // as often as a robot reports
const LOST_MS = 4000;
const ANSWER_MS = 30000;

export class Link extends EventTarget {
  on(name, listener) {
    this.addEventListener(name, ({ detail }) => listener(detail));
  }

  async keepPolling(path = () => "status", periodMs = PERIOD_MS) {
    for (;;) {
      const state = await call(path(), {}, LOST_MS);
      this.dispatchEvent(new CustomEvent(state.error ? "lost" : "state", { detail: state.error ?? state }));
      await new Promise((resolve) => setTimeout(resolve, periodMs));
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
  async press(path, body) {
    const { robots = [] } = (await this.post(path, body)) ?? {};
    for (const { name, ok, message } of robots) if (!ok) showNotice({ ok, text: `${name}: ${message}` });
    return robots.length > 0 && robots.every(({ ok }) => ok);
  }
}

export const toRobot = (name, action) => `robots/${encodeURIComponent(name)}/${action}`;

// A sender's or a recipient's token follows the # of their link.
export async function call(path, request = {}, patienceMs = ANSWER_MS) {
  const headers = { ...request.headers, ...(location.hash && { Authorization: `Bearer ${location.hash.slice(1)}` }) };
  try {
    return await (await fetch(`api/${path}`, { ...request, headers, signal: AbortSignal.timeout(patienceMs) })).json();
  } catch {
    return { error: { message: "The fleet did not answer." } };
  }
}
