// Calls to the server. Paths are relative, so that the page also works below a proxy's prefix.

const KEY_ITEM = "ocrserve-key";
const POLL_TIMEOUT_MS = 15_000;
const RETRY_MS = 2000;
const GATEWAY_FAULTS = [502, 503, 504];
const GONE = "The server could not be reached, so that was not done.";

/** A failure whose message gives the cause and the remedy. */
export class Problem extends Error {}
/** One that passes: the same call may work once the server is back, or the key has been entered. */
export class Interrupted extends Problem {}
export class KeyRefused extends Interrupted {}
export class Unreachable extends Interrupted {}
export class Missing extends Problem {}
export class Busy extends Problem {}

/** Sends "interrupted" when a call finds the server gone, or the key refused. */
export const connection = new EventTarget();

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

export async function postJson(path, body, signal) {
  const reply = await send(path, { method: "POST", body, signal });
  return connected(reply.json());
}

export async function fetchFile(path, { body, signal } = {}) {
  const reply = await send(path, { method: body ? "POST" : "GET", body, signal });
  return { content: await connected(reply.blob()), warning: reply.headers.get("OCRServe-Warning") ?? "" };
}

/** Yields the events of a document's stream, up to "end". */
export async function* fetchEvents(path, { body, signal } = {}) {
  const reply = await send(path, { method: body ? "POST" : "GET", body, signal });
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const { value, done } = await connected(reader.read());
    if (done) throw interrupted(new Unreachable(GONE));
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const event of lines.map((line) => JSON.parse(line))) {
      signal?.throwIfAborted();
      if (event.event === "error") throw new Problem(event.error);
      yield event;
      if (event.event === "end") return;
    }
  }
}

/** What is gone already counts as erased. */
export async function erase(path) {
  try {
    await send(path, { method: "DELETE" });
  } catch (error) {
    if (!(error instanceof Missing)) throw error;
  }
}

/** For what the page fetches unasked. It outwaits a server that is away or full, as long as the answer is wanted. */
export async function patiently(call, isWanted = () => true) {
  for (;;) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof Interrupted || error instanceof Busy)) throw error;
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      if (!isWanted()) throw error;
    }
  }
}

export function explained(error) {
  return error instanceof Problem ? error.message : `Something unexpected happened (${error}). Reload the page.`;
}

async function send(path, options) {
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const reply = await connected(fetch(path, { ...options, headers, cache: "no-store" }));
  if (reply.ok) return reply;
  if (reply.status === 401) throw interrupted(new KeyRefused("The server refused the key, so that was not done."));
  const message = (await reply.json().catch(() => null))?.error;
  if (message) throw new ({ 404: Missing, 503: Busy }[reply.status] ?? Problem)(message);
  if (GATEWAY_FAULTS.includes(reply.status)) throw interrupted(new Unreachable(GONE));
  throw new Problem(`The answer was HTTP ${reply.status}, and not from ocrserve. Check the proxy before it.`);
}

async function connected(promise) {
  try {
    return await promise;
  } catch (error) {
    throw error.name === "AbortError" ? error : interrupted(new Unreachable(GONE));
  }
}

function interrupted(error) {
  connection.dispatchEvent(new Event("interrupted"));
  return error;
}

/** A browser that blocks site data throws here. The key then lasts until a reload. */
function unlessBlocked(useStorage) {
  try {
    return useStorage();
  } catch {
    return null;
  }
}
