#!/usr/bin/env python3
"""Print a Markdown table that compares result files, and draw their latency distributions.

Engines are compared on the cases that all of them pass.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from numpy.typing import NDArray

Results = dict[str, dict[str, Any]]
Times = dict[str, NDArray[np.float64]]  # "mask" and "first", in microseconds

COLUMNS = [("mask", 50), ("mask", None), ("mask", 99), ("mask", 99.9), ("first", 50), ("first", 99)]  # None: mean
TITLES = {"mask": "Mask and accept, per token", "first": "Schema to first mask"}


def read_results(path: Path) -> Results:
    with path.open() as lines:
        return {result["id"]: result for result in map(json.loads, lines)}


def times_of(results: Results, ids: list[str]) -> Times:
    return {
        "mask": np.concatenate([results[i]["mask_ns"] for i in ids]) / 1e3,
        "first": np.array([results[i]["first_ns"] for i in ids]) / 1e3,
    }


def figure_of(times: NDArray[np.float64], percentile: float | None) -> float:
    return float(times.mean() if percentile is None else np.percentile(times, percentile, method="higher"))


def print_table(engines: dict[str, Times], passes: dict[str, str]) -> None:
    headings = [f"{kind} {'mean' if p is None else f'p{p:g}'}" for kind, p in COLUMNS]
    print("| engine | cases passed |", " | ".join(headings), "|")
    print("|---" + "|--:" * (len(COLUMNS) + 1) + "|")
    base = next(iter(engines.values()))
    for name, times in engines.items():
        cells = []
        for kind, percentile in COLUMNS:
            value = figure_of(times[kind], percentile)
            ratio = "" if times is base else f" ({value / figure_of(base[kind], percentile):,.1f}x)"
            cells.append(f"{value:,.{1 if value < 100 else 0}f}{ratio}")
        print(f"| {name} | {passes[name]} |", " | ".join(cells), "|")


def draw(engines: dict[str, Times], path: Path) -> None:
    """Latency against percentile, on an axis that stretches the tail."""
    figure = Figure(figsize=(10, 4), layout="constrained")
    for axes, (kind, title) in zip(figure.subplots(1, 2), TITLES.items(), strict=True):
        count = min(len(times[kind]) for times in engines.values())
        nines = np.linspace(0, min(np.log10(max(count, 2)), 4), 120)
        for name, times in engines.items():
            axes.plot(nines, np.quantile(times[kind], 1 - 10**-nines), label=name)
        ticks = [p for p in (50, 90, 99, 99.9, 99.99) if -np.log10(1 - p / 100) <= nines[-1] + 1e-9]
        axes.set_xticks([-np.log10(1 - p / 100) for p in ticks], [f"p{p:g}" for p in ticks])
        axes.set(title=title, yscale="log", ylabel="microseconds")
        axes.grid(alpha=0.3)
    figure.axes[0].legend()
    # Without a date or random ids, the same results give the same SVG.
    with rc_context({"svg.hashsalt": "tokenjig", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("results", nargs="+", metavar="NAME=FILE", help="ratios are relative to the first")
    cli.add_argument("--plot", type=Path, help="write the plot to this .svg or .png file")
    args = cli.parse_args()
    runs: dict[str, Results] = {}
    for argument in args.results:
        name, _, path = argument.rpartition("=")
        try:
            runs[name or Path(path).stem] = read_results(Path(path))
        except (OSError, ValueError, KeyError) as error:
            cli.error(f"{path} is not a result file: {error}")

    tried = set.intersection(*(set(results) for results in runs.values()))
    ids = sorted(i for i in tried if all(r[i]["verdict"] == "pass" and r[i]["mask_ns"] for r in runs.values()))
    if not ids:
        sys.exit("no case with a valid text passes on every engine")
    engines = {name: times_of(results, ids) for name, results in runs.items()}
    counts = [len(times["mask"]) for times in engines.values()]
    if max(counts) > 1.02 * min(counts):
        sys.exit(f"the engines were timed on different tokens: {counts} masks")

    print(f"Microseconds, on the {len(ids):,} of {len(tried):,} cases that all pass with texts: {counts[0]:,} masks.\n")
    print_table(engines, {name: f"{sum(r[i]['verdict'] == 'pass' for i in tried):,}" for name, r in runs.items()})
    if args.plot:
        draw(engines, args.plot)


if __name__ == "__main__":
    main()
