// The lines that a Node process runs count for the test that started it.
//
// A test's process names a folder in the environment. Each process below it leaves a file there.
"use strict";

// Taken now, since tests replace such functions with mocks.
const { mkdirSync, readFileSync, readdirSync, renameSync, unlinkSync, writeFileSync } = require("fs");
const { join } = require("path");
const { parse, stringify } = JSON;

// In the test's process. Returns a function that takes the lines left since it was last called.
exports.expect = (folder) => {
  mkdirSync(folder, { recursive: true });
  process.env.FAULTLENS_LINES = folder;
  return () =>
    readdirSync(folder)
      .filter((name) => name.endsWith(".json"))
      .map((name) => {
        const lines = parse(readFileSync(join(folder, name), "utf8"));
        unlinkSync(join(folder, name));
        return lines;
      });
};

exports.trace = (root) => {
  const file = join(process.env.FAULTLENS_LINES, String(process.pid));
  const tracer = require("./tracer.cjs").start(root);
  process.on("exit", () => {
    try {
      writeFileSync(file, stringify(tracer.take()));
      renameSync(file, `${file}.json`);
    } catch {
      // It has outlived the run.
    }
  });
};
