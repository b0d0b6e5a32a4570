// Edits the tests that compile with the base and not with the expert, a declaration at a time, so that all others still run.

import { posix } from "node:path";
import type { Recipe, TestEdits } from "../../recipe.js";
import { applySplices, type Splice } from "../mutation/edits.js";
import {
  addItems,
  type ChangeReaders,
  type CompileError,
  findNamesake,
  findTwin,
  type TestCode,
  type TestItem,
} from "./test-code.js";
import { findFailedTargets } from "./toolchain.js";

type Side = "base" | "expert";

interface Blame {
  path: string;
  item: TestItem;
  /** It is as the base has it, and was not taken from the commit. */
  isOriginal: boolean;
  error: CompileError;
}

/** It follows one draft through its failed builds. */
export class TestMender {
  private readonly edits: TestEdits = { files: {}, broken: [], mended: [], added: [] };
  /** The files that have been given the commit's new items. */
  private readonly extended = new Set<string>();
  /** Until then, a test that does not compile is none of the change's doing. */
  private baseHasBuilt = false;

  constructor(
    private readonly code: TestCode,
    private readonly change: ChangeReaders,
  ) {}

  addEdits(recipe: Recipe): Recipe {
    const isEdited = this.edits.broken.length + Object.keys(this.edits.files).length > 0;
    return isEdited ? { ...recipe, test_edits: structuredClone(this.edits) } : recipe;
  }

  /** False if no test's declaration is to blame. The failed targets can then only be given up, and their tests are broken. */
  async mend(recipe: Recipe, log: string, side: Side): Promise<boolean> {
    this.baseHasBuilt ||= side === "expert";
    if (!this.baseHasBuilt) return false;
    const errors = this.code.readErrors(log, recipe);
    const blames: Blame[] = [];
    for (const error of errors) blames.push(...(await this.blame(error, recipe, side)));
    for (const path of new Set(blames.map((blame) => blame.path))) {
      const own = blames.filter((blame) => blame.path === path);
      await this.mendFile(path, await this.read(path, recipe), own, side);
    }
    if (blames.length > 0) return true;
    const lost = findFailedTargets(log).filter((target) => this.code.holdsTests(target, recipe));
    for (const test of lost) this.edits.broken.push({ test, message: errors[0]?.message ?? "It does not compile." });
    return false;
  }

  private async read(path: string, { files = {} }: Recipe): Promise<string> {
    return this.edits.files[path] ?? files[path] ?? this.change.base.text(path);
  }

  private async blame(error: CompileError, recipe: Recipe, side: Side): Promise<Blame[]> {
    const { code, change } = this;
    const found: Blame[] = [];
    for (const { path, line, column } of error.places) {
      const text = await this.read(path, recipe);
      const source = await (side === "base" ? change.base : change.later).text(path);
      // As makeTrees and the build have placed them, one after the other.
      const unedited = code.placeTests?.(path, await change.base.text(path), source);
      const compiled = (unedited && code.placeTests?.(path, text, unedited)) ?? text;
      const at = compiled.split("\n", line - 1).reduce((length, each) => length + each.length + 1, column - 1);
      const there = code.listItems(path, compiled).findLast(({ from, to }) => from <= at && at < to);
      if (!there) continue;
      const items = code.listItems(path, text);
      const originals = code.listItems(path, await change.base.text(path));
      // One error may stand for several imports.
      const isNamed = ({ kind, scope, name }: TestItem): boolean =>
        kind === "import" && scope === there.scope && error.missing.includes(/\w*$/.exec(name)?.[0] ?? "");
      for (const item of [findTwin(items, there) ?? [], there.kind === "import" ? items.filter(isNamed) : []].flat()) {
        found.push({ path, item, isOriginal: findTwin(originals, item) !== undefined, error });
      }
    }
    // Of two that clash, the commit's gives way.
    const first = found.find(({ isOriginal }) => !isOriginal) ?? found[0];
    return found.filter((blame) => blame === first || (blame.item.kind === "import" && first?.item.kind === "import"));
  }

  /** An item gives way to the commit's version of it, and goes if there is none or if that does not compile either. */
  private async mendFile(path: string, text: string, blames: Blame[], side: Side): Promise<void> {
    const { code, change, edits } = this;
    const originals = code.listItems(path, await change.base.text(path));
    const laterText = await change.later.text(path);
    const newer = code.listItems(path, laterText);
    const present = code.listItems(path, text);
    const fresh = newer.filter((item) => item.kind !== "benchmark" && !findNamesake([...originals, ...present], item));
    const splices: Splice[] = [];
    let added: TestItem[] = [];
    let done = 0;
    for (const { item, isOriginal } of blames.toSorted((a, b) => a.item.from - b.item.from)) {
      if (item.from < done) continue;
      done = item.to;
      const test = `${path}::${item.scope}${item.name}`;
      const cut = { from: item.from, to: item.to, text: "" };
      if (!isOriginal || item.kind === "benchmark") {
        splices.push(cut);
        continue;
      }
      // With the base, it fails only for an earlier edit here, which has been judged.
      const inside = blames.filter((blame) => item.from <= blame.item.from && blame.item.to <= item.to);
      const errors = side === "expert" ? inside.map(({ error }) => error) : [];
      const unexcused = await this.findUnexcused(path, errors);
      if (unexcused) {
        edits.broken.push({ test, message: unexcused.message });
        splices.push(cut);
        continue;
      }
      if (item.kind === "test" && !edits.mended.includes(test)) edits.mended.push(test);
      if (!this.extended.has(path)) added = fresh;
      const namesake = findNamesake(newer, item);
      if (namesake && namesake.text !== item.text) splices.push({ ...cut, text: namesake.text });
      // One that the commit leaves as it is may need only a new import or helper.
      else if (!namesake || added.length === 0) splices.push(cut);
    }
    if (added.length > 0) this.extended.add(path);
    edits.added.push(...added.flatMap(({ kind, scope, name }) => (kind === "test" ? `${path}::${scope}${name}` : [])));
    const mended = addItems(code, path, applySplices(text, splices), added);
    // An empty text would remove the file.
    edits.files[path] = (code.dropUnusedImports?.(path, mended, [text, laterText]) ?? mended) || "\n";
  }

  /** The only excuse is a private name that the commit removed, and only if the commit saw to the tests. */
  private async findUnexcused(path: string, errors: CompileError[]): Promise<CompileError | undefined> {
    for (const error of errors) {
      if (error.missing.length === 0) return error;
      for (const name of error.missing) if (name && !(await this.code.wasPrivate(name, this.change))) return error;
    }
    return errors.length === 0 || (await this.editsTestsBeside(path)) ? undefined : errors[0];
  }

  /** A test is also mended by moving what it uses into another file of tests. */
  private async editsTestsBeside(path: string): Promise<boolean> {
    const { base, later } = this.change;
    for (const file of new Set([...base.files, ...later.files])) {
      if (posix.dirname(file) !== posix.dirname(path) || posix.extname(file) !== posix.extname(path)) continue;
      const [before, after] = [await base.text(file), await later.text(file)];
      const join = (text: string): string => JSON.stringify(this.code.listItems(file, text).map((item) => item.text));
      if (before !== after && join(before) !== join(after)) return true;
    }
    return false;
  }
}
