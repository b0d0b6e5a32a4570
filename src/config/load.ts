// Loads a pipeline file, and applies --set to it.

import { existsSync, readdirSync } from "node:fs";
import { z } from "zod";
import { assetPath } from "../assets.js";
import { InputError } from "../errors.js";
import { indentedList, isObject, quoted } from "../io/problems.js";
import { MIB, readTextFile } from "../io/text.js";
import { isRemovedSetting } from "./removed-settings.js";
import { explainIssue, type Path, Shape } from "./shape.js";
import { parseSettingsYaml, parseYamlFile } from "./yaml.js";

const WHAT = "pipeline file";

interface SettingsOptions {
  /** The name of a bundled pipeline, or the path of a file. */
  pipeline?: string;
  /** Each is `key.path=value`, with the value in YAML. A later one wins. */
  overrides: string[];
}

export interface Override {
  /** Where the user wrote it. */
  origin: string;
  path: string[];
  value: unknown;
}

/** Reads a pipeline file and applies `--set` flags. Keys that neither gives take the schema's defaults. */
export async function loadSettings<T>(
  schema: z.ZodType<T>,
  options: SettingsOptions,
): Promise<{ settings: T; file: string }> {
  const file = locate(options.pipeline ?? "default", "pipeline", "pipelines");
  const shape = Shape.of(schema);
  const yaml = parseYamlFile(await readTextFile(file, { what: WHAT, maxBytes: MIB }), shape, WHAT, file);
  const fromFile = yaml.value ?? {};
  if (!isObject(fromFile))
    throw new InputError(`The ${WHAT} ${file} must hold "key: value" lines, not ${quoted(fromFile)}.`);

  const overrides = options.overrides.map((text) => parseOverride(text, shape));
  function findOrigin(path: Path): string {
    const line = yaml.findLine(path);
    return line === undefined ? file : `${file}, line ${line}`;
  }
  return { settings: withOverrides(schema, fromFile, overrides, findOrigin), file };
}

/** Applies the overrides in order, and checks the result. `findOrigin` places a mistake that none of them made. */
export function withOverrides<T>(
  schema: z.ZodType<T>,
  settings: unknown,
  overrides: Override[],
  findOrigin: (path: Path) => string,
): T {
  const shape = Shape.of(schema);
  const input = overrides.reduce((value, override) => withOverride(value, override, shape), settings);
  const parsed = schema.safeParse(input, { reportInput: true });
  if (parsed.success) return parsed.data;

  const mistakes = parsed.error.issues.flatMap((issue) => explainIssue(issue, shape));
  const lines = mistakes.map(({ path, message }) => {
    const origin = overrides.findLast((override) => overlaps(override.path, path))?.origin ?? findOrigin(path);
    const advice = isRemovedSetting(path) ? "no longer a setting, since perfmine now chooses it; delete it" : message;
    return [origin, z.core.toDotPath(path), advice].filter(Boolean).join(": ");
  });
  throw new InputError(`The settings are not valid:\n${indentedList(lines)}`);
}

/** The bundled file of this name in `folder`, or else the user's own. */
export function locate(name: string, what: string, folder: string): string {
  const names = readdirSync(assetPath(folder))
    .filter((file) => file.endsWith(".yaml"))
    .map((file) => file.slice(0, -".yaml".length));
  if (names.includes(name)) return assetPath(`${folder}/${name}.yaml`);
  if (existsSync(name)) return name;
  throw new InputError(`The ${what} ${name} does not exist. Name a YAML file, or one of: ${names.sort().join(", ")}.`);
}

export function parseOverride(text: string, shape: Shape): Override {
  const flag = `--set ${text}`;
  const equals = text.indexOf("=");
  const path = text
    .slice(0, equals)
    .trim()
    .replace(/\[(\d+)\]/g, ".$1")
    .split(".");
  if (equals === -1 || path.includes("")) throw new InputError(`${flag}: write it as --set key.path=value.`);
  const { value, problems } = parseSettingsYaml(text.slice(equals + 1), shape.at(path));
  if (problems[0]) throw new InputError(`${flag}: the value is not valid YAML: ${problems[0].message}.`);
  return { origin: flag, path, value };
}

/** A copy with one value replaced. Nothing is changed in place, since YAML aliases may share a section. */
function withOverride(container: unknown, override: Override, shape: Shape): unknown {
  const [key, ...path] = override.path;
  if (key === undefined) return override.value;
  const inner = (value: unknown) => withOverride(value, { ...override, path }, shape.at([key]));
  if (Array.isArray(container) || (shape.accepts("array") && !shape.accepts("object"))) {
    const items: unknown[] = Array.isArray(container) ? container : [];
    if (/^\d+$/.test(key) && Number(key) < items.length) return items.with(Number(key), inner(items[Number(key)]));
    throw new InputError(`${override.origin}: the list has no item ${quoted(key)}. Set the whole list, as in [a, b].`);
  }
  const section = isObject(container) ? container : {};
  return { ...section, [key]: inner(Object.hasOwn(section, key) ? section[key] : undefined) };
}

function overlaps(a: Path, b: Path): boolean {
  return b.length > 0 && a.slice(0, b.length).every((key, index) => key === String(b[index]));
}
