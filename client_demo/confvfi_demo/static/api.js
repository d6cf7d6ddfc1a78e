// Requests to the relay. None stays open: all tabs share six connections to one origin.

const PATIENCE_MS = 10_000;

export const GONE = "The server does not answer.";

export class Refusal extends Error {
  constructor(status, reason) {
    super(reason.trim());
    this.status = status;
  }
}

export async function request(method, url, { token, type, body } = {}) {
  const headers = {};
  if (token) headers.Authorization = `Bearer ${token}`;
  if (type) headers["Content-Type"] = type;
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const response = await fetch(url, { method, headers, body, signal }).catch(() => {
    throw new Error(GONE);
  });
  if (!response.ok) throw new Refusal(response.status, await reasonFor(response));
  return response;
}

// The relay's own refusals are plain text. Anything else is the page of a proxy in front of it.
async function reasonFor(response) {
  const isPlain = response.headers.get("Content-Type")?.startsWith("text/plain");
  return (isPlain && (await response.text())) || `${GONE} A proxy replied ${response.status}.`;
}

export async function api(method, path, token, values) {
  const content = values && { type: "application/json", body: JSON.stringify(values) };
  const response = await request(method, `/api/v1/${path}`, { token, ...content });
  if (method === "DELETE") return null;
  return response.json().catch(() => {
    throw new Error(GONE);
  });
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
