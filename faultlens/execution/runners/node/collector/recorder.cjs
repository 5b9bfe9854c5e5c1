// Hears from the code that instrumenting.py has rewritten, and makes the events of a recording.
//
// The code hands over readers: by name, a function that gives the variable at the name's start.
"use strict";

const { MISSING, headline, printed, property } = require("./printing.cjs");

// In events. Beyond its share a function is left out, or for one in focus first its lines. Beyond
// the soft limit so is every function that is not in focus.
const [SHARE, SHARE_IN_FOCUS, SOFT_LIMIT, LIMIT] = [2_000, 8_000, 12_000, 60_000];
// Printing takes most of the time. A limit on it, unlike one on time, ends every run alike.
const MOST_PRINTED = 8_000_000;
// So that a function with large values uses up its own share, and not the whole recording.
const PRINTED_PER_EVENT = 200;
// Calls and lines that are left out are still followed this long, for the values of a failure.
const MOST_UNRECORDED = 200_000;
const [MOST_ERRORS, MOST_FRAMES] = [20, 200];
const { assign, create, keys } = Object;

class Recorder {
  // `functions` holds [path, symbol, line].
  constructor(functions, focus) {
    const shared = new Map();
    this.functions = functions.map(([path, symbol, line]) => {
      const [key, isInFocus] = [`${path}\0${symbol}`, focus.includes(path)];
      if (!shared.has(key)) shared.set(key, { path, symbol, isInFocus, events: 0, isSkipped: false });
      return { line, symbol: shared.get(key) };
    });
    assign(this, { events: [], errors: [], running: [], waiting: [] });
    assign(this, { entered: 0, calls: 0, printed: 0, charged: 0, unrecorded: 0 });
    assign(this, { isFull: false, isOver: false });
  }

  enter(number) {
    if (this.unrecorded > MOST_UNRECORDED && !this.wants(this.functions[number].symbol)) return false;
    return new Call(this, this.functions[number]);
  }

  // What the event loop starts is taken for work that this call waits for, as a server's answer is.
  innermostWaiting() {
    const latest = this.waiting.slice(-MOST_FRAMES);
    return latest.reduce((one, other) => (other.order > one.order ? other : one), latest[0]);
  }

  wants(symbol) {
    if (this.isFull || symbol.isSkipped) return false;
    symbol.isSkipped = symbol.isInFocus
      ? symbol.events > 2 * SHARE_IN_FOCUS
      : symbol.events > SHARE || this.events.length > SOFT_LIMIT || this.printed > MOST_PRINTED / 2;
    if (symbol.isSkipped) this.add(symbol, ["skip", symbol.path, symbol.symbol]);
    return !symbol.isSkipped;
  }

  add(symbol, event) {
    if (this.isFull || this.isOver) return;
    symbol.events += 1 + Math.floor((this.printed - this.charged) / PRINTED_PER_EVENT);
    this.charged = this.printed;
    this.events.push(event);
    this.isFull = this.events.length > LIMIT || this.printed > MOST_PRINTED;
  }

  // Each dotted name is followed as far as it leads to stored data.
  read(readers) {
    const values = create(null);
    for (const dotted of keys(readers)) {
      const parts = dotted.split(".");
      let value;
      let count = parts[1]?.[0] === "#" ? 2 : 1;
      try {
        value = readers[dotted]();
        for (; count < parts.length; count++) {
          const inner = property(value, parts[count]);
          if (inner === MISSING) break;
          value = inner;
        }
      } catch {
        // It is not declared yet.
        continue;
      }
      const name = parts.slice(0, count).join(".");
      // Looking at a value has a cost too, however short its text.
      this.printed += 20 + (values[name] ??= printed(value)).length;
    }
    return values;
  }

  unwind(error, call) {
    let last = this.errors.find((other) => other.error === error);
    if (!last || last.calls.includes(call)) {
      this.errors = [(last = { error, calls: [] }), ...this.errors.slice(0, MOST_ERRORS - 1)];
    }
    last.calls.splice(MOST_FRAMES, 1);
    last.calls.push(call);
    // Later is worse, since clean-up may change them, but some code throws all the time.
    if (this.printed < MOST_PRINTED) call.variables();
  }

  // What was seen from the event with this number on.
  since(start) {
    const unwindings = this.errors.map(({ error, calls }) => ({
      error: headline(error),
      frames: calls.map((call) => [call.symbol.path, call.at, call.symbol.symbol, call.variables()]),
    }));
    const earlier = this.events.slice(0, start).filter(([kind]) => kind === "skip");
    const events = [...earlier, ...this.events.slice(start), ...(this.isFull ? [] : [["end"]])];
    return { events, unwindings: unwindings.reverse() };
  }
}

class Call {
  constructor(recorder, { symbol, line }) {
    this.recorder = recorder;
    this.symbol = symbol;
    this.order = recorder.entered++;
    this.at = line;
    // Whether the code is to tell of its lines, and whether they become events.
    this.on = true;
    this.hasLines = false;
    this.id = null;
    this.hasEnded = false;
    // By line, the readers of what it mentions and of what it declares.
    this.mentions = new Map();
  }

  begin(parameters) {
    const { recorder, symbol } = this;
    const { running } = recorder;
    const caller = running[running.length - 1] ?? recorder.innermostWaiting();
    this.parameters = parameters;
    this.recordedCaller = caller?.id ?? caller?.recordedCaller ?? null;
    running.push(this);
    if (!recorder.wants(symbol)) return void recorder.unrecorded++;
    this.id = recorder.calls++;
    this.hasLines = true;
    this.known = recorder.read(parameters);
    const place = [symbol.path, symbol.symbol, this.at];
    recorder.add(symbol, ["call", this.id, this.recordedCaller, ...place, { ...this.known }]);
  }

  line(line, mentioned, declared) {
    const { recorder, symbol } = this;
    this.resume();
    const before = this.mentions.size ? this.mentions.get(this.at) : undefined;
    const isSame = before !== undefined && line === this.at;
    this.at = line;
    this.mentions.set(line, isSame ? { ...before, ...mentioned, ...declared } : { ...mentioned, ...declared });
    if (!this.hasLines || recorder.isFull || recorder.isOver || isSame) {
      // A loop on one line must come to an end of being followed too.
      if (++recorder.unrecorded <= MOST_UNRECORDED || (this.hasLines && ++symbol.events < SHARE)) return;
      this.on = false;
      return this.cut();
    }
    if (symbol.events > (symbol.isInFocus ? SHARE_IN_FOCUS : SHARE)) return this.cut();
    recorder.add(symbol, ["line", this.id, line, this.changes({ ...before, ...mentioned })]);
  }

  cut() {
    if (this.hasLines) this.recorder.add(this.symbol, ["cut", this.id]);
    this.hasLines = false;
  }

  // At an `await` or a `yield`.
  pause() {
    this.leave();
    this.recorder.waiting.push(this);
  }

  resume() {
    const { running } = this.recorder;
    if (running[running.length - 1] === this) return;
    this.leave();
    running.push(this);
  }

  leave() {
    const { running, waiting } = this.recorder;
    const height = running.lastIndexOf(this);
    if (height >= 0) return void (running.length = height);
    const place = waiting.lastIndexOf(this);
    if (place >= 0) waiting.splice(place, 1);
  }

  raise(error) {
    if (this.on && !this.recorder.isOver) this.recorder.unwind(error, this);
    this.close("raise", headline, error);
  }

  end(result) {
    if (!this.hasEnded) this.close("return", printed, result);
  }

  close(kind, print, value) {
    const { recorder } = this;
    this.hasEnded = true;
    this.leave();
    if (this.id === null || recorder.isFull || recorder.isOver) return;
    const seen = this.changes({ ...this.mentions.get(this.at), ...this.parameters });
    const text = print(value);
    recorder.printed += text.length;
    recorder.add(this.symbol, [kind, this.id, this.at, seen, text]);
  }

  changes(readers) {
    const now = this.recorder.read(readers);
    for (const name of keys(now)) if (this.known[name] === now[name]) delete now[name];
    assign(this.known, now);
    return now;
  }

  // Its parameters, and the variables that its lines have mentioned. They are read once.
  variables() {
    if (this.left) return this.left;
    const readers = { ...this.parameters };
    for (const mentioned of this.mentions.values()) assign(readers, mentioned);
    const values = this.recorder.read(readers);
    const isData = (name) => name in this.parameters || !values[name].startsWith("[Function");
    // A part of what is shown anyway is worth its room only on the line that failed.
    const isWanted = (name) =>
      !name.includes(".") || !(name.split(".")[0] in values) || name in this.mentions.get(this.at);
    this.left = create(null);
    for (const name of keys(values)) if (isData(name) && isWanted(name)) this.left[name] = values[name];
    return this.left;
  }
}

module.exports = { Recorder };
