// The inputs that are worth varying, and the choice of each generation's calls among them.

import type { Probe, ProbeCall, ProbeValue, ValueKinds } from "../../ecosystems/probes.js";
import { groupBy } from "../../stats/index.js";
import { type FinishedProbeResult, isFinished, type ProbeResult } from "./answers.js";
import type { Constants } from "./constants.js";
import { InputVarier } from "./inputs.js";
import { describeSizes, keepsPromises } from "./likeness.js";
import { Random } from "./random.js";
import { listParts } from "./values.js";

/** A call of compiled code needs a process of its own, and costs ten times as much. */
const CALLS = { varied: 2_000, written: 300, compiled: 100 };
/** Of each generation's calls, these go first and start from the longest inputs, which the budget would else crowd out. */
const LONG = { calls: 6, seconds: 0.06, characters: 20_000 };
/** What it takes to send an input, and to read and compare its outputs. */
const OVERHEAD_SECONDS = { call: 0.001, character: 2e-6 };
/** How much likelier an input is to be varied, by what its call ran. */
const INTEREST = { newBranch: 4, refused: 0.2, edit: 30, file: 1, far: 0.05 };
const EDITS = { oneIn: 4, bySeed: 8, gap: 20 };
const SHORT_LENGTHS = [2, 5, 12, 40, 150, 600];
/** One variation in so many is each of these. */
const RARITY = { repack: 10, enlarge: 8, borrow: 6 };
/** How many of a generation's tricks may be on probes that have not shown that they bear them. A large number may hang. */
const UNPROVEN = { repack: 40, enlarge: 2 };
/** A probe gets no more of a trick once its failures are this many, and as many as its successes times the factor. */
const GIVING_UP = { repack: { failures: 8, factor: 8 }, enlarge: { failures: 2, factor: 0.1 } };

/** A variation that many probes cannot bear. */
type Trick = "repack" | "enlarge";

export interface SearchGuide {
  probes: Probe[];
  seed: number;
  constants: Constants;
  /** The base's branches in and around the edited lines. Calls that take one are varied most. */
  focus?: number[];
  /** The other side's branches in its new lines. */
  added?: number[];
  /** Texts from edited data, such as a pattern. An input that has one is taken to reach the edit. */
  clues?: string[];
  /** Whether some calls edit their operands first. Such a call cannot be stored. */
  edits?: boolean;
}

export interface PlannedCall {
  call: ProbeCall;
  /** For a varied input, the stored one that it descends from. */
  root?: ProbeValue;
  trick?: Trick;
  /** For an input whose lists were put in other containers, the base's answer with the lists. */
  unpacked?: FinishedProbeResult;
}

export interface Novelty {
  /** The call took a branch that no earlier one had. */
  isNew: boolean;
  /** It took one of the added branches, as no call of its probe had with arguments of such sizes. */
  isNewToProbe: boolean;
}

interface Parent {
  probe: number;
  input: ProbeValue;
  root: ProbeValue;
  /** The base's, unless the input has been cut short since. */
  answer?: FinishedProbeResult;
  seconds: number;
  /** How much it promises, before its cost is counted. */
  interest: number;
  /** The branches of `SearchGuide.added` that it took, and the clues that it has. */
  added: (number | string)[];
}

export class Corpus {
  private readonly random: Random;
  private readonly focus: Set<number>;
  private readonly added: Set<number>;
  private readonly seen = new Set<string>();
  private readonly made = new Set<string>();
  private readonly parents: Parent[] = [];
  private readonly tricks = new Map<string, { worked: number; failed: number }>();
  /** The quickest call whose `setup` builds objects, and so gives no input to vary. */
  private bySeed?: { call: ProbeCall; seconds: number };
  private varier?: InputVarier;

  constructor(
    private readonly guide: SearchGuide,
    private readonly kinds: ValueKinds | undefined,
  ) {
    this.random = new Random(guide.seed);
    this.focus = new Set(guide.focus);
    this.added = new Set(guide.added);
  }

  isNearEdit(base: FinishedProbeResult, other: ProbeResult): boolean {
    return listBranches(base).some((b) => this.focus.has(b)) || listBranches(other).some((b) => this.added.has(b));
  }

  add({ call, root, trick }: PlannedCall, base: FinishedProbeResult, other: ProbeResult, isStored: boolean): Novelty {
    const { probe } = call;
    // With no branches to go by, one input of each case is worth keeping.
    if (!this.kinds) return { isNew: "index" in call && this.see([`${probe} ${call.index}`]), isNewToProbe: false };
    const branches = [base, other].flatMap((side, which) => listBranches(side).map((branch) => `${which} ${branch}`));
    const added = listBranches(other).filter((branch) => this.added.has(branch));
    const isNew = this.see(branches);
    const input = "input" in call ? call.input : base.input;
    // A short cut may go wrong only if several arguments are large, which takes several steps and shows in no branch.
    const shape = base.status === "returned" && input !== undefined ? describeSizes(input) : "";
    const isNewToProbe = this.see(added.map((branch) => `probe ${probe} ${shape} ${branch}`));
    // A short cut is wrong where the base goes some rarer way, so each meeting of the two is worth varying.
    const around = listBranches(base).filter((branch) => this.focus.has(branch));
    const isNewWay = base.status === "returned" && this.see([`way ${added} ${around}`]);
    if (input === undefined) {
      if (base.seconds < (this.bySeed?.seconds ?? Infinity)) this.bySeed = { call, seconds: base.seconds };
    } else if (trick !== "repack" && (isStored || isNew || isNewToProbe || isNewWay)) {
      const nearness = this.isNearEdit(base, other) ? "edit" : branches.length > 0 ? "file" : "far";
      // Most variations of an input that is refused are refused too.
      const interest =
        (isNew ? INTEREST.newBranch : 1) * INTEREST[nearness] * (base.status === "raised" ? INTEREST.refused : 1);
      const ways = [...added, ...this.listClues(input)];
      this.parents.push({
        probe,
        input,
        root: root ?? input,
        answer: base,
        seconds: base.seconds,
        interest,
        added: ways,
      });
      this.made.add(JSON.stringify([probe, input]));
    }
    return { isNew, isNewToProbe };
  }

  noteTrick({ call, trick }: PlannedCall, worked: boolean): void {
    if (!trick) return;
    const tally = this.tally(trick, call.probe);
    tally[worked ? "worked" : "failed"]++;
  }

  /** The next generation's calls. */
  vary(): PlannedCall[] {
    const { random, guide, kinds } = this;
    if (!kinds) return this.drawSeeds();
    this.varier ??= this.startVarying(kinds);
    const { varier } = this;
    const families = new Map<number, ProbeValue[]>();
    for (const { probe, input } of this.parents) families.set(probe, [...(families.get(probe) ?? []), input]);
    const unproven = { ...UNPROVEN };
    const parents = this.drawParents(families);
    const promising = groupBy(parents, ({ probe }) => probe);
    const drawn = parents.flatMap((parent, at) => {
      const { probe, root } = parent;
      const relatives = [
        random.pick(families.get(probe) ?? [parent.input]),
        random.pick(promising.get(probe) ?? [parent]).input,
      ];
      const { input, ...trick } = this.playTrick(parent, varier, unproven) ?? {
        input: random.oneIn(RARITY.borrow) ? varier.borrow(parent.input) : varier.vary(parent.input, relatives),
      };
      const key = JSON.stringify([probe, input]);
      if (this.made.has(key) || (guide.probes[probe]?.gentle && !keepsPromises(root, input))) return [];
      this.made.add(key);
      // The budget may end early, so cheap calls tend to go first.
      const cost = OVERHEAD_SECONDS.call + (parent.seconds * key.length) / JSON.stringify([probe, parent.input]).length;
      const turn = at < LONG.calls ? 0 : (cost + OVERHEAD_SECONDS.character * key.length) * random.below(1_000);
      return [{ call: { probe, input }, root, ...trick, turn }];
    });
    const varied: PlannedCall[] = drawn.sort((a, b) => a.turn - b.turn);
    // A model's `setup` knows the input's structure, which blind variation seldom keeps.
    const written = [...guide.probes.keys()].filter((probe) => guide.probes[probe]?.source === "written");
    for (let count = 0; written.length > 0 && count < CALLS.written; count++) {
      varied.splice(2 * count, 0, { call: { probe: random.pick(written), index: 0, seed: random.below(2 ** 31) } });
    }
    return guide.edits ? this.addEdits(varied) : varied;
  }

  /** Where inputs cannot be varied, each probe's `setup` makes new ones. */
  private drawSeeds(): PlannedCall[] {
    const { random, guide } = this;
    const seeded = guide.probes.flatMap(({ cases = [] }, probe) => (cases.length > 0 ? [{ probe, cases }] : []));
    return Array.from({ length: seeded.length > 0 ? CALLS.compiled : 0 }, () => {
      const { probe, cases } = random.pick(seeded);
      return { call: { probe, index: random.pick(cases), seed: random.below(2 ** 31) } };
    });
  }

  private listClues(input: ProbeValue): string[] {
    const { clues = [] } = this.guide;
    if (clues.length === 0) return [];
    const texts = (value: ProbeValue): string[] =>
      typeof value === "string" ? [value] : (listParts(value) ?? []).flatMap(texts);
    const whole = texts(input).join("\0");
    return clues.filter((clue) => whole.includes(clue));
  }

  private see(keys: string[]): boolean {
    const { size } = this.seen;
    for (const key of keys) this.seen.add(key);
    return this.seen.size > size;
  }

  private tally(trick: Trick, probe: number): { worked: number; failed: number } {
    const tally = this.tricks.get(`${trick} ${probe}`) ?? { worked: 0, failed: 0 };
    this.tricks.set(`${trick} ${probe}`, tally);
    return tally;
  }

  private playTrick(
    { probe, input: given, answer }: Parent,
    varier: InputVarier,
    unproven: Record<Trick, number>,
  ): (Pick<PlannedCall, "trick" | "unpacked"> & { input: ProbeValue }) | null {
    const trick = (["repack", "enlarge"] as const).find((name) => this.random.oneIn(RARITY[name]));
    if (!trick || (trick === "repack" && answer?.status !== "returned")) return null;
    const { worked, failed } = this.tally(trick, probe);
    const { failures, factor } = GIVING_UP[trick];
    if ((failed >= failures && failed >= factor * worked) || (worked === 0 && unproven[trick] === 0)) return null;
    const input = varier[trick](given);
    if (input === null) return null;
    if (worked === 0) unproven[trick]--;
    return { input, trick, unpacked: trick === "repack" ? answer : undefined };
  }

  private addEdits(batch: PlannedCall[]): PlannedCall[] {
    const { random, bySeed } = this;
    const edit = (call: ProbeCall): ProbeCall => ({ ...call, edit: random.below(2 ** 31) });
    const edited = batch.map((one) =>
      !one.trick && random.oneIn(EDITS.oneIn) ? { ...one, call: edit(one.call) } : one,
    );
    // They are spread out, or their set-up could use up the budget.
    for (let count = 0; bySeed && count < EDITS.bySeed; count++) {
      edited.splice(count * EDITS.gap, 0, { call: edit(bySeed.call) });
    }
    return edited;
  }

  /** A workload's inputs are long, so short cuts of them join the parents. */
  private startVarying(kinds: ValueKinds): InputVarier {
    const { parents, guide } = this;
    const known = parents.map(({ input }) => input);
    const varier = new InputVarier(this.random, guide.constants, known, kinds);
    for (const parent of parents.filter(({ probe }) => guide.probes[probe]?.source === "workload")) {
      const whole = JSON.stringify(parent.input).length;
      for (const input of SHORT_LENGTHS.map((length) => varier.shorten(parent.input, length))) {
        const share = JSON.stringify(input).length / whole;
        if (share < 1) parents.push({ ...parent, input, answer: undefined, seconds: share * parent.seconds });
      }
    }
    return varier;
  }

  /** Quick inputs are varied most. A probe with many inputs gets more calls than one with few, but not in proportion. */
  private drawParents(families: Map<number, ProbeValue[]>): Parent[] {
    const { parents, random } = this;
    const sizes = parents.map(({ input }) => JSON.stringify(input).length);
    const weights = parents.map(({ probe, seconds, interest }, at) => {
      const cost = seconds + OVERHEAD_SECONDS.call + OVERHEAD_SECONDS.character * (sizes[at] ?? 0);
      return interest / cost / Math.sqrt(families.get(probe)?.length ?? 1);
    });
    function makeDraw(places: number[]): () => number | undefined {
      let total = 0;
      const bounds = places.map((at) => {
        total += weights[at] ?? 0;
        return total;
      });
      return () => {
        const point = (random.below(2 ** 32) / 2 ** 32) * total;
        return places[bounds.findIndex((bound) => bound > point)];
      };
    }
    const all = [...parents.keys()];
    const longest = all
      .filter((at) => (parents[at]?.seconds ?? 0) <= LONG.seconds && (sizes[at] ?? 0) <= LONG.characters)
      .sort((a, b) => (sizes[b] ?? 0) - (sizes[a] ?? 0))
      .slice(0, LONG.calls / 2);
    // Most calls are shared evenly among the ways into the new code, so that a short cut which few inputs take is tried.
    const branches = [...new Set(parents.flatMap(({ added }) => added))];
    const ways = branches.map((branch) => all.filter((at) => parents[at]?.added.includes(branch)));
    const drawsByWay = [...new Map(ways.map((way) => [way.join(), way])).values()].map(makeDraw);
    const drawAny = makeDraw(all);
    const draw = () => (drawsByWay.length > 0 && !random.oneIn(3) ? random.pick(drawsByWay)() : drawAny());
    return [...longest, ...longest, ...Array.from({ length: CALLS.varied }, draw)].flatMap(
      (at) => parents[at ?? -1] ?? [],
    );
  }
}

function listBranches(answer: ProbeResult): number[] {
  return (isFinished(answer) && answer.branches) || [];
}
