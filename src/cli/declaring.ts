// What the declarations of several commands share.

import { type Command, InvalidArgumentError, Option } from "commander";
import { DEFAULT_WORKSPACE } from "./flags.js";

export function define(program: Command, name: string, description: string): Command {
  return program
    .command(name)
    .description(description)
    .option("--workspace <dir>", "where results and caches are kept", DEFAULT_WORKSPACE)
    .option("--json", "print JSON");
}

export function withSettings(command: Command): Command {
  return command
    .addOption(
      new Option("--sandbox <kind>", "where code runs; local is no security boundary").choices(["docker", "local"]),
    )
    .option("--platform <os/arch>", "for Docker, such as linux/amd64; emulated timings are marked")
    .option("--pipeline <name|file>", "the settings: a bundled pipeline or a YAML file")
    .option("--set <key.path=value>", "change one setting (repeatable)", collect);
}

export function withTaskSet(command: Command, what = "a folder that run wrote, or a bundle"): Command {
  return withSettings(command)
    .argument("<taskset>", what)
    .option("--task <id>", "only this task; * matches any text (repeatable)", collect)
    .option("--repo <name=path>", "where a repository is on this machine (repeatable)", collect);
}

export function withModel(command: Command, purpose: string): Command {
  return command
    .option("--model <provider/id>", `a model that ${purpose}: openai/ID, anthropic/ID or files/NAME`)
    .option("--max-cost <usd>", "stop, resumably, before the model costs more; needs model.prices", positiveNumber)
    .option("--max-tokens <n>", "stop, resumably, before the model uses more tokens", positiveInteger);
}

export function withQueue(command: Command): Command {
  return command.addOption(queueOption("run the code on the workers of this Redis"));
}

export function queueOption(description: string): Option {
  return new Option("--queue <redis://...>", description).env("PERFMINE_QUEUE");
}

export function examples(rows: [command: string, purpose: string][]): string {
  return `\nExamples:\n${rows.map(([command, purpose]) => `  # ${purpose}\n  perfmine ${command}`).join("\n")}`;
}

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function positiveInteger(text: string): number {
  if (!/^[1-9]\d{0,14}$/.test(text)) throw new InvalidArgumentError("It must be a whole number from 1 up.");
  return Number(text);
}

export function positiveNumber(text: string): number {
  if (!/^\d{0,9}\.?\d+$/.test(text) || Number(text) === 0)
    throw new InvalidArgumentError("It must be a number above 0.");
  return Number(text);
}

export function byteSize(text: string): number {
  const [, amount, prefix = "", binary] = /^(\d+(?:\.\d+)?) ?(?:([kmgt])(i)?b?|b)$/i.exec(text.trim()) ?? [];
  if (text.trim() === "0") return 0;
  if (amount === undefined) throw new InvalidArgumentError("It must be a size with its unit, such as 500MB or 20GB.");
  return Number(amount) * (binary ? 1024 : 1000) ** (prefix ? "kmgt".indexOf(prefix.toLowerCase()) + 1 : 0);
}

export function exitWith(status: number): void {
  process.exitCode = status;
}
