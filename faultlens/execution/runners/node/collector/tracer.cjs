// The source lines that ran, from V8's block counters and the code's source map.
"use strict";

const { readFileSync } = require("fs");
const { Session } = require("inspector");
const { SourceMap } = require("module");
const { dirname, relative, resolve } = require("path");
const { fileURLToPath } = require("url");

// Comments, and the getters that Vite writes for exports and maps to a file's first line.
const NOT_CODE = /^\s*(\/\/|\/\*|\*)|defineProperty\(__vite_ssr_exports__|__vite_ssr_exportName__\(/;
const pathOf = (url) => (url.startsWith("file:") ? fileURLToPath(url) : url.split("?")[0]);

exports.start = (root) => {
  const session = new Session();
  session.connect();
  // A session with its own thread is answered at once.
  const ask = (method, parameters) => {
    let answer;
    session.post(method, parameters, (_, value) => (answer = value));
    return answer;
  };
  ask("Debugger.enable");
  ask("Debugger.setSkipAllPauses", { skip: true });
  ask("Profiler.enable");
  ask("Profiler.startPreciseCoverage", { callCount: true, detailed: true });

  // Reading the counters also sets them to zero.
  const reset = () => ask("Profiler.takePreciseCoverage").result;
  const scripts = new Map();
  const take = () => {
    const lines = {};
    for (const { scriptId, url, functions } of reset()) {
      const file = pathOf(url);
      if (!file.startsWith(`${root}/`) || file.includes("/node_modules/")) continue;
      if (!scripts.has(scriptId)) {
        const code = ask("Debugger.getScriptSource", { scriptId })?.scriptSource ?? "";
        scripts.set(scriptId, { size: code.length, words: wordsOf(code, file, root) });
      }
      const { size, words } = scripts.get(scriptId);
      const ran = paint(functions, size);
      for (const { offset, path, line } of words) {
        if (ran[offset]) (lines[path] ??= new Set()).add(line);
      }
    }
    return Object.fromEntries(Object.entries(lines).map(([path, set]) => [path, [...set]]));
  };
  return { reset, take };
};

// Whether each character ran. Ranges come outer before inner, and the innermost decides.
function paint(functions, size) {
  const ran = new Uint8Array(size);
  for (const { count, startOffset, endOffset } of functions.flatMap((each) => each.ranges)) {
    ran.fill(count ? 1 : 0, startOffset, endOffset);
  }
  return ran;
}

// Where each word of the running code was written.
function wordsOf(code, file, root) {
  const origin = originsIn(code, file);
  const words = [];
  let start = 0;
  code.split("\n").forEach((text, row) => {
    for (const { index } of NOT_CODE.test(text) ? [] : text.matchAll(/[\w$]+/g)) {
      const [source, line] = origin(row, index) ?? [];
      if (source) words.push({ offset: start + index, path: relative(root, source), line });
    }
    start += text.length + 1;
  });
  return words;
}

function originsIn(code, file) {
  try {
    const url = [...code.matchAll(/^\/\/# sourceMappingURL=(\S+)/gm)].pop()?.[1];
    if (url) return mapped(url, file);
    // Code that was transformed and has no map would give wrong lines.
    const written = readFileSync(file, "utf8").replace(/^\uFEFF?(#!.*)?/, "");
    return code.includes(written) || isStripped(code, written) ? (row) => [file, row + 1] : () => null;
  } catch {
    return () => null;
  }
}

// Node runs TypeScript by blanking out its types, which leaves every other word on its line.
function isStripped(code, written) {
  const lines = written.split("\n");
  return code
    .replace(/^\uFEFF?(#!.*)?/, "")
    .replace(/^\/\/# sourceURL=.*/m, "")
    .split("\n")
    .every((text, row) => (text.match(/[\w$]+/g) ?? []).every((word) => lines[row]?.includes(word)));
}

function mapped(url, file) {
  const isInline = url.startsWith("data:");
  const place = isInline ? file : resolve(dirname(file), url);
  const text = isInline ? Buffer.from(url.split("base64,")[1], "base64") : readFileSync(place);
  const payload = JSON.parse(text);
  const map = new SourceMap(payload);
  // Tools that transform in memory disagree on what their one source is relative to.
  const isOwn = isInline && payload.sources.length === 1 && !/\.[cm]?js$/.test(file);
  return (row, column) => {
    const { generatedLine, originalSource, originalLine } = map.findEntry(row, column);
    if (generatedLine !== row || !originalSource) return null;
    const source = resolve(dirname(place), payload.sourceRoot ?? "", pathOf(originalSource));
    return [isOwn ? file : source, originalLine + 1];
  };
}
