import type { FileRole } from "../contract.js";

const folderRoles: [RegExp, FileRole][] = [
  [/^(bench|benches|benchmarks?)$/, "benchmark"],
  [/^(tests?|test_?(data|suite)|fuzz|.*[_-]tests?)$/, "test"],
  [/^(docs?|examples?|book)$/, "doc"],
  [/^(vendor|target|xtask|scripts?|ci)$/, "other"],
];

export function roleOf(path: string): FileRole {
  const folders = path.toLowerCase().split("/");
  const name = folders.pop() ?? "";
  if ([name, ...folders].some((part) => part.startsWith("."))) return "other";
  // Under `src`, a folder with one of those names is a module like any other.
  const inSource = folders.includes("src");
  const outside = inSource ? folders.slice(0, folders.indexOf("src")) : folders;
  const byFolder = folderRoles.find(([pattern]) => outside.some((folder) => pattern.test(folder)))?.[1];
  if (byFolder) return byFolder;
  if (folders.includes("tests") || /^(\w+_)?tests?\.rs$/.test(name)) return "test";
  if (/^cargo\.(toml|lock)$/.test(name) || (name === "build.rs" && !inSource)) return "support";
  if (name.endsWith(".rs")) return "source";
  if (/\.(md|rst|adoc)$|^(readme|changelog|changes|authors|licen[cs]e|notice)\b/.test(name)) return "doc";
  return folders.length > 0 ? "support" : "other";
}
