// The sidecar's API. The token is kept for this tab alone, and travels in a header, never in a cookie.

const SLOW_MS = 4000;
const TIMEOUT_MS = 30_000;

export const session = {
  /** A token, or the secret of a link. */
  get token() {
    return sessionStorage.getItem("token");
  },
  /** What the token is, from `v1/me`. */
  me: null,
  /** The tenants in which it had anything to see when it signed in. */
  tenants: [],
  /** The tenant that is shown. */
  tenant: null,
};

export const isOperator = () => session.me.role === "operator";
export const isLink = () => session.token?.startsWith("mwq_");

/** Whether the person at the console is this user. A local console acts as each thing's own user. */
export const isOwn = (user) => user === session.me.user || (session.me.id === "local" && !session.me.user);

/** `changed` is told whether the server is "up", "slow" or "down"; `refused`, why it no longer takes the token. */
export const connection = { changed() {}, refused() {} };

/** From the server: `reasons` in plain words, and the ASCII that each of the `lookalikes` can be taken for. */
export const vocabulary = {};

export async function loadVocabulary() {
  Object.assign(vocabulary, await request("GET", "console/vocabulary.json"));
}

/** Keeps a number's digits where a float would change them: a person must see the exact call. */
function exactly(_key, value, context) {
  const lossy = typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return lossy && context ? JSON.rawJSON(context.source) : value;
}

const json = async (response) => JSON.parse(await response.text(), exactly);

/** The requests that have taken too long so far. A quick answer to another does not make up for them. */
const overdue = new Set();

/** A failure has `isPassing` if the same request may succeed later. A `patient` request may take any time. */
export async function request(method, path, { query = {}, body, patient = false, read = json } = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  const headers = { Authorization: `Bearer ${session.token}`, "Content-Type": "application/json" };
  const address = given.length ? `${path}?${new URLSearchParams(given)}` : path;
  const signal = patient ? undefined : AbortSignal.timeout(TIMEOUT_MS);
  const slow = !patient && setTimeout(() => {
    overdue.add(slow);
    connection.changed("slow");
  }, SLOW_MS);
  let response, answer;
  try {
    response = await fetch(address, { method, headers, signal, body: body && JSON.stringify(body) });
    answer = await (response.ok ? read(response) : response.json().catch(() => ({})));
  } catch (cause) {
    connection.changed(signal?.aborted ? "slow" : "down");
    const doubt = method === "POST" ? ", so it may or may not have been done" : "";
    throw Object.assign(new Error(`the server does not answer${doubt}`, { cause }), { isPassing: true });
  } finally {
    clearTimeout(slow);
    overdue.delete(slow);
  }
  const { status } = response;
  // A proxy in front of the server answers for it while it is away.
  connection.changed([502, 504].includes(status) ? "down" : overdue.size ? "slow" : "up");
  if (response.ok) return answer;
  const error = new Error(answer.detail ?? `the server answered ${status}`);
  Object.assign(error, { status, field: answer.field, isPassing: status === 429 || status > 501 });
  if (status === 401 && session.me) connection.refused(error);
  throw error;
}

/** Reads from the tenant that is shown. */
export const get = (path, query, options) => request("GET", path, { query: { tenant: session.tenant, ...query }, ...options });

export const post = (path, body, options) => request("POST", path, { body: { tenant: session.tenant, ...body }, ...options });

/** For `catch`: what is not there becomes `null`. */
export const orNull = (error) => (error.status === 404 ? null : Promise.reject(error));
