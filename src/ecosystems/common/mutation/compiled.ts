// Finds edits in Go, Rust, C and C++. Nothing is profiled, so loops and the expert's change stand in for time.

import type { SyntaxNode } from "@lezer/common";
import { lineAt } from "../../../io/text.js";
import { takeTurns } from "../../../stats/index.js";
import type { Mutant, MutantRequest, ProposeMutants } from "../../mutants.js";
import type { ChangedCode } from "../../trees.js";
import { listRemovedLines, parseDiff } from "../diff.js";
import { descendants, listChildren, sliceText } from "../syntax/grammar.js";
import { findLanguage, parseTree } from "../syntax/index.js";
import { chooseMutants, DOUBTFUL } from "./choose.js";
import { type Definition, DIALECTS, type LanguageSyntax } from "./dialects.js";
import {
  type EditForm,
  findChange,
  insertAt,
  type MutationSurvey,
  type SourceEdit,
  type Splice,
  type SurveyedFunction,
  surround,
} from "./edits.js";

const MOST_EDITED = 40;
/** How many functions are watched, and how many that run are enough. */
const WATCHED = { most: 16, running: 2 };
const COSTLY_CALL = /^[^(]*(sort|dedup|uniq|normali[sz]e|valid|verif|check|copy|cpy|move|clear|memset|retain|reverse)/i;
/** Leaving these out breaks the program, or its build, before it gives a wrong value. */
const VITAL_CALL = /^[^(=]*(panic|unreachable|exit|abort|free|delete|lock|close|wait|done|(in|de)cref|alloc|THREADS)/i;
const CALLED_NAME = /\b\w+(?=(?:(?:::)?<[^()]*>)?\()/g;
const ITERATOR = /\.(iter|iter_mut|into_iter|chars|bytes|lines|windows|chunks|split\w*|values|keys)$/;

export const proposeCompiledMutants: ProposeMutants = async (_base, request) => {
  const survey = await surveyCompiled(request);
  const proposals = await chooseMutants(survey, request.changed);
  const running = await chooseSavers(await leaveOutUnrun(survey, request), request);
  return { ...proposals, mutants: running.length > 0 ? running : proposals.mutants };
};

/** Every other one is of code that the expert does without, since a solver finds the time there too. */
async function chooseSavers(survey: MutationSurvey, { changed, patch = "" }: MutantRequest): Promise<Mutant[]> {
  const all = takeTurns([await chooseInReplacedCode(survey, patch), (await chooseMutants(survey, changed)).mutants]);
  return [...new Map(all.map((mutant) => [mutant.text, mutant])).values()];
}

/** A mutant saves nothing in a function that the target does not run. Each question is a sample, so few are asked. */
async function leaveOutUnrun(whole: MutationSurvey, request: MutantRequest): Promise<MutationSurvey> {
  let survey = whole;
  const running: SurveyedFunction[] = [];
  for (let asked = 0; request.runs && asked < WATCHED.most && running.length < WATCHED.running; asked++) {
    const owners = (await chooseSavers(survey, request)).flatMap(
      ({ path, first_line }) =>
        whole.functions.find(
          (one) => one.path === path && one.first_line <= first_line && first_line <= one.last_line,
        ) ?? [],
    );
    const next = owners.find((owner) => !running.includes(owner));
    if (!next) break;
    const { own: _own, callers: _callers, ...place } = next;
    if (await request.runs([{ ...place, direct: true }])) running.push(next);
    else survey = { ...survey, edits: survey.edits.filter(({ owner }) => owner !== next) };
  }
  return survey;
}

/** That is the lines which the patch takes out, and the functions that they call and its new lines do not. */
async function chooseInReplacedCode(survey: MutationSurvey, patch: string): Promise<Mutant[]> {
  const removed = listRemovedLines(patch);
  const lines = parseDiff(patch).flatMap(({ hunks }) => hunks.flatMap((hunk) => hunk.lines));
  const listCalls = (wanted: string): Set<string> =>
    new Set(lines.flatMap(({ sign, text }) => (sign === wanted && text.match(CALLED_NAME)) || []));
  const [before, after] = [listCalls("-"), listCalls("+")];
  const edits = survey.edits.filter(({ form, owner, from, to, promise }) => {
    if (promise <= DOUBTFUL) return false;
    const name = shortenName(owner);
    if (before.has(name) && !after.has(name)) return true;
    const text = survey.texts.get(owner.path) ?? "";
    const [first, last] = [lineAt(text, from), lineAt(text, to - 1)];
    return form !== "exit" && removed.get(owner.path)?.some((line) => first <= line && line <= last);
  });
  return (await chooseMutants({ ...survey, edits }, [])).mutants;
}

function shortenName({ name }: SurveyedFunction): string {
  return /\w+$/.exec(name)?.[0] ?? "";
}

/** The files of a language that hold changed functions, or failing that those of the change. */
export async function readEditedFiles(
  { source, tree, changed, paths = [] }: MutantRequest,
  isOwn: (path: string) => boolean,
): Promise<Map<string, string>> {
  const holding = changed.map(({ path }) => path).filter(isOwn);
  const texts = new Map<string, string>();
  for (const path of new Set(holding.length > 0 ? holding : paths.filter(isOwn))) {
    const data = await source.readFile(tree, path);
    if (data) texts.set(path, data.toString());
  }
  return texts;
}

/** A function's text, and how to find its edits. */
interface Candidate {
  owner: SurveyedFunction;
  code: string;
  findEdits(): SourceEdit[];
}

/** Links functions by the names that they mention, and edits the changed ones, then their callers and callees. */
export function surveyNeighbours(all: Candidate[], texts: Map<string, string>, changed: ChangedCode[]): MutationSurvey {
  const rank = ({ owner }: Candidate) => Number(findChange(owner, changed)?.direct);
  const own = all.filter(({ owner }) => findChange(owner, changed)).sort((a, b) => rank(b) - rank(a));
  const words = new Map(all.map((each) => [each, new Set(each.code.match(/\w+/g))]));
  const calls = (caller: Candidate, callee: Candidate) =>
    caller !== callee && words.get(caller)?.has(shortenName(callee.owner));
  const near = all.filter((each) => own.slice(0, MOST_EDITED).some((one) => calls(each, one) || calls(one, each)));
  const edited = [...new Set(own.length > 0 ? [...own, ...near] : all)].slice(0, MOST_EDITED);
  for (const callee of edited) {
    callee.owner.callers = edited.filter((caller) => calls(caller, callee)).map(({ owner }) => owner);
  }
  const functions = edited.map(({ owner }) => owner);
  return { functions, edits: edited.flatMap((each) => each.findEdits()), texts, notes: [] };
}

export async function surveyCompiled(request: MutantRequest): Promise<MutationSurvey> {
  const texts = await readEditedFiles(request, (path) => findLanguage(path) !== null);
  const all = [...texts].flatMap(([path, text]) => {
    const tree = parseTree(path, text);
    if (!tree) return [];
    const dialect = DIALECTS[tree.language];
    return tree.grammar.items(tree.root, text).flatMap(({ node: whole, name }) => {
      const [node] = descendants(whole, dialect.definition);
      const body = listChildren(node ?? null).find((child) => dialect.block.test(child.name));
      if (name === null || !node || !body) return [];
      const lines = { first_line: lineAt(text, whole.from), last_line: lineAt(text, whole.to - 1) };
      const owner: SurveyedFunction = { path, name, ...lines, own: null, callers: [] };
      return [{ owner, code: sliceText(body, text), findEdits: () => findEdits(owner, dialect, { node, body, text }) }];
    });
  });
  return surveyNeighbours(all, texts, request.changed);
}

function findEdits(owner: SurveyedFunction, dialect: LanguageSyntax, definition: Definition): SourceEdit[] {
  const { node, body, text } = definition;
  const hasResult = dialect.hasResult(definition);
  const edits: SourceEdit[] = [];
  function add(form: EditForm, { from, to }: SyntaxNode, splices: Splice[], promise: number): void {
    const preamble = insertAt(node.from, dialect.preamble);
    edits.push({ form, owner, from, to, splices: [preamble, ...splices], share: null, promise: Math.min(1, promise) });
  }

  /** `isFinal` says that nothing follows in the function, so that the compiler looks here for its result. */
  function visit(block: SyntaxNode, loops: SyntaxNode[], isFinal: boolean): void {
    const statements = listChildren(block).filter(({ name }) => /^[A-Z]/.test(name) && !name.endsWith("Comment"));
    for (const statement of statements) {
      const inner = unwrap(statement);
      const isLast = statement === statements.at(-1);
      const isLoop = dialect.loop.test(inner.name);
      const givesValue = isLast && ((isFinal && hasResult) || isRustValue(statement, inner, text));
      if (!givesValue && isWhole(statement, text)) addEdits(statement, inner, loops);
      for (const nested of listChildren(inner).flatMap((child) => descendants(child, dialect.block))) {
        const isBranch = dialect.branch.test(inner.name);
        visit(nested, isLoop ? [...loops, inner] : loops, isFinal && isLast && isBranch);
      }
      if (dialect.block.test(inner.name)) visit(inner, loops, isFinal && isLast);
    }
  }

  function addEdits(statement: SyntaxNode, inner: SyntaxNode, loops: SyntaxNode[]): void {
    const code = sliceText(inner, text);
    const skip = surround(statement, `if ${dialect.never} { `, " }");
    const depth = loops.length + measureLoopDepth(inner, dialect);
    const caution = loops.some((loop) => advances(inner, loop, text)) ? 0.1 : 1;
    if (dialect.loop.test(inner.name)) {
      const promise = caution * (0.6 + 0.2 * depth);
      add("loop", statement, skip, promise);
      const cut = cutLoop(statement, inner, dialect);
      if (cut) add("cut", statement, cut, promise);
      add("effect", statement, cut ?? skip, 0.3 * caution);
    } else if (dialect.branch.test(inner.name)) {
      const checksError = /^[^{]*(err != nil|== NULL|< 0\)|\{\s*(return Err|throw|panic))/.test(code);
      add("branch", statement, skip, caution * (checksError ? 0.1 : 0.3 + 0.15 * depth));
    } else if (dialect.effect.test(inner.name) && !VITAL_CALL.test(code)) {
      const promise = caution * ((code.includes("(") ? 0.35 : 0.1) + 0.1 * depth);
      if (COSTLY_CALL.test(code)) add("shortcut", statement, skip, caution * 0.7);
      else add("statement", statement, skip, promise);
      add("effect", statement, skip, caution * (hasResult ? 0.5 : 0.8) * (loops.length > 0 ? 1 : 0.7));
    }
  }

  visit(body, [], true);
  // Much of Rust's looping is in chains of iterators.
  body.cursor().iterate(({ name, node: call }) => {
    const isChained = name === "CallExpression" && call.parent?.name === "FieldExpression";
    if (dialect === DIALECTS.rust && isChained && ITERATOR.test(sliceText(call.firstChild, text))) {
      add("cut", call, [insertAt(call.to, ".take(1)")], 0.8);
    }
  });
  const exit = dialect.exit(definition);
  // In a block of its own, the body may still begin with declarations, as old C demands.
  if (exit) add("exit", body, surround(body, `{ ${exit} `, " }"), 0.8);
  const spoiling = hasResult ? dialect.spoil(definition) : [];
  if (spoiling.length > 0) add("result", body, spoiling, 1);
  return edits;
}

function unwrap(statement: SyntaxNode): SyntaxNode {
  if (statement.name === "LabeledStatement") return unwrap(statement.lastChild ?? statement);
  return statement.name === "ExpressionStatement" ? (statement.firstChild ?? statement) : statement;
}

/** A block's last expression is its value, unless it is of a kind that has none. */
function isRustValue(statement: SyntaxNode, inner: SyntaxNode, text: string): boolean {
  if (text[statement.to - 1] === ";" || !/Expression$|^MacroInvocation$/.test(inner.name)) return false;
  return !/^(For|While)Expression$/.test(inner.name) && (inner.name !== "IfExpression" || !!inner.getChild("else"));
}

/** False where a macro misled the parser, where a pragma is tied to it, or where others may jump into it. */
function isWhole(statement: SyntaxNode, text: string): boolean {
  const code = sliceText(statement, text);
  const count = (pattern: RegExp) => code.match(pattern)?.length ?? 0;
  const before = text.slice(Math.max(0, statement.from - 200), statement.from);
  const isJumpedTo = statement.name === "LabeledStatement" && /\bgoto\b/.test(sliceText(statement.parent, text));
  const isBalanced = count(/^\s*#\s*if/gm) === count(/^\s*#\s*endif/gm) && count(/\{/g) === count(/\}/g);
  const isMisread = descendants(statement, /^⚠$/).length > 0 && !(isBalanced && /[;}]$/.test(code));
  return !isMisread && !isJumpedTo && !/#\s*pragma.*\n\s*$/.test(before);
}

function measureLoopDepth(node: SyntaxNode, dialect: LanguageSyntax): number {
  const below = Math.max(0, ...listChildren(node).map((child) => measureLoopDepth(child, dialect)));
  return below + Number(dialect.loop.test(node.name));
}

/** Without it, a loop that has no counter of its own might never end. */
function advances(statement: SyntaxNode, loop: SyntaxNode, text: string): boolean {
  const header = sliceText(loop, text)
    .split(loop.name === "DoStatement" ? /^[\s\S]*\}/ : /\{[\s\S]*/)
    .join("");
  if (/\b(range|in)\b|;.*;.*\w|\s:\s/s.test(header)) return false;
  const code = sliceText(statement, text);
  const changed = [...code.matchAll(/(\w+)\s*(?:[-+*/>]*=(?!=)|\+\+|--|\.(?:pop|next))|(?:\+\+|--)(\w+)/g)];
  const tested = new Set(header.match(/\w+/g));
  return /\b(break|return)\b/.test(code) || changed.some(([, name, other]) => tested.has(name ?? other ?? ""));
}

function cutLoop(
  statement: SyntaxNode,
  loop: SyntaxNode,
  { counting: [declare, leave] }: LanguageSyntax,
): Splice[] | null {
  const body = loop.name === "DoStatement" ? loop.firstChild?.nextSibling : loop.lastChild;
  if (!body || body.name === ")" || body.type.isError) return null;
  const [open, close] = surround(statement, `{ ${declare} `, " }") as [Splice, Splice];
  return [open, ...surround(body, `{ ${leave} `, " }"), close];
}
