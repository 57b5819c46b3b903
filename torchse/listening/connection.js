// The page's line to the server, and what it keeps in the browser while the server is away.

const PATIENCE_MS = 4000;
const RETRY_MS = 1000;
let latest = null;

/** The server's no, with its cause in `reply.refused`. */
export class Refusal extends Error {
  constructor(reply) {
    super(reply.refused);
    this.reply = reply;
  }
}

export function post(action, request, options) {
  const headers = { "Content-Type": "application/json" };
  return fetch(action, { method: "POST", headers, body: JSON.stringify(request), ...options });
}

async function attempt(action, request) {
  try {
    const reply = await post(action, request, { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (!reply.ok && reply.status !== 409) return { trouble: "failed" };
    const content = await (reply.headers.get("Content-Type") === "audio/wav" ? reply.blob() : reply.json());
    return content.refused === "other test" ? { trouble: "other test" } : { content };
  } catch (error) {
    return { trouble: ["TimeoutError", "AbortError"].includes(error.name) ? "hung" : "stopped" };
  }
}

/** Stop trying the last `ask`, which then never returns. */
export function abandon() {
  latest = null;
}

/**
 * Send `request()` until this test's server replies, or until the next `ask`.
 * `report` is told the trouble after each try, and `undefined` once there is none.
 */
export async function ask(action, request, report) {
  const own = (latest = Symbol());
  while (own === latest) {
    const { trouble, content } = await attempt(action, request());
    if (own !== latest) break;
    report(trouble);
    if (content?.refused) throw new Refusal(content);
    if (content) return content;
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
  return new Promise(() => {});
}

/** Values in "sessionStorage" or "localStorage". Where a browser forbids it, a reload forgets them. */
export function shelf(storage) {
  const guarded = (use) => (key, value) => {
    try {
      return use(window[storage], JSON.stringify(key), value);
    } catch {
      return null;
    }
  };
  return {
    get: guarded((store, key) => JSON.parse(store.getItem(key))),
    set: guarded((store, key, value) => store.setItem(key, JSON.stringify(value))),
    remove: guarded((store, key) => store.removeItem(key)),
  };
}
