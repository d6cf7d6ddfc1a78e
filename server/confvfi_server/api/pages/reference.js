// A fragment is never sent to a server, so a token in one stays out of logs.
const token = new URLSearchParams(location.hash.slice(1)).get("token");
const headers = token ? { Authorization: `Bearer ${token}` } : {};
const response = await fetch("/openapi.json", { headers });

if (response.ok) {
  const reference = SwaggerUIBundle({
    dom_id: "#reference",
    spec: await response.json(),
    validatorUrl: null,
    onComplete: () => token && reference.preauthorizeApiKey("HTTPBearer", token),
  });
} else {
  document.querySelector("#notice").textContent =
    `${await response.text()} (open this page as /docs#token=TOKEN)`;
  addEventListener("hashchange", () => location.reload());
}
