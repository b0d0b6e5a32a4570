// What mining reads: a file's role, which changes are Node's, and what a line of source tells.

import { hasFileAbove } from "../common/tree-reader.js";
import type { Ecosystem, FileRole, Idioms } from "../contract.js";

export const scriptFile = /\.[cm]?[jt]sx?$/;
export const testName = /[._-](test|spec|test-d)s?\.[cm]?[jt]sx?$|^tests?([.-].*)?\.[cm]?[jt]s$/;
const benchmarkName = /[._-](bench(mark)?|perf)\.[cm]?[jt]sx?$/;
const typesOnly = /\.d\.[cm]?ts$/;
export const testSetting =
  /(^|[.-])(jest|vitest|mocha|ava|karma|playwright|cypress)\.(.*\.)?(config|conf|setup|workspace|root|projects|opts)\b|^jasmine\.(.*\.)?(json|[cm]?js)$|^\.(mocharc|taprc|nycrc|c8rc|borp)/;
const buildFile =
  /^(package(-lock)?\.json|npm-shrinkwrap\.json|yarn\.lock|pnpm-(lock|workspace)\.yaml|[jt]sconfig.*\.json|\.babelrc.*|\.swcrc|\.browserslistrc|(gulp|grunt)file\..*|(babel|rollup|rolldown|tsup|tsdown|vite|webpack|esbuild|build)\.config\..*)$/;
const proseFile = /\.(mdx?|rst|adoc)$|^(readme|changes|changelog|history|authors|licen[cs]e|notice)(\.txt)?$/;

// These names mean the same at any depth. A node_modules folder could stand in for a test runner.
const anyFolders: [RegExp, FileRole][] = [
  [/^(benchmarks?|bench|__bench(marks)?__)$/, "benchmark"],
  [/^(tests?|__(tests?|mocks|snapshots|fixtures)__|tap-snapshots|node_modules)$/, "test"],
];

// These do only at the top of the repository or of a workspace: `src/tools` is a part of its library.
const topFolders: [RegExp, FileRole][] = [
  [/^(specs?|e2e|fixtures|cypress|integration|.*[_-]tests?|tests?[_-].*)$/, "test"],
  [/^(perf|performance|profiling)$/, "benchmark"],
  [/^(docs?|documentation|website|site|www|examples?|samples|demos?|playground)$/, "doc"],
  [/^(dist|configs?)$/, "support"],
  [/^(scripts?|tools|tasks|ci|deno|coverage)$/, "other"],
];

/** What a file is for, from its path alone. */
export function findRole(path: string): FileRole {
  const folders = path.toLowerCase().split("/");
  const name = folders.pop() ?? "";
  const inWorkspace = folders[0] === "packages" && folders.length > 1;
  const [top] = inWorkspace ? folders.slice(2) : folders;

  if (testSetting.test(name)) return "test";
  const byFolder = anyFolders.find(([pattern]) => folders.some((folder) => pattern.test(folder)))?.[1];
  if (byFolder) return byFolder;
  if (inWorkspace && /^(docs?|website|examples?|playground)$/.test(folders[1] ?? "")) return "doc";
  const byTop = topFolders.find(([pattern]) => pattern.test(top ?? ""))?.[1];
  if (byTop) return byTop;
  if (buildFile.test(name)) return "support";
  if (name.startsWith(".") || folders.some((folder) => folder.startsWith("."))) return "other";
  if (testName.test(name)) return "test";
  if (benchmarkName.test(name)) return "benchmark";
  if (proseFile.test(name)) return "doc";
  if (typesOnly.test(name)) return "support";
  if (top === undefined) return roleAtTop(name);
  return scriptFile.test(name) ? "source" : "support";
}

/** A small package keeps its code beside its tools' settings. */
function roleAtTop(name: string): FileRole {
  if (!scriptFile.test(name)) return name.endsWith(".json") ? "support" : "other";
  if (/^bench(marks?)?[.-]/.test(name)) return "benchmark";
  if (/^build\.|\.min\.js$/.test(name)) return "support";
  return /\.conf(ig)?\.|^(play(ground)?|example)\./.test(name) ? "other" : "source";
}

export const idioms: Idioms = {
  inert:
    /^(?:\/\/|\/\*|\*(?: |\/|$)|import |export (?:type|interface|\*) |(?:type|interface) \w|(?:const|var|let) [^=]+= require\()/,
  fast: /\bnew (?:Weak)?(?:Map|Set)\b|\b(?:memo\w*|\w*[cC]ache[ds]?|[lL]azy\w*|charCodeAt|(?:Uint|Int|Float)\d+Array)\b|Object\.create\(null\)/,
  concurrent:
    /\bnew (?:Worker|Piscina|Tinypool)\(|\bworker_threads\b|\b(?:cluster|child_process)\.fork\(|\bworkerpool\.pool\(/,
};

export const claims: Ecosystem["claims"] = (read, paths) => hasFileAbove(read, paths, "package.json");
