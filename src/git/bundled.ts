import { openRepository, type Repository } from "./repository.js";
import { materializeSample } from "./sample.js";

/** How task sets and pipelines name the bundled sample, which has no place of its own. */
export const SAMPLE_LOCATION = "perfmine:sample";

/** Opens the bundled sample, or any location that `openRepository` takes. */
export async function openLocation(location: string, cacheDirectory: string): Promise<Repository> {
  const place = location === SAMPLE_LOCATION ? await materializeSample(cacheDirectory) : location;
  return openRepository(place, cacheDirectory);
}
