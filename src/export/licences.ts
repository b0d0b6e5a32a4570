import type { Task } from "../formats/task.js";
import type { Source } from "../git/source.js";
import { type FoundLicence, findLicence } from "../stages/curate/licences.js";
import { hashOf, sha256 } from "../store/hash.js";
import { slugOf } from "./slugs.js";

const LICENCES_FOLDER = "licences";

export interface Licence extends FoundLicence {
  /** Where the export has the files, relative to it. Null without files. */
  folder: string | null;
}

export async function licenceOf({ repo, base_commit }: Task, source: Source): Promise<Licence> {
  const { ids, files } = await findLicence(source, base_commit);
  // A repository's licence may change between its tasks, so the folder is named for the texts too.
  const versions = Object.entries(files).map(([path, content]) => [path, sha256(content)]);
  const name = `${slugOf(repo.replaceAll("/", "__"))}-${hashOf(versions).slice(0, 8)}`;
  return { ids, files, folder: versions.length > 0 ? `${LICENCES_FOLDER}/${name}` : null };
}
