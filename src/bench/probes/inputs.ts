/** Varies the inputs of probes: a few general moves, which mostly keep a value's type and are drawn from a seed. */
import type { ProbeValue, ValueKinds } from "../../ecosystems/probes.js";
import type { Constants } from "./constants.js";
import type { Random } from "./random.js";
import { GLUES, joinInputs, ODD_TEXTS, shufflePhrases, swapToken } from "./remix.js";
import { hasEntries, isFixed, isSequence, listParts, pair, typeName, withParts } from "./values.js";

/** Longer inputs are rare in tests, and are where a patch keeps its short cuts. */
const LONG_LENGTHS = [20, 40, 70, 150, 300, 600, 1_200, 2_500];
/** One long call costs as much as a hundred short ones. */
const LONG_RARITY = 6;
const MAX_INPUT_CHARACTERS = 300_000;
const MAX_PIECES = 4_000;
/** Most variations make one move, since a second often spoils the input. */
const MAX_MOVES = 3;
const JOIN_RARITY = 10;
const DISGUISE_RARITY = 12;
/** Letters, words and lines. The larger keep more of a text's grammar. */
const TEXT_UNITS = [/./gsu, /\w+|\s+|./gsu, /[^\n]*\n|[^\n]+/g];
/** Numbers in a text that no longer fit where a short cut packs them. */
const WIDE_DIGITS = ["256", "1000", "65536", "1000001", "4294967297", "9007199254740993", "100000000000000000000"];
/** A constant of the code that is this large may be what it takes every such number to be under. */
const LEAST_FIELD_LIMIT = 100;
const FIRST_IDEOGRAPH = 0x4e00;
const ODD_FRACTIONS = [0, 0.5, -0.5, 0.1, 1, -1, 1e-9, 1e9, 1e16];

export class InputVarier {
  /** Parts of known inputs, by type, to splice into others. */
  private readonly pieces = new Map<string, ProbeValue[]>();

  constructor(
    private readonly random: Random,
    private readonly constants: Constants,
    known: ProbeValue[],
    private readonly kinds: ValueKinds,
  ) {
    for (const value of random.shuffled(known)) this.collect(value);
  }

  /** `relatives` are other inputs of the same call. */
  vary(input: ProbeValue, relatives: ProbeValue[]): ProbeValue {
    const { random } = this;
    let varied = input;
    for (let moves = random.oneIn(3) ? 2 + random.below(MAX_MOVES - 1) : 1; moves > 0; moves--) {
      const next =
        relatives.length > 0 && random.oneIn(JOIN_RARITY)
          ? joinInputs(random, varied, random.pick(relatives))
          : this.move(varied, random.pick([input, ...relatives]), true);
      if (JSON.stringify(next).length <= MAX_INPUT_CHARACTERS) varied = next;
    }
    return varied;
  }

  /** The same input with one argument taken from any other call. */
  borrow(input: ProbeValue): ProbeValue {
    const borrowed = (part: ProbeValue): ProbeValue => this.random.pick(this.pieces.get(typeName(part)) ?? [part]);
    return this.editArgument(input, isSequence, borrowed) ?? input;
  }

  /** The same input with a list or a text in another kind of container. Null if it has none. */
  repack(input: ProbeValue): ProbeValue | null {
    if (this.kinds.lists.length === 0) return null;
    const kind = this.random.pick(this.kinds.lists);
    return this.editArgument(input, isSequence, (part) => ({ kind, items: listParts(part) ?? [...(part as string)] }));
  }

  /** The same input with a whole number of any magnitude as an argument. Null if it has none. */
  enlarge(input: ProbeValue): ProbeValue | null {
    const large = this.random.below(2 ** (8 + this.random.below(25)));
    return this.editArgument(
      input,
      (part) => typeof part === "number",
      (part) => (Number(part) < 0 ? -1 - large : large),
    );
  }

  /** The same input with its long parts cut short, which is quick to answer and easy to vary. */
  shorten(value: ProbeValue, length: number): ProbeValue {
    if (typeof value === "string") return [...value].slice(0, 8 * length).join("");
    const parts = listParts(value);
    if (!parts) return value;
    const kept = isFixed(value) ? parts : parts.slice(0, length);
    return withParts(
      value,
      kept.map((part) => this.shorten(part, length)),
    );
  }

  private editArgument(
    input: ProbeValue,
    suits: (part: ProbeValue) => boolean,
    edit: (part: ProbeValue) => ProbeValue,
  ): ProbeValue | null {
    if (!isFixed(input) || hasEntries(input)) return suits(input) ? edit(input) : null;
    const parts = listParts(input) ?? [];
    const places = [...parts.keys()].filter((at) => suits(parts[at] ?? null));
    if (places.length === 0) return null;
    const at = this.random.pick(places);
    return withParts(input, parts.with(at, edit(parts[at] ?? null)));
  }

  private collect(value: ProbeValue): void {
    const alike = this.pieces.get(typeName(value)) ?? [];
    this.pieces.set(typeName(value), alike);
    if (alike.length < MAX_PIECES) alike.push(value);
    for (const part of listParts(value)?.slice(0, 12) ?? []) this.collect(part);
  }

  /** `relative` stands at the same place in another input, and so is likeliest to make sense here. */
  private move(value: ProbeValue, relative: ProbeValue | undefined, isWhole = false): ProbeValue {
    const { random } = this;
    if (relative !== undefined && !isWhole && random.oneIn(8)) return relative;
    const fits = relative !== undefined && typeName(relative) === typeName(value) && !random.oneIn(4);
    const donor = fits ? relative : random.pick(this.pieces.get(typeName(value)) ?? [value]);
    if (typeof value === "boolean") return !value;
    if (typeof value === "number") {
      return random.oneIn(DISGUISE_RARITY) ? this.disguiseWhole(value) : this.moveWhole(value, donor as number);
    }
    if (typeof value === "string") return this.moveText(value, donor as string);
    const parts = listParts(value);
    if (parts) return withParts(value, this.moveParts(value, parts, listParts(donor) ?? []));
    if (value && "number" in value) return { ...value, number: this.moveFraction(value.number) };
    if (value && "bytes" in value) {
      const text = this.moveText(value.bytes, (donor as typeof value).bytes);
      return { ...value, bytes: Buffer.from(text, "latin1").toString("latin1") };
    }
    return relative ?? value;
  }

  private moveWhole(value: number, donor: number): number {
    const { random } = this;
    const moved = random.pick([
      () => value + random.pick([-2, -1, 1, 2]),
      () => random.below(12) - 2,
      () => random.below(2 * Math.abs(value) + 3),
      () => random.pick([0, 1, -1, -value, 2 * value]),
      () => donor,
      () => (random.oneIn(4) ? this.longLength() : value + 1),
    ])();
    // JSON has no negative zero.
    return Math.abs(moved) <= Number.MAX_SAFE_INTEGER ? moved || 0 : value;
  }

  /** What a short cut for whole numbers may take for one. */
  private disguiseWhole(value: number): ProbeValue {
    const kind = this.kinds.fraction;
    return this.random.pick<ProbeValue>([{ kind, number: value }, { kind, number: value + 0.5 }, value !== 0]);
  }

  private moveFraction(value: number): number {
    const { random } = this;
    const moved = random.pick([
      () => random.pick(ODD_FRACTIONS),
      () => -value,
      () => Math.round(value),
      () => (value * random.below(2_000)) / 1_000,
    ])();
    return Number.isFinite(moved) ? moved || 0 : value;
  }

  private moveText(text: string, donor: string): string {
    const { random, constants } = this;
    const letters = [...text];
    const unit = random.pick(TEXT_UNITS.slice(0, text.includes("\n") ? 3 : 2));
    const split = (whole: string): string[] => whole.match(unit) ?? [];
    const glue = random.pick(GLUES);
    const insert = (extra: string): string => {
      const at = random.oneIn(4) ? random.pick([0, letters.length]) : random.below(letters.length + 1);
      return letters.toSpliced(at, Number(random.oneIn(4)), extra).join("");
    };
    const rewrite = (pattern: RegExp, edit: (found: string) => string): string => {
      const chosen = random.below(text.match(pattern)?.length ?? 0);
      let at = 0;
      return text.replace(pattern, (found) => (at++ === chosen ? edit(found) : found));
    };
    if (random.oneIn(3)) return shufflePhrases(random, text, donor, constants.texts);
    if (random.oneIn(6)) return swapToken(random, text);
    const limits = constants.numbers.filter((number) => number >= LEAST_FIELD_LIMIT);
    if (limits.length > 0 && /\d/.test(text) && random.oneIn(4)) {
      return rewrite(/\d+/g, () => String(random.pick(limits) * (1 + random.below(3)) + random.below(3) - 1));
    }
    return random.pick([
      () => this.rearrange(split(text), split(donor)).join(""),
      () => this.rearrange(split(text), split(donor)).join(""),
      ...Object.values(ODD_TEXTS).map((odd) => () => insert(random.pick(odd))),
      () => insert(random.pick(constants.texts.length > 0 ? constants.texts : [glue])),
      () => insert(donor),
      () =>
        /^\p{L}+$/u.test(text) ? String.fromCodePoint(...this.countUp().map((at) => FIRST_IDEOGRAPH + at)) : donor,
      // Many a rule is about a name that is used twice.
      () => rewrite(/\w+/g, () => random.pick(text.match(/\w+/g) ?? [""])),
      () => rewrite(/\w+/g, (word) => word + glue + random.pick(text.match(/\w+/g) ?? [""])),
      () => (random.oneIn(2) ? text + glue + donor : donor + glue + text),
      () => rewrite(/\d{1,15}/g, (digits) => (random.oneIn(4) ? "0" : "") + Math.abs(this.moveWhole(+digits, 10))),
      () => rewrite(/\d+/g, () => (random.oneIn(2) ? random.pick(WIDE_DIGITS) : String(this.nearConstant()))),
      () => rewrite(/\p{L}+/gu, (word) => (word === word.toLowerCase() ? word.toUpperCase() : word.toLowerCase())),
      () => (random.oneIn(2) ? this.lengthen([text + glue, donor + glue], text.length + 1).join("") : donor),
    ])();
  }

  private moveParts(whole: ProbeValue, parts: ProbeValue[], donors: ProbeValue[]): ProbeValue[] {
    const { random } = this;
    const isMapping = hasEntries(whole);
    const movePart = (part: ProbeValue, donor: ProbeValue | undefined): ProbeValue => {
      if (!isMapping) return this.move(part, donor);
      const entry = listParts(part) as ProbeValue[];
      const at = isFixed(whole) ? 1 : random.below(2);
      const others = listParts(donor ?? null);
      const isRelated = others && (!isFixed(whole) || others[0] === entry[0]);
      return pair(entry.with(at, this.move(entry[at] as ProbeValue, isRelated ? others[at] : undefined)));
    };
    const moveOne = (): ProbeValue[] => {
      const at = random.below(parts.length);
      const donor = isFixed(whole) ? donors[at] : random.pick([...donors, ...parts]);
      return parts.length === 0 ? parts : parts.with(at, movePart(parts[at] as ProbeValue, donor));
    };
    if (isFixed(whole) && !isMapping && random.oneIn(4)) {
      const special = this.chooseSpecial();
      return random.pick([
        () => this.mixTypes(parts, true),
        () => parts.map((part) => (Array.isArray(part) ? this.plant(part, special) : part)),
        () => this.lengthenTogether(parts),
        () => this.lengthenTogether(parts),
      ])();
    }
    if (isFixed(whole)) return (!isMapping && random.oneIn(6) && this.makeAlike(parts)) || moveOne();
    const moveSome = (some: ProbeValue[]): ProbeValue[] =>
      some.map((part) => (random.oneIn(3) ? part : movePart(part, undefined)));
    return random.pick([
      moveOne,
      moveOne,
      () => this.rearrange(parts, donors),
      () => this.rearrange(parts, donors),
      () => this.rearrange(parts, donors),
      () => [...parts, ...moveSome(parts.slice(0, 12))],
      () => (random.oneIn(2) ? moveSome(this.lengthen(parts, 1)) : this.lengthen([...parts, ...donors], 1)),
      // Lists cannot be hashed, and are equal without being the same.
      () => (!isMapping && random.oneIn(3) ? parts.map((part) => [part]) : moveSome(parts)),
      () => (isMapping ? moveOne() : this.mixTypes(parts)),
      () =>
        !isMapping && parts.every((part) => typeof part === "number") && random.oneIn(2) ? this.countUp() : moveOne(),
      () => (isMapping ? moveOne() : this.plant(parts, this.chooseSpecial())),
    ])();
  }

  /** Two arguments that are equal, or nearly, meet every step of a comparison. Null if no two have one type. */
  private makeAlike(parts: ProbeValue[]): ProbeValue[] | null {
    const { random } = this;
    const from = random.below(parts.length);
    const model = parts[from] ?? null;
    const places = [...parts.keys()].filter((at) => at !== from && typeName(parts[at] ?? null) === typeName(model));
    if (places.length === 0) return null;
    return parts.with(random.pick(places), random.oneIn(4) ? model : this.move(model, undefined));
  }

  private chooseSpecial(): ProbeValue {
    return this.random.oneIn(4) ? this.nearConstant() : this.random.pick(this.kinds.special);
  }

  /** Once or twice, so that it also meets itself. */
  private plant(items: ProbeValue[], special: ProbeValue): ProbeValue[] {
    const once = (some: ProbeValue[]): ProbeValue[] => some.toSpliced(this.random.below(some.length + 1), 0, special);
    return this.random.oneIn(2) ? once(items) : once(once(items));
  }

  private nearConstant(): number {
    const { random, constants } = this;
    return Math.abs(random.pick([1, ...constants.numbers]) + random.below(3) - 1);
  }

  /** A short cut often waits until every argument is long. Those of one type then share items. */
  private lengthenTogether(parts: ProbeValue[]): ProbeValue[] {
    const { random } = this;
    const lists = parts.filter((part) => listParts(part)?.length && !isFixed(part));
    const length = random.pick(LONG_LENGTHS.slice(0, 3));
    const isEven = random.oneIn(2);
    return parts.map((part) => {
      if (!lists.includes(part)) return part;
      const firstType = (list: ProbeValue): string => typeName(listParts(list)?.[0] ?? null);
      const items = lists.flatMap((list) => (firstType(list) === firstType(part) ? (listParts(list) ?? []) : []));
      const count = isEven ? length : length + random.below(length);
      const drawn = Array.from({ length: count }, () => random.pick(items));
      const long = withParts(
        part,
        drawn.map((item) => (random.oneIn(2) && !listParts(item) ? this.move(item, undefined) : item)),
      );
      return JSON.stringify(long).length < MAX_INPUT_CHARACTERS ? long : part;
    });
  }

  /** Turns some whole numbers into what a table that is indexed by them would take for them, or lose. */
  private mixTypes(items: ProbeValue[], inEachList = false): ProbeValue[] {
    const { random } = this;
    const kind = this.kinds.fraction;
    const disguise = random.pick<(number: number) => ProbeValue>([
      (number) => ({ kind, number: number + 0.5 }),
      (number) => ({ kind, number }),
      (number) => (number === 0 || number === 1 ? number === 1 : number),
      String,
    ]);
    const chosen = random.below(3);
    const mix = (some: ProbeValue[], isChosen: (number: number) => boolean): ProbeValue[] =>
      some.map((item) => (typeof item === "number" && isChosen(item) ? disguise(item) : item));
    if (!inEachList) return mix(items, () => random.oneIn(3));
    // Numbers that were equal stay so.
    return items.map((list) => (Array.isArray(list) ? mix(list, (number) => Math.abs(number) % 3 === chosen) : list));
  }

  private rearrange<T>(items: T[], donors: T[]): T[] {
    const { random } = this;
    const somewhere = (): number => random.below(items.length + 1);
    const slice = (from: T[]): T[] => {
      const start = random.below(from.length);
      return from.slice(start, start + 1 + random.below(random.oneIn(2) ? 1 : from.length));
    };
    const insert = (extra: T[], at = somewhere()): T[] => [...items.slice(0, at), ...extra, ...items.slice(at)];
    return random.pick([
      () => items.toSpliced(somewhere(), 1 + random.below(3)),
      () => insert(slice(items)),
      () => insert(slice(items)),
      () => insert(slice(donors)),
      () => slice(items),
      () => items.slice(0, random.below(3)),
      () => (random.oneIn(2) ? items.toReversed() : random.shuffled(items)),
    ])();
  }

  private lengthen<T>(items: T[], lengthOfEach: number): T[] {
    const { random } = this;
    const length = random.oneIn(LONG_RARITY) ? Math.ceil(this.longLength() / lengthOfEach) : 3 + random.below(14);
    const fitting = (MAX_INPUT_CHARACTERS * items.length) / JSON.stringify(items).length;
    const count = Math.min(length, Math.floor(fitting));
    return Array.from({ length: count }, () => random.pick(items));
  }

  /** Distinct items, so that each can be told from the others in a result. */
  private countUp(): number[] {
    const numbers = [...Array(this.random.pick(LONG_LENGTHS.slice(0, 5))).keys()];
    return this.random.oneIn(2) ? numbers : this.random.shuffled(numbers);
  }

  /** Just past a number that the code mentions, or one of the usual. */
  private longLength(): number {
    const limits = this.constants.numbers.filter((number) => number >= 8 && number <= 20_000);
    const { random } = this;
    return limits.length > 0 && random.oneIn(2) ? random.pick(limits) + random.below(3) : random.pick(LONG_LENGTHS);
  }
}
