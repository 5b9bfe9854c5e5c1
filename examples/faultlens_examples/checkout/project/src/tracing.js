// One span per request, exported as OTLP/JSON. It stands in for the OpenTelemetry SDK.
const { randomBytes } = require("node:crypto");
const http = require("node:http");

const now = () => `${Date.now()}000000`;
const listed = (attributes) =>
  Object.entries(attributes).map(([key, value]) => ({
    key,
    value: typeof value === "number" ? { intValue: value } : { stringValue: value },
  }));

function startSpan(request) {
  const span = {
    traceId: randomBytes(16).toString("hex"),
    spanId: randomBytes(8).toString("hex"),
    name: `${request.method} ${request.url}`,
    kind: 2,
    startTimeUnixNano: now(),
    attributes: listed({ "http.request.method": request.method, "url.path": request.url }),
    events: [],
  };
  const set = (key, value) => span.attributes.push(...listed({ [key]: value }));
  const event = (name, values) =>
    span.events.push({ name, timeUnixNano: now(), attributes: listed(values) });
  return {
    set,
    event,
    fail(error) {
      span.status = { code: 2 };
      event("exception", {
        "exception.type": error.name,
        "exception.message": error.message,
        "exception.stacktrace": error.stack,
      });
    },
    end(status) {
      set("http.response.status_code", status);
      send({ ...span, endTimeUnixNano: now() });
    },
  };
}

function send(span) {
  const endpoint = process.env.OTEL_EXPORTER_OTLP_ENDPOINT;
  if (!endpoint) return;
  const resource = { attributes: listed({ "service.name": "checkout" }) };
  const options = { method: "POST", headers: { "content-type": "application/json" } };
  http
    .request(`${endpoint}/v1/traces`, options, (response) => response.resume())
    .on("error", console.warn)
    .end(JSON.stringify({ resourceSpans: [{ resource, scopeSpans: [{ spans: [span] }] }] }));
}

module.exports = { startSpan };
