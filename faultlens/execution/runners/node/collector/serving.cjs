// Traces or records what a service does for one request. execution/plans/tracing.py has the protocol.
"use strict";

const { existsSync, readFileSync, renameSync, writeFileSync } = require("fs");
const { join } = require("path");

if (!require("worker_threads").isMainThread) return;

const POLL_MS = 20;
const folder = process.env.FAULTLENS_SERVING;
const own = join(folder, String(process.pid));
const { root, functions, focus } = JSON.parse(readFileSync(join(folder, "plan.json"), "utf8"));
const tracer = functions ? undefined : require("./tracer.cjs").start(root);
let recorder, hasBegun, hasEnded;

function begin() {
  if (hasBegun || !existsSync(join(folder, "begin"))) return;
  hasBegun = true;
  writeFileSync(`${own}.running`, "");
  tracer?.reset();
  if (functions) recorder = new (require("./recorder.cjs").Recorder)(functions, focus);
  setInterval(() => existsSync(join(folder, "end")) && end(), POLL_MS).unref();
  process.on("exit", end);
}

function end() {
  if (hasEnded) return;
  hasEnded = true;
  writeFileSync(`${own}.running`, JSON.stringify(recorder?.since(0) ?? { lines: tracer.take() }));
  renameSync(`${own}.running`, `${own}.seen`);
}

Object.defineProperty(globalThis, "$fl", { value: (number) => recorder !== undefined && recorder.enter(number) });
require("diagnostics_channel").subscribe("http.server.request.start", begin);
// A plan's call or check is started once the step has begun.
begin();
