import { request } from "/static/api.js";
import "/static/operator.js";

const { token } = sessionStorage;

try {
  const reference = SwaggerUIBundle({
    dom_id: "#reference",
    spec: await (await request("GET", "/openapi.json", { token })).json(),
    validatorUrl: null,
    onComplete: () => token && reference.preauthorizeApiKey("HTTPBearer", token),
  });
} catch ({ message }) {
  document.querySelector("#notice").textContent =
    `${message} (open this page as /docs#token=TOKEN)`;
}
