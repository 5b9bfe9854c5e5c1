"""A small real service, and evidence of it."""

import json
from contextlib import contextmanager

from faultlens.cases.context import Context
from faultlens.cases.subject import subject_of_checkout
from faultlens.execution.plans.files import load_plan
from faultlens.ingest.intake import Delivery, ingest
from faultlens.localize.triage.opening import open_cases
from faultlens.reproduce.replay.once import run_once

# Its handler is blanket: the error goes to the output, and the client sees only the status.
SERVER = """
    const { json } = require("node:stream/consumers");
    require("node:http").createServer(async (request, response) => {
      try {
        if (request.headers.authorization?.includes("redacted")) response.statusCode = 401;
        else response.write(require("./price")(await json(request)));
      } catch (error) {
        console.error(error);
        response.statusCode = 500;
      }
      response.end();
    }).listen(process.env.PORT, "127.0.0.1");
"""
PACKAGE = '{"scripts": {"start": "node server.js"}}'
GOOD = """
    module.exports = function price(order) {
      const currency = order.currency;
      return currency.toUpperCase();
    };
"""
BAD = GOOD.replace("order.currency;", "order.sale ? undefined : order.currency;")
MESSAGE = "Cannot read properties of undefined (reading 'toUpperCase')"
KEEP_BODIES = "[redaction]\nkeep_request_bodies = true\n"


def sentry_event(file, *, message=MESSAGE, **request):
    frame = {"filename": "/srv/app/price.js", "function": "price", "lineno": 3}
    raised = {"type": "TypeError", "value": message, "stacktrace": {"frames": [frame]}}
    event = {
        "event_id": "ab" * 16,
        "platform": "node",
        "exception": {"values": [raised]},
        "request": {"method": "POST", "url": "https://shop.example/price", **request},
    }
    file.write_text(json.dumps(event))
    return file


@contextmanager
def cases_from(home, repo, file, **options):
    """The context and the cases that a file opens, without the cost of Dagster's jobs."""
    with Context(home, checkout=repo.path, **options) as ctx:
        subject = subject_of_checkout(
            ctx, repo.path, commit=None, good=None, until="verify", evidence=[file]
        )
        delivery = Delivery([file], ctx.repository(subject), subject.commit)
        yield ctx, open_cases(ctx, subject, ingest(ctx.store, delivery).run_id)


def run_plan(home, repo, text, commit=None):
    file = repo.path.parent / "plan.yaml"
    file.write_text("faultlens_plan: 1\n" + text)
    plan = load_plan(file)
    with Context(home, checkout=repo.path, plan=plan) as ctx:
        subject = subject_of_checkout(
            ctx, repo.path, commit=commit, good=None, until="reproduce", evidence=()
        )
        return run_once(ctx, subject, plan)[0]
