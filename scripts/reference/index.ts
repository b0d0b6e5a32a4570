// Each page is the template of its name in this folder, with tables from the code in place of each {{ name }}.

import { readFileSync } from "node:fs";
import { listCodeParts } from "./codes.js";
import { listCommandParts } from "./commands.js";
import { FILE_SCHEMAS, listFileParts } from "./files.js";
import { toJsonSchema } from "./keys.js";
import { listSettingParts, writeDefaultPipeline } from "./settings.js";

/** Every generated file's text, by its path in the project. */
export function makeReference(): Record<string, string> {
  const pages = {
    "commands.md": listCommandParts(),
    "settings.md": listSettingParts(),
    "codes.md": listCodeParts(),
    "files.md": listFileParts(),
  };
  return Object.fromEntries([
    ...Object.entries(pages).map(([name, parts]) => [`docs/reference/${name}`, fillTemplate(name, parts)]),
    ...Object.entries(FILE_SCHEMAS).map(([name, schema]) => [
      `docs/reference/schemas/${name}.json`,
      `${JSON.stringify(toJsonSchema(schema), null, 2)}\n`,
    ]),
    ["pipelines/default.yaml", writeDefaultPipeline()],
  ]);
}

function fillTemplate(name: string, parts: Record<string, string>): string {
  const template = readFileSync(new URL(name, import.meta.url), "utf8");
  const unplaced = Object.keys(parts).find((part) => !template.includes(`{{ ${part} }}`));
  if (unplaced) throw new Error(`Add {{ ${unplaced} }} to scripts/reference/${name}.`);
  const page = template.replace(/\{\{ (\S+) \}\}/g, (_, part: string) => {
    if (parts[part] === undefined) throw new Error(`Remove {{ ${part} }} from scripts/reference/${name}.`);
    return parts[part];
  });
  return `<!-- Written by "npm run docs", from the code and scripts/reference/${name}. Edit those. -->\n\n${page}`;
}
