// Loaded into every Node process of the test command. It steps in where a test tool starts.
"use strict";

const { env, argv, execArgv } = process;
const { isMainThread, workerData } = require("worker_threads");

if (env.FAULTLENS_AVA && (workerData?.options?.file || argv[1]?.startsWith(env.FAULTLENS_AVA))) {
  return require("./ava.cjs").observeWorker();
}
// A test tool that a test starts is the test's own business.
if (!isMainThread) return;
if (env.FAULTLENS_LINES) return require("./children.cjs").trace(require("./journal.cjs").plan.root);
if (env.FAULTLENS_IN_TEST) return;

const { plan } = require("./journal.cjs");
const program = require("path").parse(argv[1] || "").name;
const script = require("fs").existsSync(argv[1] || "") ? require("fs").realpathSync(argv[1]) : "";
const isShared = /--(experimental-)?test-isolation[= ]none/.test(execArgv.join(" "));

if (env.NODE_TEST_CONTEXT) require("./node-test.cjs").observeFile();
else if (execArgv.includes("--test") && isShared) require("./node-test.cjs").observeAll();
else if (execArgv.includes("--test")) require("./node-test.cjs").prepare();
else if (plan.linters.includes(program)) process.exit(0);
else if (program === "vitest") require("./vitest.cjs").install();
else if (/\/ava\/entrypoints\/cli\.m?js$/.test(script)) require("./ava.cjs").install(script);
// The code that it writes has no source map.
else if (program === "nyc" && plan.trace) argv.splice(2, 0, "--instrument=false");
else for (const tool of ["./jest.cjs", "./mocha.cjs"]) require(tool).install();
