const { createServer } = require("node:http");
const { json } = require("node:stream/consumers");
const { checkout } = require("./checkout");
const { startSpan } = require("./tracing");

createServer(async (request, response) => {
  const span = startSpan(request);
  let status = 200;
  let answer;
  try {
    const order = await json(request);
    span.set("http.request.body.content", JSON.stringify(order));
    answer = checkout(order, span);
  } catch (error) {
    span.fail(error);
    status = 500;
    answer = { error: "the checkout failed" };
  }
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(answer));
  span.end(status);
}).listen(process.env.PORT ?? 8080);
