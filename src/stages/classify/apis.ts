import type { Ecosystem } from "../../ecosystems/contract.js";
import type { Repository } from "../../git/repository.js";

const mostApis = 10;
const dottedName = /^[\p{L}_$][\p{L}\p{N}_$]{0,99}(?:\.[\p{L}_$][\p{L}\p{N}_$]{0,99}){0,9}$/u;
/** Names such as `__init__` are how a language spells its operators, and are public. */
const privateName = /^_(?!_.*__$)/;

/**
 * Sorts the names that a model gave into those that a user of the base could call, and the rest. A name passes if none
 * of its parts is private, a source file has its last part as a word, and the part before that is in the same file or
 * is the name of a module.
 */
export async function checkApis(
  named: string[],
  repository: Repository,
  base: string,
  ecosystem: Ecosystem,
): Promise<{ found: string[]; unfound: string[] }> {
  const names = [...new Set(named.map((name) => name.trim().replace(/\(.*\)$/s, "")))].slice(0, mostApis);
  const wellFormed = names.filter(
    (name) => dottedName.test(name) && !name.split(".").some((part) => privateName.test(part)),
  );
  if (wellFormed.length === 0) return { found: [], unfound: names };

  const sources = new Set((await repository.listFiles(base)).filter((path) => ecosystem.roleOf(path) === "source"));
  const modules = new Set([...sources].flatMap((path) => path.replace(/\.[^/]*$/, "").split("/")));
  const words = await repository.findWords(
    base,
    wellFormed.flatMap((name) => name.split(".").slice(-2)),
  );
  const wordsOfSources = [...words].flatMap(([path, present]) => (sources.has(path) ? [present] : []));
  const found = wellFormed.filter((name) => {
    const [last = "", owner] = name.split(".").reverse();
    return wordsOfSources.some(
      (present) => present.has(last) && (owner === undefined || present.has(owner) || modules.has(owner)),
    );
  });
  return { found, unfound: names.filter((name) => !found.includes(name)) };
}
