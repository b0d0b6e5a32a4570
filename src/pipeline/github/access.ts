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
  /** Ends the asking, and lets mining go on. */
  deadline?: AbortSignal;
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
    const { settings, store, signal, deadline = signal, onEvent } = this.options;
    if (url === null || settings.pull_requests === "never") return null;
    this.client ??= new Client(serverFrom(), {
      signal: AbortSignal.any([signal, deadline]),
      maxWaitSeconds: settings.max_wait_seconds,
      onNote: (text) => onEvent({ type: "note", text }),
    });
    const name = nameOn(this.client.server, url);
    return name === null ? null : new PullRequests(this.client, store, name);
  }

  /** `fetch` returns the names of what GitHub could not answer about. */
  async ask({ repo }: PullRequests, fetch: () => Promise<string[]>): Promise<void> {
    const { settings, signal, deadline, onEvent } = this.options;
    if (this.isDown || this.unknown.has(repo)) return;
    try {
      for (const what of await fetch()) {
        onEvent({
          type: "warning",
          text: `GitHub could not answer about ${what} of ${repo}, so git alone describes it.`,
        });
      }
    } catch (error) {
      signal.throwIfAborted();
      if (!(error instanceof GitHubUnavailable || deadline?.aborted)) throw error;
      const cause = error instanceof GitHubUnavailable ? error.message : "The time ran out before GitHub had answered.";
      if (settings.pull_requests === "required") {
        throw new InfrastructureError(`${cause} github.pull_requests is required, so the run stops here.`);
      }
      if (error instanceof UnknownRepository) this.unknown.add(repo);
      else this.isDown = true;
      const type = this.client?.server.token ? "warning" : "note";
      onEvent({ type, text: `${cause} Mining goes on from git alone, without pull requests.` });
    }
  }
}
