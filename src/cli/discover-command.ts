import { type Command, Option } from "commander";
import { collect, define, examples, positiveInteger } from "./declaring.js";

export function declareDiscoverCommand(program: Command): void {
  define(program, "discover", "find and rank repositories on GitHub, and write a pipeline file; needs GITHUB_TOKEN")
    .option("--language <name>", "a repository's main language (repeatable; default: python)", collect)
    .option("--min-stars <n>", "the fewest stars", (text) => (text === "0" ? 0 : positiveInteger(text)), 1_000)
    .option("--since <date>", "it must have had a push since, and activity counts from then (default: a year ago)")
    .option("--licence <id>", "an SPDX id, or any (repeatable; default: it must have some licence)", collect)
    .addOption(new Option("--benchmarks <kind>", "it must have a benchmark suite").choices(["asv", "any"]))
    .option("--limit <n>", "how many of the best to keep", positiveInteger, 50)
    .option("--out <file>", "the new pipeline file", "discovered.yaml")
    .addHelpText(
      "after",
      examples([
        ["discover --benchmarks asv --limit 20", "then: perfmine run --pipeline discovered.yaml"],
        ["discover --language rust --language go --licence MIT", "two languages, one licence"],
      ]),
    )
    .action(async (flags) => (await import("./discover.js")).discoverCommand(flags));
}
