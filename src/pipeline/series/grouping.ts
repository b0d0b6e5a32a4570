// Finds the series among a history's candidates: those that are near in time, work on the same code, and join.

import { nullIfBuildError } from "../../errors.js";
import type { Repository } from "../../git/repository.js";
import type { SeriesSettings } from "../../stages/mine/series-settings.js";
import { hashJson } from "../../store/hash.js";
import type { Store } from "../../store/store.js";
import { areRelated, type Footprint, findMissingName, readFootprint } from "./footprint.js";
import { beginSeries, findTip, type JoinedSeries, joinPart, type PartState } from "./joining.js";

const DAY_MILLISECONDS = 86_400_000;
/** Raise it whenever the same commits could be read or joined otherwise. */
const VERSION = 2;

export class SeriesFinder {
  constructor(
    private readonly repository: Repository,
    private readonly store: Store,
    private readonly settings: SeriesSettings,
  ) {}

  /** Each part joins the longest series that can take it, or else begins one. */
  async group(oldestFirst: PartState[], signal: AbortSignal): Promise<JoinedSeries[]> {
    const all: JoinedSeries[] = [];
    let open: JoinedSeries[] = [];
    for (const part of oldestFirst) {
      signal.throwIfAborted();
      open = open.filter((series) => this.isOpenAt(series, part.date));
      const taker = (await this.extendAny(open, part)) ?? beginSeries(part);
      if (taker.parts.length === 2) all.push(taker);
      open = [taker, ...open.filter((series) => series !== taker)].sort((a, b) => b.parts.length - a.parts.length);
    }
    return all;
  }

  private isOpenAt({ parts }: JoinedSeries, date: string): boolean {
    const gap = Date.parse(date) - Date.parse(parts.at(-1)?.date ?? "");
    return parts.length < this.settings.max_parts && gap <= this.settings.max_gap_days * DAY_MILLISECONDS;
  }

  private async extendAny(open: JoinedSeries[], part: PartState): Promise<JoinedSeries | undefined> {
    for (const series of open) {
      const commit = (await this.isRelated(series, part)) && (await this.join(series, part));
      if (!commit) continue;
      series.parts.push(part);
      series.joined.push(commit);
      return series;
    }
    return undefined;
  }

  private async isRelated({ parts }: JoinedSeries, part: PartState): Promise<boolean> {
    if (parts[0].change.ecosystem !== part.change.ecosystem) return false;
    for (const other of parts) {
      const [first, second] = [await this.readFootprint(other), await this.readFootprint(part)];
      if (first && second && areRelated(first, second)) return true;
    }
    return false;
  }

  private readFootprint({ change }: PartState): Promise<Footprint | null> {
    return this.remember([change.base, change.commit], () => readFootprint(this.repository, change));
  }

  /** Null if the part conflicts with the series, or needs a name that only a commit outside it brought. */
  private join(series: JoinedSeries, part: PartState): Promise<string | null> {
    const { repository } = this;
    async function compute(): Promise<string | null> {
      const result = await joinPart(repository, series, part);
      if ("conflict" in result) return null;
      return (await findMissingName(repository, findTip(series), part.change)) === undefined ? result.commit : null;
    }
    const name = [series.parts[0].change.base, findTip(series), part.change.base, part.commit];
    // The mirror may have been made anew since.
    return this.remember(name, compute, (commit) => repository.hasCommit(commit));
  }

  /** Null, and not stored, where a file is missing or too large to read. */
  private async remember<T>(
    name: string[],
    compute: () => Promise<T | null>,
    isUsable = async (_stored: T) => true,
  ): Promise<T | null> {
    const key = hashJson(["series", VERSION, name]);
    const stored = this.store.get<T | null>(key);
    if (stored === null || (stored !== undefined && (await isUsable(stored)))) return stored;
    return compute().then((value) => {
      this.store.putLater(key, "series", value);
      return value;
    }, nullIfBuildError);
  }
}
