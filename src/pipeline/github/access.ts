import { InfrastructureError } from "../../errors.js";
import { Client, GitHubUnavailable } from "../../github/client.js";
import { PullRequests, UnknownRepository } from "../../github/pull-requests.js";
import { nameOn, serverFrom } from "../../github/server.js";
import type { GitHubSettings } from "../../github/settings.js";
import type { Store } from "../../store/store.js";
import type { RunEvent } from "../events.js";

export interface AccessOptions {
  settings: GitHubSettings;
  store: Store;
  signal: AbortSignal;
  onEvent(event: RunEvent): void;
}

/** A run's use of GitHub. After one failure it asks no more, and stored answers still count. */
export class GitHubAccess {
  private client: Client | undefined;
  private isDown = false;
  private readonly unknown = new Set<string>();

  constructor(private readonly options: AccessOptions) {}

  /** Null for a repository that is not on GitHub. */
  pullRequestsOf(url: string | null): PullRequests | null {
    const { settings, store, signal, onEvent } = this.options;
    if (url === null || settings.pull_requests === "never") return null;
    this.client ??= new Client(serverFrom(), {
      signal,
      maxWaitSeconds: settings.max_wait_seconds,
      onNote: (text) => onEvent({ type: "note", text }),
    });
    const name = nameOn(this.client.server, url);
    return name === null ? null : new PullRequests(this.client, store, name);
  }

  async ask({ repo }: PullRequests, fetch: () => Promise<void>): Promise<void> {
    if (this.isDown || this.unknown.has(repo)) return;
    try {
      await fetch();
    } catch (error) {
      if (!(error instanceof GitHubUnavailable)) throw error;
      if (error instanceof UnknownRepository) this.unknown.add(repo);
      else this.isDown = true;
      this.doWithout(error.message, "Mining goes on from git alone, without pull requests.");
    }
  }

  passOver({ repo }: PullRequests, what: string): void {
    this.doWithout(`GitHub could not answer about ${what} of ${repo}.`, "It is mined from git alone.");
  }

  private doWithout(cause: string, effect: string): void {
    if (this.options.settings.pull_requests === "required") {
      throw new InfrastructureError(`${cause} To go on from git alone, add --set github.pull_requests=auto.`);
    }
    this.options.onEvent({ type: this.client?.server.token ? "warning" : "note", text: `${cause} ${effect}` });
  }
}
