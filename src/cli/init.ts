import { PIPELINE_FILE } from "../assets.js";
import { CliCommand } from "./common/flags.js";
import { print, printJson } from "./common/output.js";

export function declareInit(): CliCommand {
  return new CliCommand("init")
    .description("write a commented pipeline file, and its JSON Schema for editors")
    .argument("[repos...]", "paths, git URLs or owner/name")
    .option("--out <file>", "the new file", PIPELINE_FILE)
    .option("--json", "print the result as JSON")
    .examples([["init pypa/packaging", "then: perfmine run --pipeline perfmine.yaml"]])
    .action(init);
}

async function init(repos: string[], flags: { out: string; json?: boolean }): Promise<void> {
  const { initPipelineFile } = await import("../commands/init.js");
  const written = await initPipelineFile(flags.out, repos);
  if (flags.json) printJson(written);
  else
    print(`Wrote ${flags.out}, and a JSON Schema for editors beside it. Edit it, then give it to run with --pipeline.`);
}
