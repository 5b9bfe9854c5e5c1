// Puts our reporter on Vitest's command line, in place of the options that would get in the way.
"use strict";

const childProcess = require("child_process");
const fs = require("fs");
const { syncBuiltinESMExports } = require("module");
const { join } = require("path");
const journal = require("./journal.cjs");

const WITH_VALUE = /^--(reporter|outputFile[.\w]*|bail)(=|$)/;
const SWITCH = /^(--(coverage(=.*|\.enabled.*)?|watch|run|update|ui)|-w|-u|watch|dev)$/;

exports.install = () => {
  journal.hello("vitest");
  const theirs = process.argv.splice(2).filter((word, index, words) => {
    const isValue = index > 0 && WITH_VALUE.exec(words[index - 1])?.[2] === "";
    return !isValue && !WITH_VALUE.test(word) && !SWITCH.test(word);
  });
  process.argv.push(
    ...theirs,
    ...["--run", "--bail=0", "--coverage.enabled=false", "--no-cache", "--no-file-parallelism"],
    ...["--reporter=dot", `--reporter=${join(__dirname, "vitest-reporter.mjs")}`],
  );
  keepOutOfNodeModules();
};

// That folder is the user's own, and read-only.
function keepOutOfNodeModules() {
  // Vite bundles its configuration there. Refused in this way, it writes beside it instead.
  const mkdir = fs.promises.mkdir;
  fs.promises.mkdir = async (folder, ...rest) => {
    if (!/\/\.vite-temp\/?$/.test(folder)) return mkdir(folder, ...rest);
    throw Object.assign(new Error(`EACCES: ${folder}`), { code: "EACCES" });
  };
  // With --typecheck, tsc is told to keep its state there.
  const spawn = childProcess.spawn;
  const moved = (word) => {
    const isState = /\/node_modules\/.*\.tsbuildinfo$/.test(word);
    return isState ? join(journal.plan.cache, "vitest.tsbuildinfo") : word;
  };
  childProcess.spawn = (program, words, ...rest) => {
    return spawn(program, Array.isArray(words) ? words.map(moved) : words, ...rest);
  };
  syncBuiltinESMExports();
}
