// Runs in Vitest's worker before each test file: skips what was not chosen, and marks the rest.
import { createRequire } from "node:module";
import { afterAll, beforeAll, beforeEach, expect } from "vitest";

const plan = process.env.FAULTLENS_PLAN;
const journal = createRequire(createRequire(plan)(plan).collector)("./journal.cjs");
const file = expect.getState().testPath;
const ids = new Map();
const numbered = journal.numbering();

// Vitest 5 gives the running code its source map only for a debugger.
const { inspector } = globalThis.__vitest_worker__?.config ?? {};
if (journal.plan.trace && inspector) inspector.openInMainProcess = true;

function choose(suite, titles) {
  for (const task of suite.tasks) {
    const id = journal.idOf(file, [...titles, task.name]);
    ids.set(task.id, task.tasks ? id : numbered(id));
    if (!journal.wants(ids.get(task.id))) task.mode = "skip";
    if (task.tasks) choose(task, [...titles, task.name]);
  }
}

journal.expose(globalThis);
journal.open(file);
// The suite was the first argument until Vitest 4.1, which insists on a pattern in that place.
beforeAll(function ({}, suite) {
  choose(suite ?? arguments[0], []);
});
beforeEach(({ task, onTestFinished }) => {
  journal.start(ids.get(task.id));
  onTestFinished(() => journal.stop(ids.get(task.id)));
});
afterAll(() => journal.close(file));
