"""Simulates the audit alarm: how often it fires falsely, and how soon it fires when it should.

python -m benchmarks.review.alarm [--runs 1000]
"""

import argparse

import numpy as np

from hpnet_service.audits.alarm import fires_at

TARGET = 0.02


def simulate(errors, runs, random):
    """For each run, the audit at which the alarm fired, or infinity."""
    bounds = np.full(len(errors), TARGET)
    fired = (fires_at(random.random(len(errors)) < errors, bounds) for _ in range(runs))
    return np.array([at or np.inf for at in fired])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    runs, random = parser.parse_args().runs, np.random.default_rng(0)

    print(f"Target {TARGET:.0%}, {runs:,} runs a row.\n")
    print("| True error | Runs with a false alarm in 20,000 audits |\n|---|---|")
    for error in (TARGET / 2, TARGET):
        false = np.isfinite(simulate(np.full(20_000, error), runs, random)).mean()
        print(f"| {error:.0%} | {false:.1%} |")

    print("\n| Healthy audits first | Then | Audits until the alarm: median | 95th percentile |")
    print("|---|---|---|---|")
    for healthy, before, after in [
        (0, 0, 3),
        (10_000, 0.5, 3),
        (10_000, 1, 3),
        (10_000, 0.5, 2),
        (10_000, 0.5, 10),
    ]:
        errors = TARGET * np.repeat([before, after], [healthy, 5000])
        fired = simulate(errors, runs, random)
        delays = fired[fired > healthy] - healthy
        median, late = np.quantile(delays, [0.5, 0.95], method="higher")
        first = f"{healthy:,} at {before * TARGET:.0%}" if healthy else "None"
        print(f"| {first} | {after * TARGET:.0%} | {median:,.0f} | {late:,.0f} |")


if __name__ == "__main__":
    main()
