import type { EngineKind } from "../sandbox/contract.js";

export const DEFAULT_WORKSPACE = ".perfmine";

export interface CommonFlags {
  workspace: string;
  json?: boolean;
}

export interface SettingsFlags extends CommonFlags {
  pipeline?: string;
  set?: string[];
  sandbox?: EngineKind;
  platform?: string;
}

/** A command that the user can paste, on the same workspace. */
export function suggest(words: string[], { workspace }: CommonFlags): string {
  const all = [...words, ...(workspace === DEFAULT_WORKSPACE ? [] : ["--workspace", workspace])];
  const quoted = all.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`));
  // Someone who has only cloned perfmine has no `perfmine` on their path.
  return [process.env.npm_lifecycle_event === "start" ? "npx perfmine" : "perfmine", ...quoted].join(" ");
}
