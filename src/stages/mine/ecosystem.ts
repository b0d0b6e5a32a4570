import type { Ecosystem } from "../../ecosystems/contract.js";
import { ecosystems } from "../../ecosystems/registry.js";
import { MissingObjectError } from "../../git/errors.js";
import type { FileChange, Source } from "../../git/source.js";

const REMEMBERED_PATHS = 20_000;
const roles = new Map(ecosystems.map((ecosystem) => [ecosystem, new Map<string, ReturnType<Ecosystem["roleOf"]>>()]));

/** A history touches the same paths over and over. */
export function roleIn(ecosystem: Ecosystem, path: string): ReturnType<Ecosystem["roleOf"]> {
  const known = roles.get(ecosystem);
  if (known?.size === REMEMBERED_PATHS) known.clear();
  const role = known?.get(path) ?? ecosystem.roleOf(path);
  known?.set(path, role);
  return role;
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

  const ranked = ecosystems
    .map((ecosystem) => ({ ecosystem, sources: files.filter(({ path }) => roleIn(ecosystem, path) === "source") }))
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
