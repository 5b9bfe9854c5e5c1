// Moves `Date` where no C library can be preloaded. It does not reach other contexts, such as Jest's.
"use strict";

const shift = 1000 * Number(process.env.FAULTLENS_CLOCK_SHIFT || 0);
const realNow = Date.now;
const now = () => realNow() + shift;

Date.now = now;
globalThis.Date = Date.prototype.constructor = new Proxy(Date, {
  construct: (real, args, kind) => Reflect.construct(real, args.length ? args : [now()], kind),
  apply: (real) => new real(now()).toString(),
});
