// `perfmine discover`: searches GitHub for repositories that are worth mining, and ranks them.

import { InputError } from "../errors.js";
import { Client } from "../github/client.js";
import { inspectRepositories, type RepoStats } from "../github/repo-stats.js";
import { type Hit, type Memory, searchRepositories } from "../github/search.js";
import { githubSettingsSchema, readServer } from "../github/settings.js";
import { quoted } from "../io/problems.js";
import type { ProgressEvent } from "../runner/events.js";
import { normalizeLicence } from "../stages/curate/choose.js";
import { hashJson } from "../store/hash.js";
import type { Store } from "../store/store.js";
import { Workspace } from "../store/workspace.js";

const REMEMBERED_MILLISECONDS = 7 * 86_400_000;

export interface DiscoverOptions {
  languages: string[];
  minStars: number;
  /** A repository must have had a push since, and its activity is counted from then. */
  since: Date;
  /** SPDX ids. With none, any licence will do, but not the lack of one. */
  licences: string[];
  /** The kind of benchmark suite that a repository must have. */
  benchmarks?: "asv" | "any";
  workspace: string;
  signal: AbortSignal;
  onEvent(event: ProgressEvent<never>): void;
}

export interface Discovered extends RepoStats {
  repo: string;
  /** For a pipeline file. */
  location: string;
  language: string | null;
  licence: string | null;
  stars: number;
  pushed_at: string | null;
  score: number;
}

/** The repositories that match, the most promising first. */
export async function discover(options: DiscoverOptions): Promise<Discovered[]> {
  const { languages, since, signal, onEvent } = options;
  const server = readServer();
  if (server.token === null)
    throw new InputError("discover needs a GitHub token. Set GITHUB_TOKEN; it needs no permissions.");
  const odd = languages.find((language) => !/^\w[\w+#. -]*$/.test(language));
  if (odd !== undefined) throw new InputError(`--language ${quoted(odd)} is not the name of a language.`);
  const maxWaitSeconds = githubSettingsSchema.parse({}).max_wait_seconds;
  const client = new Client(server, { signal, maxWaitSeconds, onNote: (text) => onEvent({ type: "note", text }) });
  const workspace = Workspace.open(options.workspace);
  try {
    const memory = rememberRecent(workspace.store, server.api);
    const found = new Map<string, Hit>();
    for (const language of languages) {
      for (const hit of await searchLanguage(language, client, memory, options)) found.set(hit.id, hit);
    }
    const hits = [...found.values()];
    const stats = await inspectRepositories(client, hits, since, memory, (left) =>
      onEvent({ type: "activity", id: "GitHub", activity: `${left} repositories left to look into` }),
    );
    const text = `GitHub could not answer about ${hits.length - stats.size} of the repositories.`;
    if (stats.size < hits.length) onEvent({ type: "warning", text });
    return hits
      .flatMap((hit) => {
        const own = stats.get(hit.id);
        return own && hasSuite(own, options.benchmarks) ? [rateRepository(hit, own, server.host)] : [];
      })
      .sort((a, b) => b.score - a.score || (a.repo < b.repo ? -1 : 1));
  } finally {
    workspace.close();
  }
}

async function searchLanguage(language: string, client: Client, memory: Memory, options: DiscoverOptions) {
  const { minStars, since, licences, onEvent } = options;
  const warn = (text: string): void => onEvent({ type: "warning", text });
  const terms = `language:"${language}" stars:>=${minStars} pushed:>=${since.toISOString().slice(0, 10)} archived:false`;
  const { hits, missed } = await searchRepositories(client, terms, memory, (count) =>
    onEvent({ type: "activity", id: "GitHub", activity: `${count} repositories found in ${language}` }),
  );
  if (missed > 0) warn(`GitHub counted ${missed} more repositories in ${language} than it gave.`);
  const licensed = hits.filter((hit) => hasLicence(hit, licences));
  if (licensed.length === 0 && hits.length > 0) {
    const seen = new Set(hits.map(({ licenseInfo }) => licenseInfo?.spdxId ?? "none"));
    warn(`No repository in ${language} has such a licence. They have: ${[...seen].sort().join(", ")}.`);
  }
  return licensed;
}

function rateRepository(hit: Hit, stats: RepoStats, host: string): Discovered {
  const { nameWithOwner: repo, stargazerCount: stars } = hit;
  const { benchmarks, commits, speed_pull_requests } = stats;
  // Changes that claim speed are what tasks come from. The rest breaks ties and vouches for tests and upkeep.
  const suite = benchmarks === "asv" ? 3 : benchmarks === "other" ? 2 : 0;
  const score = 2 * Math.log2(1 + speed_pull_requests) + suite + Math.log10(1 + commits) + Math.log10(1 + stars) / 2;
  return {
    repo,
    location: host === "github.com" ? repo : hit.url,
    language: hit.primaryLanguage?.name ?? null,
    licence: hit.licenseInfo?.spdxId ?? null,
    stars,
    pushed_at: hit.pushedAt,
    ...stats,
    score: Math.round(score * 100) / 100,
  };
}

function hasLicence({ licenseInfo }: Hit, wanted: string[]): boolean {
  const keys = wanted.map(normalizeLicence);
  if (keys.includes("any")) return true;
  return licenseInfo !== null && (keys.length === 0 || keys.includes(normalizeLicence(licenseInfo.spdxId ?? "")));
}

function hasSuite({ benchmarks }: RepoStats, wanted: DiscoverOptions["benchmarks"]): boolean {
  return wanted === undefined || benchmarks === wanted || (wanted === "any" && benchmarks !== null);
}

/** Stars and activity change, so an answer serves only to resume and to try other filters. */
function rememberRecent(store: Store, api: string): Memory {
  const makeKey = (name: unknown): string => hashJson(["discover 1", api, name]);
  const oldest = Date.now() - REMEMBERED_MILLISECONDS;
  return {
    get<T>(name: unknown) {
      const stored = store.get<{ at: number; value: T }>(makeKey(name));
      return stored && stored.at > oldest ? stored.value : undefined;
    },
    put: (name, value) => store.put(makeKey(name), "github", { at: Date.now(), value }),
  };
}
