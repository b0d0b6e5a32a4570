import { InfrastructureError } from "../errors.js";
import type { Git } from "./command.js";
import { checkedId } from "./objects.js";
import { splitFields } from "./paths.js";

/** One search for each word, since a list of files is short where a list of a common word's matches is not. */
export async function findWords(git: Git, tree: string, words: string[]): Promise<Map<string, Set<string>>> {
  const found = new Map<string, Set<string>>();
  for (const word of new Set(words)) {
    const options = ["--files-with-matches", "-z", "-I", "--word-regexp", "--fixed-strings"];
    const { ok, stdout, stderr } = await git.attempt(["grep", ...options, "-e", word, checkedId(tree), "--"]);
    // No match is a failure too, and a file that a partial clone lacks is only an "error:".
    if (!ok && /^fatal:/m.test(stderr)) throw new InfrastructureError(`git grep failed: ${stderr}`);
    for (const path of splitFields(stdout).map((field) => field.slice(tree.length + 1))) {
      found.set(path, (found.get(path) ?? new Set<string>()).add(word));
    }
  }
  return found;
}
