// Chooses Vitest's files, and reports on its tests under the names of its JUnit reporter.
import { createRequire } from "node:module";
import { relative } from "node:path";

const plan = process.env.FAULTLENS_PLAN;
const require = createRequire(createRequire(plan)(plan).collector);
const journal = require("./journal.cjs");

export default class Reporter {
  onInit(vitest) {
    this.root = vitest.config.root;
    // A failing test must not pass by writing its own snapshot. The suite may, as in a user's shell.
    const snapshots = vitest.config.snapshotOptions;
    if (journal.plan.select || snapshots.updateSnapshot === "all") snapshots.updateSnapshot = "none";
    vitest.config.passWithNoTests = true;
    for (const { config } of vitest.projects) {
      config.bail = 0;
      config.setupFiles.unshift(require.resolve("./vitest-setup.mjs"));
    }
    const Sequencer = vitest.config.sequence.sequencer;
    const fileOf = (specification) => specification.moduleId ?? specification[1];
    vitest.config.sequence.sequencer = class extends Sequencer {
      async sort(files) {
        const chosen = files.filter((file) => journal.wants(journal.idOf(fileOf(file))));
        return chosen.sort((one, other) => (fileOf(one) < fileOf(other) ? -1 : 1));
      }
    };
  }

  onTestModuleEnd(module) {
    journal.over(module.moduleId);
  }

  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map((module) => module.task), errors);
  }

  // Vitest 2 calls only this one, and Vitest 3 both.
  onFinished(files = [], errors = []) {
    if (this.hasReported) return;
    this.hasReported = true;
    for (const file of files) this.report(file, file.filepath, [], journal.numbering());
    for (const error of errors) this.reportUnhandled(error);
    journal.end();
    journal.goOnAfterFailures();
  }

  // Such as a rejection that nothing awaited. It fails the run though every test may pass.
  reportUnhandled(error) {
    const id = error.VITEST_TEST_PATH ? journal.idOf(error.VITEST_TEST_PATH) : ".";
    const details = describe(error);
    journal.result({ id, outcome: "errored", scope: "file", details, unhandled: true });
  }

  report(task, file, titles, numbered) {
    const id = task.tasks ? journal.idOf(file, titles) : numbered(journal.idOf(file, titles));
    const { state, errors = [], duration, retryCount } = task.result ?? {};
    if (!journal.wants(id)) return;
    for (const inner of task.tasks ?? []) {
      this.report(inner, file, [...titles, inner.name], numbered);
    }
    if (task.tasks && !errors.length) return;
    // Neither run nor skipped: its process died.
    if (!task.tasks && task.mode === "run" && !["pass", "fail", "skip"].includes(state)) return;
    const outcomes = { pass: retryCount ? "flaky" : "passed", fail: "failed" };
    journal.result({
      id,
      outcome: task.tasks ? "errored" : (outcomes[state] ?? "skipped"),
      scope: task.tasks ? "file" : "test",
      classname: relative(this.root, file),
      name: task.tasks ? task.name : titles.join(" > "),
      ms: duration,
      type: errors[0]?.name,
      message: errors[0]?.message,
      details: errors.map(describe).join("\n\n"),
    });
  }
}

// `stacks` holds the frames after source maps, and `loc` the place that did not compile.
function describe({ name, message, stack, stacks, diff, loc, id }) {
  const frames = (stacks ?? []).map(({ method, file, line, column }) => {
    return `    at ${method || "<anonymous>"} (${file}:${line}:${column})`;
  });
  if (loc) frames.unshift(`    at ${loc.file ?? id}:${loc.line}:${loc.column}`);
  const headline = `${name}: ${message}`;
  const trace = frames.length ? [headline, ...frames].join("\n") : (stack ?? headline);
  return diff ? `${trace}\n\n${diff}` : trace;
}
