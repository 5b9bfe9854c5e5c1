// Observes `node --test`, which as a rule runs each file in a process of its own.
//
// Its reporters hear of a test only later and in another process, and its name filter cannot
// tell tests of one title apart. So the class of its tests is wrapped, which an async hook reveals.
"use strict";

const { createHook } = require("async_hooks");
const { existsSync, readdirSync } = require("fs");
const { join, resolve } = require("path");
const { fileURLToPath } = require("url");
const { inspect } = require("util");
const journal = require("./journal.cjs");

const { plan } = journal;

exports.prepare = () => {
  // Each file's process keeps its own record. Without any, this one failed by itself.
  const earlier = readdirSync(plan.journal).length;
  journal.goOnAfterFailures(() => readdirSync(plan.journal).length > earlier);

  // This saves starting a process for each file that was not chosen.
  const files = new Set(plan.select?.map((id) => join(plan.root, id.split("::")[0])));
  const present = [...files].filter(existsSync);
  if (present.length && !plan.prefixes.length) process.argv.splice(1, Infinity, ...present);
};

exports.observeFile = () => {
  const file = process.argv[1];
  journal.hello("node:test");
  if (!journal.wants(journal.idOf(file))) {
    journal.end();
    process.exit(0);
  }
  journal.open(file);
  awaitTests(() => file);

  let uncaught;
  process.on("uncaughtExceptionMonitor", (error) => (uncaught ??= inspect(error)));
  process.on("exit", (status) => {
    // A test that ends the process is still running, and gets the blame for that.
    if (journal.isInTest()) return;
    if ((status || process.exitCode) && !journal.hasFailed()) {
      const details = uncaught ?? `the process ended with status ${status || process.exitCode}`;
      journal.result({ id: journal.idOf(file), outcome: "errored", scope: "file", details });
    }
    journal.close(file);
    journal.end();
  });
};

// With `--test-isolation=none`, where one process runs all files.
exports.observeAll = () => {
  journal.hello("node:test");
  journal.startTracer();
  journal.goOnAfterFailures();
  awaitTests(({ loc: { file } }) => (file.startsWith("file:") ? fileURLToPath(file) : resolve(file)));
  process.on("exit", () => journal.isInTest() || journal.end());
};

// `fileOf` is asked of tests and suites at the top level.
function awaitTests(fileOf) {
  const hook = createHook({
    init(_id, type, _trigger, resource) {
      if (type !== "Test") return;
      hook.disable();
      let prototype = Object.getPrototypeOf(resource);
      while (!Object.hasOwn(prototype, "createSubtest")) prototype = Object.getPrototypeOf(prototype);
      observe(prototype, fileOf);
    },
  }).enable();
}

function observe(prototype, fileOf) {
  const { run, postRun } = prototype;
  // Node stands in with a test of its own for a file that has none, or does not load.
  const isFile = (test) => !test.parent.parent && resolve(test.name) === fileOf(test);
  // Hooks and suites inherit from the class of tests.
  const isTest = (test) => test.parent && Object.getPrototypeOf(test) === prototype && !isFile(test);
  const ids = new WeakMap();
  const numbered = journal.numbering();
  const idOf = (test) => {
    if (!ids.has(test)) {
      const outer = test.parent.parent ? idOf(test.parent) : journal.idOf(fileOf(test));
      const id = isFile(test) ? outer : `${outer}::${test.name}`;
      ids.set(test, isTest(test) ? numbered(id) : id);
    }
    return ids.get(test);
  };
  const reported = new WeakSet();

  prototype.run = function (...rest) {
    if (isTest(this) && journal.wants(idOf(this))) {
      journal.start(idOf(this));
    } else if (isTest(this)) {
      this.fn = () => {};
      this.skip();
    }
    return run.apply(this, rest);
  };
  prototype.postRun = function (...rest) {
    // First, because the next test starts within the original.
    if (isTest(this)) journal.stop(idOf(this));
    const value = postRun.apply(this, rest);
    if (this.parent && !reported.has(this) && journal.wants(idOf(this))) {
      reported.add(this);
      report(this, idOf(this), isTest(this));
    }
    return value;
  };
}

// A test or suite answers only for its own failure, and not for those of the tests in it.
function report(test, id, isTest) {
  const isExcused = test.skipped || test.isTodo;
  // With `expectFailure`, a test passes by its error.
  const isOwn = !test.passed && test.error?.failureType !== "subtestsFailed";
  const error = !isExcused && isOwn && test.error;
  if (!isTest && !error) return;
  journal.result({
    id,
    outcome: error ? "failed" : isExcused ? "skipped" : "passed",
    scope: isTest ? "test" : "file",
    classname: "test",
    name: test.name,
    ms: Number((test.endTime ?? 0n) - (test.startTime ?? test.endTime ?? 0n)) / 1e6,
    type: error ? error.failureType : undefined,
    message: error ? error.message : undefined,
    details: error ? inspect(error, { breakLength: Infinity }) : undefined,
  });
}
