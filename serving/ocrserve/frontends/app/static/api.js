// Calls to the server. Paths are relative, so that the page also works below a proxy's prefix.

const KEY_ITEM = "ocrserve-key";
const POLL_TIMEOUT_MS = 15_000;
const GONE = "The server cannot be reached. Check the network and that ocrserve serve is running, then try again.";
const CUT_OFF = "The connection ended before the last page. Check that ocrserve serve is running, then read again.";

/** A failure whose message gives the cause and the remedy. */
export class Problem extends Error {}
export class KeyRefused extends Problem {}
export class Unreachable extends Problem {}

/** Sends "refused" when the server wants another key. */
export const access = new EventTarget();

let key = unlessBlocked(() => sessionStorage.getItem(KEY_ITEM)) ?? "";

export const hasKey = () => key !== "";

export function setKey(value) {
  key = value;
  unlessBlocked(() => (value ? sessionStorage.setItem(KEY_ITEM, value) : sessionStorage.removeItem(KEY_ITEM)));
}

export async function getJson(path) {
  const reply = await send(path, { signal: AbortSignal.timeout(POLL_TIMEOUT_MS) });
  return connected(reply.json());
}

export async function postJson(path, fields = {}) {
  const reply = await send(path, { method: "POST", body: new URLSearchParams(fields) });
  return connected(reply.json());
}

export async function postForFile(path, body, signal) {
  const reply = await send(path, { method: "POST", body, signal });
  return { content: await connected(reply.blob()), warning: reply.headers.get("OCRServe-Warning") };
}

/** Yields the events of /read?stream=true, up to "end". */
export async function* postForEvents(path, body, signal) {
  const reply = await send(path, { method: "POST", body, signal });
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const { value, done } = await connected(reader.read(), CUT_OFF);
    if (done) throw new Problem(CUT_OFF);
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const event of lines.map((line) => JSON.parse(line))) {
      signal.throwIfAborted();
      if (event.event === "error") throw new Problem(event.error);
      yield event;
      if (event.event === "end") return;
    }
  }
}

export function explained(error) {
  return error instanceof Problem ? error.message : `Something unexpected happened (${error}). Reload the page.`;
}

async function send(path, options) {
  const offered = key;
  const headers = offered ? { Authorization: `Bearer ${offered}` } : {};
  const reply = await connected(fetch(path, { ...options, headers, cache: "no-store" }));
  if (reply.ok) return reply;
  if (reply.status === 401) {
    if (offered === key) access.dispatchEvent(new Event("refused"));
    throw new KeyRefused("The server refused the API key. Try again, now that you have entered it.");
  }
  const body = await reply.json().catch(() => null);
  throw new Problem(body?.error ?? `The answer was HTTP ${reply.status}, and not from ocrserve. Check the proxy before it.`);
}

async function connected(promise, message = GONE) {
  try {
    return await promise;
  } catch (error) {
    throw error.name === "AbortError" ? error : new Unreachable(message);
  }
}

/** A browser that blocks site data throws here. The key then lasts until a reload. */
function unlessBlocked(useStorage) {
  try {
    return useStorage();
  } catch {
    return null;
  }
}
