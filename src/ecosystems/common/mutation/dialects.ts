// How Go, Rust and C++ write each edit. Code is guarded and never removed, so that its names are still used.

import type { SyntaxNode } from "@lezer/common";
import { descendants, listChildren, sliceText } from "../syntax/grammar.js";
import type { Language } from "../syntax/index.js";
import { insertAt, type Splice, surround } from "./edits.js";

/** A function's syntax. */
export interface Definition {
  node: SyntaxNode;
  body: SyntaxNode;
  text: string;
}

export interface LanguageSyntax {
  definition: RegExp;
  /** The nodes that hold statements. The first in a definition is its body. */
  block: RegExp;
  loop: RegExp;
  branch: RegExp;
  /** Statements that are run for their effect. */
  effect: RegExp;
  /** A condition that is always false. */
  never: string;
  /** Declares the counter of a loop that is cut, and leaves the loop on its second pass. */
  counting: [string, string];
  /** Goes before an edited function. */
  preamble: string;
  hasResult(definition: Definition): boolean;
  /** A statement that returns an empty value, or null if the type has none that is known. */
  exit(definition: Definition): string | null;
  /** Alters what the function returns. Empty if its type is not known. */
  spoil(definition: Definition): Splice[];
}

function lookUp(table: [RegExp, string][], type: string): string | null {
  return table.find(([pattern]) => pattern.test(type))?.[1] ?? null;
}

const GO_SPOILERS: [RegExp, string][] = [
  [/^bool$/, "V = !V"],
  [/^(u?int\d*|float\d+|byte|rune|time\.Duration)$/, "V++"],
  [/^string$/, 'V += "0"'],
  [/^\[\](u?int\d*|float\d+|byte|rune)$/, "if len(V) > 0 { V = append(V[:0:0], V...); V[len(V)-1]++ }"],
  [/^\[\]/, "if len(V) > 0 { V = V[:len(V)-1] }"],
  [/^map\[/, "for key := range V { delete(V, key); break }"],
];

function readGoResults({ node, body, text }: Definition) {
  const parts = listChildren(node);
  const own = parts.filter(({ name }) => name === "Parameters")[node.name === "MethodDecl" ? 1 : 0];
  const list = own?.nextSibling && own.nextSibling.from < body.from ? own.nextSibling : null;
  const entries = list?.name === "Parameters" ? list.getChildren("Parameter") : list ? [list] : [];
  const results = entries.map((entry) => ({
    name: entry === list ? "" : sliceText(entry.getChild("DefName"), text),
    type: sliceText(entry === list ? entry : entry.lastChild, text),
  }));
  return { list, results };
}

const go: LanguageSyntax = {
  definition: /^(Function|Method)Decl$/,
  block: /^(Block|SwitchBlock)$/,
  loop: /^ForStatement$/,
  branch: /^(If|Switch|TypeSwitch)Statement$/,
  effect: /^(ExprStatement|Assignment|IncDecStatement)$/,
  never: "false",
  counting: ["cutPasses := 0;", "if cutPasses++; cutPasses > 1 { break };"],
  preamble: "",
  hasResult: (definition) => readGoResults(definition).results.length > 0,
  exit(definition) {
    const { results } = readGoResults(definition);
    return `if true { return ${results.flatMap(({ name, type }) => (name ? [] : `*new(${type})`)).join(", ")} };`;
  },
  spoil(definition) {
    const { list, results } = readGoResults(definition);
    const spoiled = results.find(({ name, type }) => name !== "_" && lookUp(GO_SPOILERS, type));
    if (!list || !spoiled) return [];
    const change = lookUp(GO_SPOILERS, spoiled.type)?.replaceAll("V", spoiled.name || "spoiled");
    const deferred = insertAt(definition.body.from + 1, ` defer func() { ${change} }();`);
    const named = results.map((each) => `${each === spoiled ? "spoiled" : "_"} ${each.type}`);
    return spoiled.name ? [deferred] : [{ from: list.from, to: list.to, text: `(${named.join(", ")})` }, deferred];
  },
};

const RUST_WRAPPER = /^(?:\w+::)*(Option|\w*Result)<\s*((?:[^<>,]|<(?:[^<>]|<[^<>]*>)*>)+?)\s*(?:,.*)?>$/s;
const RUST_DEFAULTS =
  /^(\(\)|bool|char|[iuf]\d+|[iu]size|&('\w+ )?(str|\[.*\])|(\w+::)*(String|(Vec|VecDeque|\w*Map|\w*Set|Option|Cow)<.*>))$/s;
/** `V` is a mutable reference. */
const RUST_SPOILERS: [RegExp, string][] = [
  [/^bool$/, "*V = !*V;"],
  [/^([iu]\d+|[iu]size)$/, "*V ^= 1;"],
  [/^f\d+$/, "*V = *V * 1.5 + 1.0;"],
  [/^String$/, "V.push('0');"],
  [/^Cow<.*str>$/, "V.to_mut().push('0');"],
  [/^&('\w+ )?str$/, "let mut rest = V.chars(); rest.next(); *V = rest.as_str();"],
  [/^&('\w+ )?\[[^;]*\]$/, "if !V.is_empty() { *V = &V[1..]; }"],
  [/^Vec</, "V.pop();"],
  [/^VecDeque</, "V.pop_back();"],
  [/^(\w+::)*\w*(Map|Set)</, "V.clear();"],
  [/^(\w+::)*Ordering$/, "*V = V.reverse();"],
];

function readRustResult({ node, text }: Definition): string {
  return sliceText(node.getChild("->")?.nextSibling, text).replace(/\s+/g, " ") || "()";
}

function writeRustSpoiler(type: string): string | null {
  const [, wrapper, inner = ""] = RUST_WRAPPER.exec(type) ?? [];
  if (!wrapper) return lookUp(RUST_SPOILERS, type);
  const change = writeRustSpoiler(inner);
  if (change) return `if let ${wrapper === "Option" ? "Some" : "Ok"}(V) = V { ${change} }`;
  return wrapper === "Option" ? "*V = None;" : null;
}

const rust: LanguageSyntax = {
  definition: /^FunctionItem$/,
  block: /^Block$/,
  loop: /^(For|While|Loop)Expression$/,
  branch: /^(If|Match)Expression$/,
  effect: /^(Call|Assignment|Try|Await)Expression$|^MacroInvocation$/,
  never: "false",
  counting: ["let mut cut_passes = 0;", "cut_passes += 1; if cut_passes > 1 { break; }"],
  preamble: "#[allow(unused)] ",
  hasResult: (definition) => readRustResult(definition) !== "()",
  exit(definition) {
    const type = readRustResult(definition);
    const [, wrapper = "", inner = "()"] = RUST_WRAPPER.exec(type) ?? [];
    if (RUST_DEFAULTS.test(type)) return "if true { return Default::default(); }";
    const isResult = wrapper !== "" || /Result$/.test(type);
    return isResult && RUST_DEFAULTS.test(inner) ? "if true { return Ok(Default::default()); }" : null;
  },
  spoil(definition) {
    const type = readRustResult(definition);
    const change = writeRustSpoiler(type)?.replace(/\bV\b/g, "value");
    if (!change) return [];
    const declared = /\bimpl\b/.test(type) ? "" : `: ${type}`;
    const [before, after] = [`{ let mut spoiled${declared} = `, `; { let value = &mut spoiled; ${change} } spoiled }`];
    const returns = descendants(definition.body, /^ReturnExpression$/, /^(Closure|Async|FunctionItem)/);
    const values = returns.flatMap(({ firstChild }) => firstChild?.nextSibling ?? []);
    return [definition.body, ...values].flatMap((value) => surround(value, before, after));
  },
};

const C_NUMBER =
  /^((un)?signed|short|long|int|char|float|double|(std::)?(u?int\w*_t|s?size_t|ptrdiff_t)|Py_ssize_t|npy_(u?int\w*|double)|[ui]\d+| )+$/;
const C_CONTAINER = /^(std::)?(w?string|(vector|deque|list)<.*>)$/s;

function readCResult({ node, text }: Definition): string {
  const [declarator] = descendants(node, /^FunctionDeclarator$/);
  const trailing = sliceText(declarator?.getChild("TrailingReturnType"), text).replace("->", "");
  return (trailing || text.slice(node.from, declarator?.from))
    .replace(/\[\[.*?\]\]|\b(static|inline|extern|virtual|explicit|friend|const|constexpr|[A-Z_]{4,})\b/g, "")
    .replace(/\s+/g, " ")
    .trim();
}

const cpp: LanguageSyntax = {
  definition: /^FunctionDefinition$/,
  block: /^(CompoundStatement|CaseStatement)$/,
  loop: /^(ForStatement|ForRangeLoop|WhileStatement|DoStatement)$/,
  branch: /^(If|Switch)Statement$/,
  effect: /^(Call|Assignment|Update|Binary)Expression$/,
  never: "(0)",
  counting: ["int cut_passes = 0;", "if (cut_passes++) { break; }"],
  preamble: "",
  hasResult: (definition) => !/^$|\bvoid$/.test(readCResult(definition)),
  exit(definition) {
    const type = readCResult(definition);
    if (!cpp.hasResult(definition)) return "if (1) { return; }";
    if (C_NUMBER.test(type) || /^_?[bB]ool$/.test(type)) return "if (1) { return 0; }";
    return C_CONTAINER.test(type) || /^std::\w+<.*>$/s.test(type) ? "if (1) { return {}; }" : null;
  },
  spoil(definition) {
    const { body, text } = definition;
    const type = readCResult(definition);
    const returns = descendants(body, /^ReturnStatement$/, /^LambdaExpression$/);
    return returns.flatMap(({ firstChild }) => {
      const value = firstChild?.nextSibling;
      if (!value || value.type.isError) return [];
      if (/^_?[bB]ool$/.test(type)) return surround(value, " !(", ")");
      if (C_NUMBER.test(type)) return surround(value, ` (${type})((`, ") + 1)");
      if (C_CONTAINER.test(type)) {
        return surround(
          value,
          ` [](${type} spoiled) { if (!spoiled.empty()) spoiled.pop_back(); return spoiled; }(`,
          ")",
        );
      }
      const boxed = /^Py(Long|Float|Bool)_From(?!.*(String|Ptr|Object))/.exec(sliceText(value.firstChild, text));
      const argument = boxed && value.getChild("ArgumentList");
      if (!argument) return [];
      return boxed[1] === "Bool" ? surround(argument, "(!", ")") : surround(argument, "(", " + 1)");
    });
  },
};

export const DIALECTS: Record<Language, LanguageSyntax> = { go, rust, cpp };
