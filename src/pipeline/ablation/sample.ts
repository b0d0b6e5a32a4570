import { modelFor } from "../../llm/settings.js";
import { hashOf } from "../../store/hash.js";
import type { Settings } from "../settings.js";

/** Equal for settings that find the same candidates in the same order. */
export function classifierKey({ mine, classify, model }: Settings): string {
  return hashOf([mine, classify, modelFor(model, "classify") && askedAs(model)]);
}

function askedAs(model: Settings["model"]): unknown {
  return [modelFor(model, "classify"), model.replicate, model.prompts, model.context_tokens];
}

/**
 * `limit` changes of each repository, as if at random. The best would be the same under any threshold, and so show
 * no difference. A higher limit keeps what a lower one drew.
 */
export function drawSample(pool: Iterable<{ id: string; repo: string }>, limit: number): Set<string> {
  const byRepository = new Map<string, Map<string, string>>();
  for (const { id, repo } of pool) byRepository.set(repo, (byRepository.get(repo) ?? new Map()).set(id, hashOf(id)));
  return new Set(
    [...byRepository.values()].flatMap((lots) =>
      [...lots]
        .sort(([, a], [, b]) => (a < b ? -1 : 1))
        .slice(0, limit)
        .map(([id]) => id),
    ),
  );
}
