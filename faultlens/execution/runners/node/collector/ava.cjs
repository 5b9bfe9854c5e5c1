// Observes AVA. Its main process hears of every outcome, and its workers choose and mark the tests.
"use strict";

const { existsSync, mkdirSync } = require("fs");
const { dirname, join } = require("path");
const { pathToFileURL } = require("url");
const journal = require("./journal.cjs");

const { plan } = journal;
const SWITCH = /^(--watch|-w|--update-snapshots|-u)$/;
const FILE_ERRORS = ["hook-failed", "uncaught-exception", "unhandled-rejection", "internal-error"];

// AVA waits for the same modules and more, so a class is wrapped before its first use.
const wrap = (lib, name, change) =>
  import(pathToFileURL(join(lib, name))).then((loaded) => change(loaded.default.prototype));

exports.install = (entryPoint) => {
  const lib = (process.env.FAULTLENS_AVA = join(dirname(entryPoint), "../lib"));
  journal.hello("ava");
  const theirs = process.argv.splice(2).filter((word) => !SWITCH.test(word));
  process.argv.push(...chosenFiles(), ...theirs);

  let hasRun = false;
  process.on("exit", journal.end);
  // It also fails a file of which no test was left to run.
  journal.goOnAfterFailures(() => journal.hasFailed() || (hasRun && (plan.select || plan.done.length)));
  wrap(lib, "api.js", (prototype) => {
    // Its own is in node_modules, which is read-only.
    prototype._createCacheDir = () => (mkdirSync(plan.cache, { recursive: true }), plan.cache);
  });
  wrap(lib, "run-status.js", (prototype) => {
    const { emitStateChange } = prototype;
    prototype.emitStateChange = function (event) {
      hasRun = true;
      if (event.testFile) report(event);
      return emitStateChange.call(this, event);
    };
  });
};

// This saves starting a worker for each file that was not chosen. AVA takes them as patterns.
function chosenFiles() {
  const names = [...new Set(plan.select?.map((id) => id.split("::")[0]))];
  const arePlain = !plan.prefixes.length && names.every((name) => /^[\w./ -]+$/.test(name));
  return arePlain ? names.map((name) => join(plan.root, name)).filter(existsSync) : [];
}

function report({ type, testFile, title, duration, skip, todo, err }) {
  const file = journal.idOf(testFile);
  const test = { id: journal.idOf(testFile, [title]), classname: file, name: title, ms: duration };
  if (type === "test-passed") journal.result({ ...test, outcome: "passed" });
  else if (type === "test-failed") journal.result({ ...test, outcome: "failed", ...told(err) });
  else if (type === "selected-test" && (skip || todo)) journal.result({ ...test, outcome: "skipped" });
  else if (type === "worker-finished" || type === "worker-failed") journal.over(testFile);
  else if (FILE_ERRORS.includes(type) && journal.wants(file)) {
    journal.result({ id: file, outcome: "errored", scope: "file", ...told(err) });
  }
}

// A failed assertion has no message as a rule, and the stack of a bare error that marks its place.
function told({ name = "Error", message, stack, formattedError, formattedDetails, values }) {
  const shown = (formattedDetails ?? values ?? []).map((part) => `${part.label}\n${part.formatted}`);
  const [head, ...frames] = (stack ?? "").split(/^(?=\s+at )/m);
  const isBare = /^(Error:?)?\s*$/.test(head);
  const said = message || formattedError || shown.join(" ").replace(/\s+/g, " ").trim();
  return { details: [`${isBare ? `${name}: ${said}\n` : head}${frames.join("")}`, ...shown].join("\n\n") };
}

exports.observeWorker = () => {
  const lib = process.env.FAULTLENS_AVA;
  delete process.env.FAULTLENS_AVA;
  journal.startTracer();
  wrap(lib, "runner.js", (prototype) => {
    const { start, runTest } = prototype;
    const running = new Set();
    // The error ends the file, and need not come from any test that is running.
    process.on("uncaughtExceptionMonitor", () => running.forEach(journal.stop));

    prototype.interrupt = () => {};
    prototype.start = function () {
      journal.open(this.file);
      process.on("exit", () => journal.close(this.file));
      for (const kind of ["serial", "concurrent", "todo"]) {
        const isWanted = ({ title }) => journal.wants(journal.idOf(this.file, [title]));
        this.tasks[kind] = this.tasks[kind].filter(isWanted);
      }
      this.failFast = false;
      // The lines of tests that run at the same time cannot be told apart.
      this.serial ||= plan.trace || Boolean(plan.record);
      // A failing test must not pass by writing its own snapshot.
      if (plan.select) this.snapshots.recordNewSnapshots = false;
      return start.call(this);
    };
    prototype.runTest = async function (task, ...rest) {
      const id = journal.idOf(this.file, [task.title]);
      running.add(id);
      journal.start(id);
      try {
        return await runTest.call(this, task, ...rest);
      } finally {
        running.delete(id);
        journal.stop(id);
      }
    };
  });
};
