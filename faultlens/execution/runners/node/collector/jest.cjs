// Observes Jest by wrapping three of its modules as they load, so that it does not matter what
// starts it, and the project's own reporters, environments and set-up files stay as they are.
"use strict";

const Module = require("module");
const journal = require("./journal.cjs");

const OLDEST = 27;
const OPTIONS = {
  bail: 0,
  cacheDirectory: journal.plan.cache,
  // A failing test must not pass by writing its own snapshot. The suite may, as in a user's shell.
  ...(journal.plan.select && { ci: true }),
  updateSnapshot: false,
  collectCoverage: false,
  coverage: false,
  forceExit: true,
  onlyChanged: false,
  onlyFailures: false,
  passWithNoTests: true,
  watch: false,
  watchAll: false,
  watchman: false,
};
const OUTCOMES = { passed: "passed", failed: "failed" };
const WRAPPERS = [
  [/^jest-config$/, configure],
  [/\/jest-runner\/build\/index\.js$/, observeFiles],
  [/\/jest-circus\/(build\/)?runner\.js$/, observeTests],
];

exports.install = () => {
  const load = Module._load;
  const wrapped = new WeakMap();
  Module._load = function (request, parent, ...rest) {
    const loaded = load.call(this, request, parent, ...rest);
    if (request === "jest-config" && majorVersion(request, parent) < OLDEST) {
      // It is left alone, and so runs as any other command does.
      Module._load = load;
      return loaded;
    }
    const wrap = WRAPPERS.find(([pattern]) => pattern.test(request))?.[1];
    if (wrap && !wrapped.has(loaded)) wrapped.set(loaded, wrap(loaded));
    return wrap ? wrapped.get(loaded) : loaded;
  };
};

function majorVersion(name, parent) {
  return parseInt(Module.createRequire(parent.filename)(`${name}/package.json`).version);
}

function configure(config) {
  const readConfigs = (argv, ...rest) => {
    journal.hello("jest");
    return config.readConfigs({ ...argv, ...OPTIONS }, ...rest);
  };
  return Object.create(config, { readConfigs: { value: readConfigs } });
}

function observeFiles({ default: Runner }) {
  return class extends Runner {
    async runTests(files, ...rest) {
      this.on("test-file-start", ([{ path }]) => journal.open(path));
      this.on("test-file-success", ([{ path }, result]) => report(path, result));
      this.on("test-file-failure", ([{ path }, error]) => report(path, { testExecError: error }));
      // Jest's own order depends on how long each file took the last time.
      const chosen = files.filter(({ path }) => journal.wants(journal.idOf(path)));
      chosen.sort((one, other) => (one.path < other.path ? -1 : 1));
      const options = { ...rest.pop(), serial: true };
      await super.runTests(chosen, ...rest, options);
      journal.end();
      journal.goOnAfterFailures();
    }
  };
}

function observeTests(circus) {
  const run = circus.default ?? circus;
  return (globalConfig, config, environment, runtime, file, ...rest) => {
    const theirs = environment.handleTestEvent?.bind(environment);
    const ids = new Map();
    journal.expose(environment.global);
    const idOf = (test) => ids.get(test);
    environment.handleTestEvent = (event, state) => {
      if (event.name === "run_start") {
        const numbered = journal.numbering();
        for (const test of testsIn(state.rootDescribeBlock)) {
          ids.set(test, numbered(journal.idOf(file, titlesOf(test))));
          if (!journal.wants(idOf(test))) test.mode = "skip";
        }
      } else if (event.name === "test_start") {
        if (event.test.mode !== "skip") journal.start(idOf(event.test));
      } else if (["test_done", "test_skip", "test_todo"].includes(event.name)) {
        journal.stop(idOf(event.test));
      }
      return theirs?.(event, state);
    };
    return run(globalConfig, config, environment, runtime, file, ...rest);
  };
}

const titlesOf = (node) => (node.parent ? [...titlesOf(node.parent), node.name] : []);
const testsIn = (node) => (node.children ? node.children.flatMap(testsIn) : [node]);

// Class names and names are those that jest-junit writes by default.
function report(file, { testResults = [], testExecError }) {
  const numbered = journal.numbering();
  for (const test of testResults) {
    const id = numbered(journal.idOf(file, [...test.ancestorTitles, test.title]));
    const name = `${test.ancestorTitles.join(" ")} ${test.title}`;
    const wasRetried = test.status === "passed" && test.invocations > 1;
    if (!journal.wants(id)) continue;
    journal.result({
      id,
      outcome: wasRetried ? "flaky" : (OUTCOMES[test.status] ?? "skipped"),
      classname: name,
      name,
      ms: test.duration,
      details: test.failureMessages.join("\n\n"),
    });
  }
  if (testExecError) {
    const { message = "", stack } = testExecError;
    journal.result({
      id: journal.idOf(file),
      outcome: "errored",
      scope: "file",
      classname: "Test suite failed to run",
      name: require("path").relative(process.cwd(), file),
      details: stack?.includes(message) ? stack : `${message}\n${stack ?? ""}`,
    });
  }
  journal.close(file);
}
