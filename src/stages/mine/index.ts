// The first stage: keeps the changes that edit source code, and finds their ecosystem.

import { z } from "zod";
import type { Ecosystem } from "../../ecosystems/contract.js";
import { ecosystems } from "../../ecosystems/registry.js";
import type { LoggedChange } from "../../git/history.js";
import { type FileChange, MissingObjectError, type Source } from "../../git/source.js";
import type { Outcome, ReasonHelp, Stage } from "../contract.js";
import type { Change } from "../items.js";
import { isRevert } from "./reverts.js";

const REMEMBERED_PATHS = 20_000;

export const mineSettingsSchema = z.strictObject({
  max_source_files: z.int().positive().default(40).describe("The most source files that a change may touch."),
  max_files: z.int().positive().default(300).describe("The most files of any kind that it may touch."),
});
type MineSettings = z.infer<typeof mineSettingsSchema>;

type MineInput = Omit<LoggedChange, "branch" | "authored"> & Pick<Change, "span">;

const reasons = {
  root_commit: { meaning: "It is the first commit, so there is nothing before it to compare with." },
  no_source_edit: {
    meaning: "It edits no existing source file of a supported language.",
    remedy: `Supported: ${ecosystems.map(({ name }) => name).join(", ")}. Tests, docs, benchmarks and scripts are not source.`,
  },
  too_large: {
    meaning: "It touches too many files to be one optimization.",
    remedy: "Raise mine.max_source_files or mine.max_files with --set.",
  },
  revert: { meaning: "It reverts an earlier change." },
  reverted: { meaning: "A later change reverts it.", remedy: "Name it with --commit to try it anyway." },
} satisfies Record<string, ReasonHelp>;
type MineReason = keyof typeof reasons;

/** The filters that need neither a diff nor another change. */
export async function mine(
  { commit, base, date, message, files, span }: MineInput,
  settings: MineSettings,
  source: Source,
): Promise<Outcome<Change, MineReason>> {
  if (base === null) return { status: "dropped", reason: "root_commit" };
  if (isRevert(message)) return { status: "dropped", reason: "revert" };

  const best = await findEcosystem(source, base, files);
  if (!best) return { status: "dropped", reason: "no_source_edit" };
  const { ecosystem, sources } = best;
  if (sources.every(({ status }) => status === "added")) {
    return { status: "dropped", reason: "no_source_edit", detail: "It only adds source files." };
  }
  if (sources.length > settings.max_source_files || files.length > settings.max_files) {
    const detail = `It touches ${files.length} files, ${sources.length} of them source.`;
    return { status: "dropped", reason: "too_large", detail };
  }

  const patched = files.filter((file) => sources.includes(file) || findRole(ecosystem, file.path) === "support");
  return {
    status: "kept",
    output: { commit, base, date, ecosystem: ecosystem.name, files: patched, ...(span && { span }) },
  };
}

export const mineStage: Stage<MineInput, MineSettings, Change, MineReason> = {
  name: "mine",
  version: "3",
  runsCode: false,
  reasons,
  run: (input, settings, { source }) => mine(input, settings, source),
};

const roles = new Map(ecosystems.map((ecosystem) => [ecosystem, new Map<string, ReturnType<Ecosystem["findRole"]>>()]));

/** A history touches the same paths over and over. */
function findRole(ecosystem: Ecosystem, path: string): ReturnType<Ecosystem["findRole"]> {
  const known = roles.get(ecosystem);
  const remembered = known?.get(path);
  if (remembered) return remembered;
  if (known?.size === REMEMBERED_PATHS) known.clear();
  const role = ecosystem.findRole(path);
  known?.set(path, role);
  return role;
}

async function isLibrary({ testNames }: Ecosystem, source: Source, base: string, path: string): Promise<boolean> {
  if (!testNames?.isDoubtful(path)) return false;
  return testNames.isLibrary(source, base, path).catch((error) => {
    if (error instanceof MissingObjectError) return false;
    throw error;
  });
}

/** Of the ecosystems that claim a change, the one with the most source files in it. The registry's order breaks ties. */
export async function findEcosystem(
  source: Source,
  base: string,
  files: FileChange[],
): Promise<{ ecosystem: Ecosystem; sources: FileChange[] } | null> {
  async function read(path: string): Promise<string | null> {
    try {
      return (await source.readFile(base, path))?.toString("utf8") ?? null;
    } catch (error) {
      // A partial clone knows that the file is there, which is most of what a claim asks.
      if (error instanceof MissingObjectError) return "";
      throw error;
    }
  }

  const edited: { ecosystem: Ecosystem; sources: FileChange[] }[] = [];
  for (const ecosystem of ecosystems) {
    const sources: FileChange[] = [];
    for (const file of files) {
      const role = findRole(ecosystem, file.path);
      if (role === "source" || (role === "test" && (await isLibrary(ecosystem, source, base, file.path))))
        sources.push(file);
    }
    edited.push({ ecosystem, sources });
  }
  const ranked = edited
    .filter(({ sources }) => sources.length > 0)
    .sort(
      (a, b) =>
        Number(b.ecosystem.derivesRecipes) - Number(a.ecosystem.derivesRecipes) || b.sources.length - a.sources.length,
    );
  for (const entry of ranked) {
    const paths = entry.sources.map(({ path }) => path);
    if (await entry.ecosystem.claims(read, paths)) return entry;
  }
  return null;
}
