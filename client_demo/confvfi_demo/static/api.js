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
  if (!response.ok) throw new Refusal(response.status, await response.text());
  return response;
}

export async function api(method, path, token, values) {
  const content = values && { type: "application/json", body: JSON.stringify(values) };
  const response = await request(method, `/api/v1/${path}`, { token, ...content });
  return method === "DELETE" ? null : response.json();
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
