import { posix } from "node:path";
import { ecosystemNamed } from "../../../ecosystems/registry.js";
import type { StageContext } from "../../contract.js";
import { requestFor } from "../search.js";
import { excerpt } from "./excerpt.js";
import type { AgentInput } from "./index.js";

const LOG_CHARACTERS = 9000;
const FILE_CHARACTERS = 8000;
const ALL_FILES_CHARACTERS = 28_000;
const LISTING_LINES = 150;

/** What is nearly always needed, so that the first reply can already be a recipe. All of it is from the base. */
export async function briefing({ change, override, failure }: AgentInput, context: StageContext) {
  const { repair } = ecosystemNamed(change.ecosystem);
  const { source, paths } = requestFor(change, context);
  const listed = await source.listFiles(change.base);

  const files: { path: string; text: string }[] = [];
  let room = ALL_FILES_CHARACTERS;
  for (const path of repair.describingFiles(listed, paths)) {
    const text = excerpt((await source.readFile(change.base, path))?.toString("utf8") ?? "", FILE_CHARACTERS);
    if (text.length > room) continue;
    room -= text.length;
    files.push({ path, text });
  }
  return {
    guide: repair.guide,
    date: change.date.slice(0, 10),
    paths: excerpt(paths.join("\n"), FILE_CHARACTERS),
    listing: excerpt(outline(listed).join("\n"), FILE_CHARACTERS),
    files,
    override: override ?? null,
    // Its files are long, and may come from the change.
    recipe: failure.recipe && { ...failure.recipe, files: undefined },
    reason: failure.reason,
    detail: failure.detail,
    log: failure.log ? excerpt(await context.getBlob(failure.log), LOG_CHARACTERS) : "",
  };
}

/** Every path if they are few. Otherwise folders below some depth are only counted. */
export function outline(paths: string[], mostLines = LISTING_LINES): string[] {
  for (let depth = 6; ; depth--) {
    const counts = new Map<string, number>();
    for (const path of paths) {
      const parts = path.split("/");
      const entry = parts.length > depth ? `${posix.join(...parts.slice(0, depth))}/` : path;
      counts.set(entry, (counts.get(entry) ?? 0) + 1);
    }
    if (counts.size > mostLines && depth > 1) continue;
    return [...counts].map(([entry, count]) => (entry.endsWith("/") ? `${entry} (files: ${count})` : entry));
  }
}
