// Prints values without running the project's code: no getter, trap, iterator or toString.
"use strict";

// Taken now, since tests replace such functions with mocks.
const { getOwnPropertyDescriptor: describe, getPrototypeOf, keys } = Object;
const { isArray } = Array;
const { stringify } = JSON;
const [{ isInteger }, { fromCharCode }] = [Number, String];
const is = { ...require("util").types };
const unbound = (method) => Function.prototype.call.bind(method);
const getter = (prototype, name) => unbound(describe(prototype, name).get);
const codeOf = unbound(Function.prototype.toString);
const asIso = unbound(Date.prototype.toISOString);
const [sourceOf, hrefOf] = [getter(RegExp.prototype, "source"), getter(URL.prototype, "href")];
const lengthOf = getter(getPrototypeOf(Uint8Array.prototype), "length");
const [entriesOf, sizeOfMap] = [unbound(Map.prototype.entries), getter(Map.prototype, "size")];
const [membersOf, sizeOfSet] = [unbound(Set.prototype.values), getter(Set.prototype, "size")];

const LONGEST = 1000;
const [DEPTH, ITEMS, LONGEST_INNER_TEXT] = [4, 40, 200];
const HANDS_OVER = /^get \w+\(\) {\s*webidl\.brandCheck\(this, \w+\);\s*return this(\.#state|\[kState\])\.\w+;\s*}$/;
const WORD = /[ -~]{6}/;
const MISSING = Symbol("missing");
const isObject = (value) => typeof value === "function" || (typeof value === "object" && value);

function printed(value) {
  try {
    return shortened(print(value, [], LONGEST), LONGEST);
  } catch {
    return "…";
  }
}

// What is stored under the name, or MISSING where code would have to run to tell.
function property(owner, name) {
  if (owner === null || owner === undefined) return MISSING;
  for (let holder = Object(owner); holder; holder = getPrototypeOf(holder)) {
    if (is.isProxy(holder)) return MISSING;
    const found = describe(holder, name);
    if (found && "value" in found) return found.value;
    if (found) return isOfFetch(holder, found.get) ? (attempt(unbound(found.get), owner) ?? MISSING) : MISSING;
  }
  return undefined;
}

// Whether it is a getter of Node's Request or Response that only hands over a field. They are told
// by their looks, since naming them would load them, and could put them in a mock's place.
function isOfFetch(prototype, get) {
  const tag = describe(prototype, Symbol.toStringTag)?.value;
  return (tag === "Response" || tag === "Request") && get && HANDS_OVER.test(codeOf(get));
}

// As "Type: message".
function headline(error) {
  const message = isObject(error) ? property(error, "message") : MISSING;
  if (typeof message !== "string") return printed(error);
  return shortened(`${classOf(error) || "Error"}: ${message}`, LONGEST);
}

// Between words if it can be, since half a secret would not be known for one.
function shortened(text, longest) {
  if (text.length <= longest) return text;
  let end = longest - 1;
  while (end > 0 && /[\w+/=\ud800-\udbff-]/.test(text[end - 1])) end--;
  return `${text.slice(0, end || longest - 1)}…`;
}

function classOf(value) {
  const prototype = is.isProxy(value) ? null : getPrototypeOf(value);
  const name = property(property(prototype, "constructor"), "name");
  return typeof name === "string" && name !== "Object" ? name : "";
}

function textIn(codes) {
  let text = "";
  for (let i = 0; i < lengthOf(codes) && i <= LONGEST; i++) {
    if (!isInteger(codes[i]) || codes[i] < -128 || codes[i] > 255) return "";
    text += fromCharCode(codes[i] & 255);
  }
  return text;
}

// `within` holds the objects that it is a part of, and `room` the characters that are left.
function print(value, within, room) {
  if (typeof value === "string") {
    return stringify(shortened(value, within.length ? LONGEST_INNER_TEXT : LONGEST));
  }
  if (typeof value === "bigint") return `${value}n`;
  if (!isObject(value)) return Object.is(value, -0) ? "-0" : String(value);
  if (is.isProxy(value)) return "Proxy {…}";
  if (typeof value === "function") {
    const name = property(value, "name");
    return typeof name === "string" && name ? `[Function ${name}]` : "[Function]";
  }
  if (within.includes(value)) return "[Circular]";
  if (is.isDate(value)) return `Date(${attempt(asIso, value) ?? "invalid"})`;
  if (is.isRegExp(value)) return `/${sourceOf(value)}/`;
  if (is.isNativeError(value)) return shortened(headline(value), LONGEST_INNER_TEXT);
  // As numbers, a secret would pass the redaction and still be there to read.
  const text = is.isTypedArray(value) ? textIn(value) : "";
  if (WORD.test(text)) return `${classOf(value)} ${print(text, within, room)}`;
  return printHolder(value, [...within, value], room);
}

function printHolder(value, within, room) {
  const name = classOf(value);
  const inner = (part, left) => print(part, within, left);
  const stored = (key, left) => {
    const found = describe(value, key);
    return found && !("value" in found) ? "…" : inner(found?.value, left);
  };
  const listed = (size, show) => {
    const parts = [];
    for (let left = room; parts.length < size && parts.length < ITEMS; ) {
      if (left <= 0 || within.length > DEPTH) break;
      parts.push(show(parts.length, left));
      left -= parts[parts.length - 1].length + 2;
    }
    return (parts.length < size ? [...parts, `… ${size - parts.length} more`] : parts).join(", ");
  };

  if (isArray(value)) return `[${listed(value.length, stored)}]`;
  if (is.isTypedArray(value)) return `${name} [${listed(lengthOf(value), stored)}]`;
  if (is.isSet(value)) {
    const members = membersOf(value);
    return `${name} {${listed(sizeOfSet(value), (_, left) => inner(members.next().value, left))}}`;
  }
  if (is.isMap(value)) {
    const entries = entriesOf(value);
    const entry = (_, left) => entries.next().value.map((part) => inner(part, left)).join(" => ");
    return `${name} {${listed(sizeOfMap(value), entry)}}`;
  }
  const href = name === "URL" && attempt(hrefOf, value);
  if (href) return `URL(${inner(href, room)})`;
  const status = name === "Response" ? property(value, "status") : MISSING;
  const names = keys(value);
  if (typeof status === "number" && !names.length) return `${name} {status: ${status}, …}`;
  // Streams, sockets and servers hold the state of the machine, which differs from run to run.
  const isMachinery = names.includes("_events") || names.includes("_runnable");
  // A class with no fields to see keeps its state out of sight.
  if (name && (!names.length || (isMachinery && within.length > 1))) return `${name} {…}`;
  const shown = isMachinery ? names.filter((key) => key[0] !== "_") : names;
  const label = (key) => (/^[\w$]+$/.test(key) ? key : stringify(shortened(key, LONGEST_INNER_TEXT)));
  const fields = listed(shown.length, (i, left) => `${label(shown[i])}: ${stored(shown[i], left)}`);
  return `${name && `${name} `}{${fields}${isMachinery ? `${fields && ", "}…` : ""}}`;
}

function attempt(read, value) {
  try {
    return read(value);
  } catch {
    return undefined;
  }
}

module.exports = { MISSING, printed, property, headline };
