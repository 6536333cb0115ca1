// Talking to the server.
const DOWN = "The server is down. Start `deixis serve`, then ask again: your photo and its answers are kept.";

export class ApiError extends Error {
  // `status` is the reply's, or 0 if there was none.
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export async function api(method, path, body) {
  // Read each time: opening the printed address in this tab changes the fragment without a reload.
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(`api/${path}`, { method, headers, body }).catch(() => {
    throw new ApiError(DOWN, 0);
  });
  const reply = await response.json().catch(() => null);
  if (!response.ok) throw new ApiError(reply?.detail ?? `The server replied ${response.status}.`, response.status);
  return reply;
}
