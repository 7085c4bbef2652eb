// The sidecar's API. The token is kept for this tab alone, and travels in a header, never in a cookie.

export const session = {
  get token() {
    return sessionStorage.getItem("token");
  },
  /** What the token is, from `v1/me`. */
  me: null,
  /** The tenant that is shown. */
  tenant: null,
};

/** From the server: `reasons` in plain words, and the ASCII that each of the `lookalikes` can be taken for. */
export const vocabulary = {};

export async function loadVocabulary() {
  Object.assign(vocabulary, await request("GET", "console/vocabulary.json"));
}

export function signOut() {
  sessionStorage.clear();
  location.reload();
}

/** Keeps a number's digits where a float would change them: a person must see the exact call. */
function exactly(_key, value, context) {
  const lossy = typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return lossy && context ? JSON.rawJSON(context.source) : value;
}

export async function send(method, path, { query = {}, body, signal } = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  const headers = { Authorization: `Bearer ${session.token}`, "Content-Type": "application/json" };
  const address = given.length ? `${path}?${new URLSearchParams(given)}` : path;
  const response = await fetch(address, { method, headers, signal, body: body && JSON.stringify(body) }).catch((cause) => {
    throw new Error("the server does not answer", { cause });
  });
  if (response.ok) return response;
  if (response.status === 401 && session.me) signOut();
  const problem = await response.json().catch(() => ({ detail: `the server answered ${response.status}` }));
  throw Object.assign(new Error(problem.detail), { status: response.status });
}

export async function request(method, path, options) {
  return JSON.parse(await (await send(method, path, options)).text(), exactly);
}

/** Reads from the tenant that is shown. */
export const get = (path, query, signal) => request("GET", path, { query: { tenant: session.tenant, ...query }, signal });

export const post = (path, body) => request("POST", path, { body: { tenant: session.tenant, ...body } });

/** Sends one event, and throws if it is refused. */
export async function event(body) {
  const answer = await request("POST", "v1/events", { body });
  if (answer.error) throw new Error(answer.error);
  return answer;
}

export const isOperator = () => session.me.role === "operator";
