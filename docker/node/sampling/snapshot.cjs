// Copies a value into plain data, after which none of the repository's code has to run to read it.
const { types } = require("node:util");

const MAX_ITEMS = 5_000_000;
// Held before any of the repository's code runs.
const { getOwnPropertyDescriptor, getPrototypeOf, keys } = Object;
const { isArray } = Array;
const { isAnyArrayBuffer, isDate, isMap, isNativeError, isProxy, isRegExp, isSet, isSharedArrayBuffer } = types;
const { isView } = ArrayBuffer;
const OBJECT = Object.prototype;
const ARRAY = Array.prototype;
const DEFAULT_TEXT = OBJECT.toString;

class Snapshot {
  /** Reading the value may have run the repository's code. */
  lazy = false;
  /** @type {Map<object, unknown>} */
  #copies = new Map();
  /** @type {(() => Promise<void>)[]} */
  #waiting = [];

  /** @param {boolean} consumes Whether iterators are drained and promises awaited, as they are in a result. */
  constructor(consumes) {
    this.consumes = consumes;
  }

  /** @param {unknown} value */
  async take(value) {
    const data = this.copy(value);
    for (const wait of this.#waiting) await wait();
    return data;
  }

  /** @param {any} value @returns {unknown} */
  copy(value) {
    if (typeof value === "function") return "<function>";
    if (typeof value === "symbol") return value.toString();
    if (typeof value !== "object" || value === null) return value;
    if (this.#copies.has(value)) return this.#copies.get(value);
    if (isProxy(value)) this.lazy = true;
    const prototype = getPrototypeOf(value);
    if (prototype === ARRAY && isArray(value)) return this.#array(value);
    const isBare = (prototype === OBJECT || prototype === null) && typeof value.then !== "function";
    if (isBare && !(Symbol.iterator in value) && !(Symbol.asyncIterator in value))
      return this.#record(value, keys(value));
    this.#copies.set(value, "<cycle>");
    return this.#keep(value, this.#builtIn(value, prototype) ?? this.#instance(value));
  }

  /** @template T @param {object} value @param {T} copy */
  #keep(value, copy) {
    this.#copies.set(value, copy);
    return copy;
  }

  /** @param {any} holder @param {string | number} key */
  #read(holder, key) {
    if (!this.lazy && getOwnPropertyDescriptor(holder, key)?.get) this.lazy = true;
    return this.copy(holder[key]);
  }

  /** @param {unknown[]} value */
  #array(value) {
    const copy = this.#keep(value, /** @type {unknown[]} */ ([]));
    for (let at = 0; at < value.length; at++) copy.push(this.#read(value, at));
    return copy;
  }

  /** @param {object} value @param {string[]} names */
  #record(value, names) {
    const copy = this.#keep(value, /** @type {Record<string, unknown>} */ ({}));
    for (const name of names) copy[name === "__proto__" ? "<__proto__>" : name] = this.#read(value, name);
    return copy;
  }

  /** @param {any} value @param {object} prototype */
  #builtIn(value, prototype) {
    if (isView(value) || isAnyArrayBuffer(value)) {
      const { buffer = value, byteOffset = 0, byteLength } = /** @type {any} */ (value);
      // Another thread may still be writing to it.
      if (isSharedArrayBuffer(buffer)) this.lazy = true;
      if (value instanceof Float64Array || value instanceof Float32Array) return Array.from(value);
      return Uint8Array.from(new Uint8Array(buffer, byteOffset, byteLength));
    }
    if (![Map.prototype, Set.prototype, Date.prototype, RegExp.prototype].includes(/** @type {any} */ (prototype))) {
      this.lazy = true;
    } else if (Reflect.ownKeys(value).some((key) => key !== "lastIndex")) this.lazy = true;
    if (isMap(value)) return new Map(Array.from(value, ([key, item]) => [this.copy(key), this.copy(item)]));
    if (isSet(value)) return new Set(Array.from(value, (item) => this.copy(item)));
    if (isDate(value)) return `<date ${value.getTime()}>`;
    return isRegExp(value) ? `<pattern ${value}>` : undefined;
  }

  /** An object is known by what it says of itself, since its fields may differ from one side to the other. @param {any} value */
  #instance(value) {
    if (typeof value.then === "function" || Symbol.asyncIterator in value) return this.#later(value);
    if (isNativeError(value) || value instanceof Error)
      return { error: String(value.name), message: String(value.message) };
    if (typeof value.toJSON === "function") return this.copy(value.toJSON());
    if (Symbol.iterator in value) {
      if (!this.consumes && typeof value.next === "function") return "<iterator>";
      /** @type {unknown[]} */
      const items = [];
      for (const item of value) this.#add(items, item);
      return items;
    }
    if (typeof value.toString === "function" && value.toString !== DEFAULT_TEXT) return String(value.toString());
    return this.#record(
      value,
      keys(value).filter((name) => !name.startsWith("_") && typeof value[name] !== "function"),
    );
  }

  /** @param {any} value */
  #later(value) {
    if (!this.consumes) return "<pending>";
    /** @type {unknown[]} */
    const items = [];
    this.#waiting.push(async () => {
      if (typeof value.then === "function") this.#add(items, await value);
      else for await (const item of value) this.#add(items, item);
    });
    return items;
  }

  /** @param {unknown[]} items @param {unknown} item */
  #add(items, item) {
    if (items.push(this.copy(item)) > MAX_ITEMS) throw new Error("An iterator in the result has over 5,000,000 items.");
  }
}

module.exports = { Snapshot };
