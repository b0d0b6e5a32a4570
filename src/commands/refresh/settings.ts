// The settings of a refresh, which goes on where the last run or release ended.

import { existsSync, realpathSync } from "node:fs";
import { quote } from "shlex";
import { withoutRemovedSettings } from "../../config/removed-settings.js";
import type { Settings } from "../../config/schema.js";
import { type MiningFlags, readSettings, type SettingsFlags, withMiningFlags } from "../../config/settings.js";
import { InputError } from "../../errors.js";
import { redact } from "../../git/location.js";
import { indentedList, isObject } from "../../io/problems.js";
import { CAPABILITIES } from "../../sandbox/contract.js";
import type { LastInvocation } from "../run/invocation.js";
import { type Baseline, locateRepository } from "./baseline.js";

/** A pipeline file's, or else those of the last run or release. */
export async function inheritSettings(
  { invocation, release, repositories }: Baseline,
  flags: SettingsFlags & MiningFlags & { workspace: string },
  onNote: (text: string) => void,
): Promise<Settings> {
  const released = isObject(release?.manifest.settings) ? release.manifest.settings : {};
  // A release may be anybody's. Where code runs and which model is paid are for this user to say.
  const { sandbox: _sandbox, model: _model, ...harmless } = released;
  const { repos: _repos, until: _until, ...before }: Record<string, unknown> = invocation?.settings ?? harmless;
  // A run of named commits says nothing about where a release's history starts.
  if (release && invocation?.repositories.every(({ mined }) => mined === null)) before.since = released.since ?? null;
  const inherited = flags.pipeline === undefined ? Object.entries(before) : [];
  const onLost = (setting: string): void => onNote(`Leaving out ${setting}, which is no longer a setting.`);
  const set = inherited.map(([key, value]) => `${key}=${JSON.stringify(withoutRemovedSettings(key, value, onLost))}`);
  // The kind of sandbox is inherited below, once the repositories are known.
  if (inherited.length > 0) set.push("sandbox.kind=null");
  set.push(...(flags.set ?? []));
  const file = await readSettings({ ...flags, set });
  if (inherited.length > 0 && invocation?.isOwn === false) await refuseForeignChoices(file, flags);

  const lost = inherited.length > 0 && !invocation ? file.exclude.find((path) => !existsSync(path)) : undefined;
  if (lost !== undefined) {
    throw new InputError(
      `The release excludes what ${lost} lists, and does not hold that file. Name it with --set 'exclude=[FILE]'.`,
    );
  }
  for (const key of ["limit", "tasks"] as const) {
    if (inherited.length === 0 || flags[key] !== undefined || file[key] === null) continue;
    onNote(`Keeping to --${key} ${file[key]}, as before. To lift it, add --set ${key}=null.`);
  }

  const repos = file.repos.length > 0 ? file.repos : repositories.map(locateRepository);
  if (repos.length === 0) {
    throw new InputError(
      `There is nothing to refresh: ${flags.workspace} has no run. Start with "perfmine run", ` +
        "name a release with --from, or list repos in a --pipeline file.",
    );
  }
  const keepsSince = flags.pipeline !== undefined && typeof before.since === "string";
  const since = file.since ?? (keepsSince ? String(before.since) : null);
  const kind =
    file.sandbox.kind ?? inheritSandbox(invocation, [...repos, ...repositories.map(locateRepository)], onNote);
  return withMiningFlags({ ...file, since, sandbox: { ...file.sandbox, kind } }, repos, flags);
}

/** Which model is paid, and what of this machine a download can reach, are not for a stranger's workspace to say. */
async function refuseForeignChoices(inherited: Settings, flags: SettingsFlags): Promise<void> {
  const list = ({ model, sandbox: { build_network, ca_bundle, download_variables } }: Settings): string[] =>
    [
      ...Object.entries(model).flatMap(([key, value]) => (typeof value === "string" ? [[`model.${key}`, value]] : [])),
      ...Object.entries({ build_network, ca_bundle, download_variables }).map(([key, value]) => [
        `sandbox.${key}`,
        value,
      ]),
    ].map(([key, value]) => `--set ${quote(`${key}=${JSON.stringify(value)}`)}`);
  const set = flags.set?.filter((text) => /^\s*(model|sandbox)\b(?!\.prices)/.test(text));
  const chosen = list(await readSettings({ ...flags, set }));
  const foreign = list(inherited).filter((flag) => !chosen.includes(flag));
  if (foreign.length === 0) return;
  throw new InputError(
    "The workspace is from perfmine 0.1.0, another user or another machine, so some of its settings are yours to choose. " +
      `Pass these once, with values of your own if you like, or name a --pipeline:\n${indentedList(foreign)}`,
  );
}

/** A sandbox that confines nothing is kept only if this user chose it, and for these repositories. */
function inheritSandbox(last: LastInvocation | null, locations: string[], onNote: (text: string) => void) {
  const kind = last?.settings.sandbox.kind ?? null;
  if (!last || kind === null || CAPABILITIES[kind].isolated) return kind;
  const wasMined = (location: string): boolean =>
    existsSync(location)
      ? last.repositories.some(
          ({ path }) => path !== null && existsSync(path) && realpathSync(path) === realpathSync(location),
        )
      : [...last.settings.repos, ...last.repositories.flatMap(({ path, url }) => [path, url])].includes(
          redact(location),
        );
  const other = locations.find((location) => !wasMined(location));
  if (other === undefined && last.isOwn) return kind;
  if (other === undefined) {
    throw new InputError(
      `The last run used the ${kind} sandbox, but the workspace is from perfmine 0.1.0, another user or another machine. ` +
        `If you trust it, add --sandbox ${kind} once. Otherwise add --sandbox docker.`,
    );
  }
  onNote(
    `Leaving the ${kind} sandbox, which was not chosen for ${redact(other)}. If you trust that, add --sandbox ${kind}.`,
  );
  return null;
}
