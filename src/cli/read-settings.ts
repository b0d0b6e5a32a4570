import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { type Settings, settingsSchema } from "../pipeline/settings.js";
import { loadSettings } from "../pipeline/settings-file.js";
import type { SettingsFlags } from "./flags.js";

export async function readSettings(flags: SettingsFlags): Promise<Settings> {
  const { settings, file } = await loadSettings(settingsSchema, {
    pipeline: flags.pipeline,
    overrides: flags.set ?? [],
  });
  // A pipeline file finds the repositories beside it from any working directory.
  const repos = settings.repos.map((repo) => {
    const beside = resolve(dirname(file), repo);
    return flags.pipeline === file && existsSync(beside) ? beside : repo;
  });
  return { ...settings, repos, sandbox: { ...settings.sandbox, kind: flags.sandbox ?? settings.sandbox.kind } };
}
