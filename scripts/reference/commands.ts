import type { Argument, Option } from "commander";
import type { CliCommand } from "../../src/cli/common/flags.js";
import { createProgram } from "../../src/cli/program.js";
import { code, codeList, fromTerminal, table } from "./markdown.js";

/** A flag that this many commands share, word for word, is described once. */
const LEAST_SHARING = 5;

export function listCommandParts(): Record<string, string> {
  const commands = createProgram().commands as CliCommand[];
  const rows = commands.flatMap(({ options }) => options.map((option) => JSON.stringify(toRow(option))));
  const shared = [...new Set(rows)].filter((row) => rows.filter((other) => other === row).length >= LEAST_SHARING);
  const isShared = (option: Option): boolean => shared.includes(JSON.stringify(toRow(option)));
  return {
    overview: table(
      ["Command", "What it does"],
      commands.map((command) => [`[${code(command.name())}](#${command.name()})`, toSentence(command.description())]),
    ),
    shared: table(
      ["Flag", "Meaning"],
      shared.map((row) => JSON.parse(row)),
    ),
    ...Object.fromEntries(commands.map((command) => [command.name(), describeCommand(command, isShared)])),
  };
}

function describeCommand(command: CliCommand, isShared: (option: Option) => boolean): string {
  const { options, registeredArguments, exampleLines } = command;
  const own = [...registeredArguments, ...options.filter((option) => !isShared(option))];
  const shared = options.filter(isShared).map(({ long }) => long);
  return [
    `## ${command.name()}`,
    toSentence(command.description()),
    ["```sh", `perfmine ${command.name()} ${command.usage()}`, ...exampleLines, "```"].join("\n"),
    own.length > 0 && table(["Argument or flag", "Meaning"], own.map(toRow)),
    shared.length > 0 && `[Shared flags](#shared-flags): ${codeList(shared)}.`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

function toRow(entry: Option | Argument): string[] {
  const { description, argChoices, defaultValue } = entry;
  const option = "flags" in entry ? entry : null;
  const notes = [
    toSentence(description),
    argChoices && `One of ${codeList(argChoices)}.`,
    defaultValue !== undefined && `Default: ${code(String(defaultValue))}.`,
    option?.envVar && `Default: ${code(option.envVar)}.`,
    option?.mandatory && "Required.",
  ];
  return [code(option?.flags ?? entry.name()), notes.filter(Boolean).join(" ")];
}

function toSentence(help: string): string {
  return `${fromTerminal(help.charAt(0).toUpperCase() + help.slice(1))}.`;
}
