// Loaded into every Node process of the test command. It steps in where a test tool starts.
"use strict";

// A process that a test starts is the test's own business.
if (!process.env.FAULTLENS_IN_TEST && require("worker_threads").isMainThread) {
  const { plan } = require("./journal.cjs");
  const program = require("path").parse(process.argv[1] || "").name;

  if (process.env.NODE_TEST_CONTEXT) require("./node-test.cjs").observeFile();
  else if (process.execArgv.includes("--test")) require("./node-test.cjs").prepare();
  else if (plan.linters.includes(program)) process.exit(0);
  else if (program === "vitest") require("./vitest.cjs").install();
  else require("./jest.cjs").install();
}
