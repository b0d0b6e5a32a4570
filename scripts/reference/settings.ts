import { settingsSchema } from "../../src/config/schema.js";
import { INDEXES } from "../../src/sandbox/downloads.js";
import { type Key, listKeys } from "./keys.js";
import { code, codeList, table } from "./markdown.js";

const COMMENT_LINE = /\S.{0,108}(?= |$)/g;

export function listSettingParts(): Record<string, string> {
  const keys = listKeys(settingsSchema);
  const sections = keys.filter((key) => key.depth === 0 && key.hasKeys);
  const toTable = (some: Key[]): string =>
    table(
      ["Key", "Default", "Values", "Meaning"],
      some.map((key) => [code(key.path), describeDefault(key), isSection(key) ? "" : key.type, key.meaning]),
    );
  return {
    top: toTable(keys.filter((key) => key.depth === 0 && !key.hasKeys)),
    ...Object.fromEntries(
      sections.map(({ path, meaning }) => [
        path,
        `## ${path}\n\n${meaning}\n\n${toTable(keys.filter((key) => key.path.startsWith(`${path}.`)))}`,
      ]),
    ),
    indexes: codeList(INDEXES),
  };
}

export function writeDefaultPipeline(): string {
  const lines = listKeys(settingsSchema, /\.(prices|recipes)$/).flatMap((key) => {
    const indent = "  ".repeat(key.depth);
    const entry = `${key.path.split(".").at(-1)}:${isSection(key) ? "" : ` ${toYaml(key.default)}`}`;
    // This one is fitted with the classifier's weights, and has to follow them.
    const line = key.path === "classify.threshold" ? `# ${entry}` : entry;
    const comment = (key.meaning.match(COMMENT_LINE) ?? []).map((text) => `# ${text}`);
    return [...(key.depth === 0 ? [""] : []), ...[...comment, line].map((text) => indent + text)];
  });
  return [
    "# Every setting, at its default. Your own file needs only the keys that it changes.",
    '# Written by "npm run docs", from the settings\' schemas.',
    ...lines,
    "",
  ].join("\n");
}

function isSection({ hasKeys, type }: Key): boolean {
  return hasKeys && type === "object";
}

function describeDefault(key: Key): string {
  return isSection(key) || key.default === undefined ? "" : code(toYaml(key.default));
}

function toYaml(value: unknown): string {
  return Array.isArray(value) ? `[${value.join(", ")}]` : String(value);
}
