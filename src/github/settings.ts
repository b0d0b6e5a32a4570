// Which GitHub is asked, and when.

import { z } from "zod";
import { InputError } from "../errors.js";
import { parseHosted, withoutSuffix } from "../git/location.js";

const PUBLIC_API = "https://api.github.com";
const PUBLIC_HOST = "github.com";
const LOOPBACK = ["127.0.0.1", "localhost", "[::1]"];

export const githubSettingsSchema = z.strictObject({
  pull_requests: z
    .enum(["auto", "required", "never"])
    .default("auto")
    .describe(
      "If GitHub cannot be asked, `auto` says so once and goes on from git alone, and `required` stops with status 1. `never` asks nothing. A refresh that has a token always stops at an outage, since its decisions are final.",
    ),
  max_wait_seconds: z
    .number()
    .min(0)
    .max(86_400)
    .default(3_700)
    .describe("The longest wait for a rate limit to end. GitHub's last up to an hour."),
});
export type GitHubSettings = z.infer<typeof githubSettingsSchema>;

/** One GitHub. It comes from the environment alone, so that no shared file can send a token elsewhere. */
export interface Server {
  api: string;
  /** Where its repositories are. */
  host: string;
  token: string | null;
}

export function readServer(env: NodeJS.ProcessEnv = process.env): Server {
  const given = env.GITHUB_API_URL?.trim() || PUBLIC_API;
  const url = URL.parse(/^\w+:\/\//.test(given) ? given : `https://${given}`);
  const isLocal = LOOPBACK.includes(url?.hostname ?? "");
  if (!url || url.username || !(url.protocol === "https:" || (url.protocol === "http:" && isLocal))) {
    throw new InputError(
      "GITHUB_API_URL must be an https URL with no password, such as https://git.example.com/api/v3.",
    );
  }
  if (url.hostname === PUBLIC_HOST) url.hostname = `api.${PUBLIC_HOST}`;
  const isCloud = /^api\.(github\.com|[\w-]+\.ghe\.com)$/.test(url.hostname);
  const path = url.pathname.replace(/\/+$/, "").replace(/(\/api)?\/graphql$/, (_, api) => (api ? "/api/v3" : ""));
  // On this machine it can only be a proxy.
  const usualHost = isLocal ? PUBLIC_HOST : isCloud ? url.hostname.slice("api.".length) : url.hostname;
  const host = URL.parse(env.GITHUB_SERVER_URL ?? "")?.hostname || usualHost;
  const names = [...(host === PUBLIC_HOST ? [] : ["GH_ENTERPRISE_TOKEN"]), "GITHUB_TOKEN", "GH_TOKEN"];
  const token = names.map((name) => env[name]?.trim()).find(Boolean) ?? null;
  if (token !== null && !/^[!-~]+$/.test(token))
    throw new InputError("The GitHub token has a space or another character that no token has.");
  return { api: url.origin + (path || (isCloud || isLocal ? "" : "/api/v3")), host, token };
}

/** The owner/name of a repository on this server, or null if it is elsewhere. */
export function findRepoName({ host }: Server, address: string | null): string | null {
  const hosted = address === null ? null : parseHosted(withoutSuffix(address));
  const own = /^(?:[\w+]+:\/\/)?(?:[^@/]+@)?([^:/]+)/.exec(hosted?.url ?? "")?.[1]?.toLowerCase();
  return hosted && own?.replace(/^(www|ssh)\./, "") === host && hosted.name.includes("/") ? hosted.name : null;
}
