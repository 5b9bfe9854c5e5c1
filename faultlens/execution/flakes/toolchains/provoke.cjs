// Seeds the Math.random that the project's code calls, and gives Jest or Vitest its seed.
"use strict";

const vm = require("vm");

const { FAULTLENS_RANDOM: seed, FAULTLENS_SHUFFLE: shuffle } = process.env;
const ELSEWHERE = /^node:|[\\/]node_modules[\\/]|[\\/](collector|provoking)[\\/]|provoke\.cjs$/;

// A test tool draws as well, and how often depends on which tests it has loaded.
function isTheProjects() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: (_, frames) => frames, stackTraceLimit: 20 });
  const frames = new Error().stack;
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  const isLoading = (file) => file.startsWith("node:internal/modules");
  const files = frames.map((frame) => frame.getFileName()).filter(Boolean);
  const first = files.find((file) => isLoading(file) || !ELSEWHERE.test(file));
  return Boolean(first) && !isLoading(first);
}

function seedIn(math) {
  const unseeded = math.random;
  let state = BigInt(seed);
  math.random = function random() {
    if (!isTheProjects()) return unseeded();
    // SplitMix64.
    let mixed = (state = BigInt.asUintN(64, state + 0x9e3779b97f4a7c15n));
    mixed = BigInt.asUintN(64, (mixed ^ (mixed >> 30n)) * 0xbf58476d1ce4e5b9n);
    mixed = BigInt.asUintN(64, (mixed ^ (mixed >> 27n)) * 0x94d049bb133111ebn);
    return Number((mixed ^ (mixed >> 31n)) >> 11n) / 2 ** 53;
  };
}

if (seed) {
  seedIn(Math);
  // Jest gives each file of tests a context, which has a Math of its own.
  const { createContext } = vm;
  vm.createContext = (...given) => {
    const context = createContext(...given);
    seedIn(vm.runInContext("Math", context));
    return context;
  };
}

// Both tools refuse an option that is given twice, so the command's own make way.
function replaceOptions(theirs, ...ours) {
  const kept = process.argv.splice(2).filter((word, index, words) => {
    const isValue = theirs.test(words[index - 1] ?? "") && /^(-?\d+|true|false)$/.test(word);
    return !isValue && !theirs.test(word);
  });
  process.argv.push(...kept, ...ours);
}

const program = require("path").parse(process.argv[1] || "").name;
if (shuffle && program === "jest") {
  replaceOptions(/^--(randomize|seed)(=|$)/, "--randomize", `--seed=${shuffle}`);
}
if (shuffle && program === "vitest") {
  const theirs = /^--sequence\.(shuffle|shuffle\.tests|seed)(=|$)/;
  replaceOptions(theirs, "--sequence.shuffle.tests", `--sequence.seed=${shuffle}`);
}
