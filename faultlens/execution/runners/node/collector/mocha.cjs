// Observes Mocha by wrapping its classes as they load, so the project's own reporter stays.
"use strict";

const Module = require("module");
const { resolve } = require("path");
const { setTimeout } = require("timers");
const { inspect } = require("util");
const journal = require("./journal.cjs");

// For a server or timer that a test left running.
const LINGER_MS = 1000;

exports.install = () => {
  const load = Module._load;
  let isWrapped = false;
  Module._load = function (request, ...rest) {
    const loaded = load.call(this, request, ...rest);
    const isNamed = !isWrapped && /(^|\/)mocha(\.c?js)?$/.test(request);
    if (isNamed && typeof loaded === "function" && loaded.prototype?.run && loaded.Runner) {
      isWrapped = true;
      journal.startTracer();
      wrap(loaded);
    }
    return loaded;
  };
};

function wrap({ prototype, Runner }) {
  const { run, loadFilesAsync } = prototype;
  const runTests = Runner.prototype.run;
  let isParallel = false;

  // Its workers would run out of our sight.
  prototype.parallelMode = function (enable = true) {
    isParallel = enable;
    return this;
  };
  if (loadFilesAsync) {
    prototype.loadFilesAsync = function (...rest) {
      isParallel = false;
      return loadEach(this, () => loadFilesAsync.apply(this, rest));
    };
  }
  prototype.run = function (done) {
    if (isParallel) return void this.loadFilesAsync().then(() => this.run(done));
    journal.hello("mocha");
    if (journal.plan.select) this.options.failZero = false;
    return run.call(this, (failures) => {
      journal.end();
      journal.goOnAfterFailures();
      setTimeout(() => process.exit(), LINGER_MS).unref();
      done?.(journal.hasFailed() ? 0 : failures);
    });
  };
  Runner.prototype.run = function (...rest) {
    observe(this);
    return runTests.apply(this, rest);
  };
}

// Files share globals and root hooks, so all are loaded. Mocha would stop at the first that fails.
async function loadEach(mocha, load) {
  journal.hello("mocha");
  const { files, suite } = mocha;
  const paths = files.map((name) => resolve(name));
  // In a workspace, most packages have none of the chosen tests.
  for (const file of paths.some((path) => journal.wants(journal.idOf(path))) ? paths : []) {
    if (journal.isDone(journal.idOf(file))) continue;
    const suites = suite.suites.length;
    mocha.files = [file];
    journal.open(file);
    try {
      await load();
    } catch (error) {
      journal.result({ id: journal.idOf(file), outcome: "errored", scope: "file", ...told(error) });
      // Thrown within `describe`, which would then take in the tests of all later files.
      if (suite.suites.length > suites) journal.restart();
    }
    journal.close(file);
  }
  mocha.files = files;
  mocha.lazyLoadFiles?.(true);
}

function observe(runner) {
  const ids = new Map();
  const titlesOf = (node) => (node.root ? [] : [...titlesOf(node.parent), node.title]);
  const idOf = (node) => (node.file ? journal.idOf(node.file, titlesOf(node)) : ".");
  // A retry is a copy of its test.
  const idOfTest = (test) => ids.get(test.retriedTest?.() ?? test) ?? idOf(test);
  const numbered = journal.numbering();
  let running;

  const choose = (suite) => {
    suite.bail(false);
    for (const test of suite.tests) ids.set(test, numbered(idOf(test)));
    suite.tests = suite.tests.filter((test) => journal.wants(ids.get(test)));
    suite.suites.forEach(choose);
  };
  // The names are those of its xunit reporter.
  const report = (test, outcome, more) => {
    const names = { classname: test.parent.fullTitle(), name: test.title };
    journal.result({ id: idOfTest(test), outcome, ms: test.duration, ...names, ...more });
  };

  // Otherwise paths are cut to the working folder, and are ambiguous in a monorepo.
  runner.fullStackTrace = true;
  // By now `.only` has had its say.
  runner.on("start", () => choose(runner.suite));
  runner.on("test", (test) => {
    if (running !== idOfTest(test)) journal.start((running = idOfTest(test)));
  });
  runner.on("test end", (test) => journal.stop(idOfTest(test)));
  runner.on("pending", (test) => report(test, "skipped"));
  runner.on("pass", (test) => report(test, test.currentRetry() ? "flaky" : "passed"));
  runner.on("fail", (failed, error) => {
    if (failed.type === "test") return report(failed, "failed", told(error));
    // A hook that fails keeps the rest of its suite from running.
    journal.stop(running);
    const id = failed.parent && !failed.parent.root ? idOf(failed.parent) : ".";
    report(failed, "errored", { id, scope: "file", ...told(error) });
  });
}

function told(error) {
  if (typeof error?.stack !== "string") return { details: inspect(error) };
  const { name, message = "", stack, cause } = error;
  const details = stack.includes(message) ? stack : `${name}: ${message}\n${stack}`;
  return { details: cause?.stack ? `${details}\nCaused by: ${cause.stack}` : details };
}
