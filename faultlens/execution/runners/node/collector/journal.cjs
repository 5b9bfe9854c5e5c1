// Reads the plan, and writes what happens as lines of JSON, one file for each process.
//
// An id is a file's path in the repository, then the titles down to the test, joined by "::".
// Tests of one id are told apart by their order in the file: the second ends in " #2".
"use strict";

// Taken now, since tests replace such functions with mocks.
const { openSync, readFileSync, writeSync } = require("fs");
const { join, relative } = require("path");
const { threadId } = require("worker_threads");
const { stringify } = JSON;

const plan = JSON.parse(readFileSync(process.env.FAULTLENS_PLAN, "utf8"));
const done = new Set(plan.done);
// The tests that are running, each with whether another has run beside it.
const running = new Map();
// For each running test, the number of its first event.
const firstEvents = new Map();
const { Recorder } = plan.record ? require("./recorder.cjs") : {};
let descriptor, tracer, takeChildren, recorder;
let failures = 0;

function write(event) {
  descriptor ??= openSync(join(plan.journal, `${process.pid}-${threadId}`), "a");
  writeSync(descriptor, stringify(event) + "\n");
}

const idOf = (file, titles = []) => [relative(plan.root, file), ...titles].join("::");
const isWithin = (id, outer) => id === outer || id.startsWith(`${outer}::`);
const isDone = (id) => done.has(id);

// Returns a function to call with the id of each test, in the order in which they were written.
function numbering() {
  const taken = new Set();
  return (id) => {
    let own = id;
    for (let number = 2; taken.has(own); number++) own = `${id} #${number}`;
    taken.add(own);
    return own;
  };
}

// A chosen test needs what it stands in, and runs what stands in it.
function wants(id) {
  if (done.has(id)) return false;
  if (!plan.select) return true;
  return (
    plan.select.some((chosen) => isWithin(id, chosen) || isWithin(chosen, id)) ||
    plan.prefixes.some((prefix) => id.startsWith(prefix) || isWithin(prefix, id))
  );
}

function hello(tool) {
  process.env.FAULTLENS_IN_TEST = "1";
  write({ event: "hello", tool, node: process.versions.node });
}

// V8 counts blocks only in code that it compiles afterwards.
function startTracer() {
  if (plan.trace) tracer ??= require("./tracer.cjs").start(plan.root);
}

// Lets the rewritten code that has this global object find the recorder. Mocha sees no leak.
function expose(global) {
  const value = (number) => recorder !== undefined && recorder.enter(number);
  if (plan.record) Object.defineProperty(global, "$fl", { value, configurable: true });
}

function startRecording(id) {
  const { functions, focus } = plan.record;
  if (running.size === 1) recorder = new Recorder(functions, focus);
  firstEvents.set(id, recorder.events.length);
  expose(globalThis);
}

function stopRecording(id) {
  if (!running.get(id)) write({ event: "recording", id, ...recorder.since(firstEvents.get(id)) });
  if (running.size > 1) return;
  recorder.isOver = true;
  recorder = undefined;
}

// Before the file loads.
function open(file) {
  startTracer();
  const folder = join(plan.journal, `lines-${process.pid}-${threadId}`);
  if (plan.trace) takeChildren ??= require("./children.cjs").expect(folder);
  write({ event: "enter", id: idOf(file) });
}

const close = (file) => write({ event: "leave", id: idOf(file) });
// For a file that another process opened.
const over = (file) => write({ event: "over", id: idOf(file) });

function start(id) {
  const beside = [...running.keys()].filter((other) => !isWithin(id, other));
  for (const other of beside) running.set(other, true);
  running.set(id, beside.length > 0);
  write({ event: "enter", id });
  tracer?.reset();
  takeChildren?.();
  if (plan.record) startRecording(id);
}

function stop(id) {
  if (!running.has(id)) return;
  if (recorder) stopRecording(id);
  // The lines of tests that ran at the same time cannot be told apart.
  const lines = running.get(id) ? undefined : tracer?.take();
  for (const [path, more] of lines ? (takeChildren?.() ?? []).flatMap(Object.entries) : []) {
    lines[path] = [...(lines[path] ?? []), ...more];
  }
  running.delete(id);
  write({ event: "leave", id, lines });
}

const isInTest = () => running.size > 0;
const hasFailed = () => failures > 0;
const end = () => write({ event: "end" });

// Ends this attempt. The next one leaves out all that has a result.
function restart() {
  write({ event: "restart" });
  process.exit(1);
}

function result(fields) {
  if (["failed", "errored"].includes(fields.outcome)) failures += 1;
  write({ event: "result", ...fields });
}

// In `jest unit && jest api`, a failure that is on record must not keep the rest from running.
function goOnAfterFailures(isOnRecord = hasFailed) {
  const exit = process.reallyExit;
  process.reallyExit = (status) => exit(isOnRecord() ? 0 : status);
  process.on("exit", () => isOnRecord() && (process.exitCode = 0));
}

module.exports = {
  ...{ plan, idOf, numbering, wants, isDone, isInTest, hasFailed, goOnAfterFailures },
  ...{ hello, startTracer, expose, open, close, over, start, stop, result, restart, end },
};
