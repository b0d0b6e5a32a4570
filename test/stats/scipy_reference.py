"""Makes the reference values: python test/stats/scipy_reference.py > test/stats/scipy-reference.jsonl"""

import json

import numpy as np
import scipy
from scipy import stats


def timings(generator, rounds, gain, decimals=6):
    before = (100 * gain * generator.lognormal(0, 0.1, rounds)).round(decimals)
    after = (100 * generator.lognormal(0, 0.1, rounds)).round(decimals)
    return before, after


def emit(kind, before, after, **values):
    row = {"kind": kind, "scipy": scipy.__version__, **values, "before": before.tolist(), "after": after.tolist()}
    print(json.dumps(row))


def main():
    generator = np.random.default_rng(20240101)
    for rounds, gain in [(5, 1.2), (12, 1.1), (24, 0.97), (48, 1.06), (100, 1.01), (200, 1.4), (200, 1.03)]:
        before, after = timings(generator, rounds, gain)
        test = stats.mannwhitneyu(before, after, alternative="greater", method="exact")
        emit("untied", before, after, p=test.pvalue, u=rounds * rounds - test.statistic)

    for rounds, gain in [(6, 1.1), (8, 1.15), (9, 1.0)]:
        before, after = timings(generator, rounds, gain, decimals=-1)
        every_division = stats.PermutationMethod(n_resamples=np.inf)
        emit(
            "tied", before, after, p=stats.mannwhitneyu(before, after, alternative="greater", method=every_division)[1]
        )

    for rounds, gain in [(6, 2.0), (12, 1.5), (25, 0.8), (96, 1.0)]:
        before, after = timings(generator, rounds, gain)
        before[2] *= 8
        ratios = before / after
        logs = np.log(ratios)
        kept = logs[np.abs(logs - np.median(logs)) <= 3.5 * stats.median_abs_deviation(logs, scale="normal")]
        low, high = stats.quantile_test(ratios).confidence_interval(0.95)
        start, end = stats.ttest_1samp(kept, 0).confidence_interval(0.95)
        expected = {"ratio": np.median(ratios), "low": low, "high": high, "meanLog": kept.mean(), "width": end - start}
        emit("paired", before, after, expected={**expected, "snr": kept.mean() / (end - start), "rounds": rounds})


if __name__ == "__main__":
    main()
