#!/usr/bin/env python3
"""Time the Python package against llguidance in one process on one core, taking turns case by case.

A step is one fill and one accept. tokenjig goes through its public methods with their checks, and llguidance
through its call that takes a raw pointer. Only the cases that both pass are counted.
"""

import argparse
import gc
import os
from collections.abc import Callable
from pathlib import Path

import harness
import numpy as np
import tokenjig
from time_llguidance import LLGuidance


class Tokenjig:
    def __init__(self, vocabulary: harness.Vocabulary, mask: harness.Mask, mode: str) -> None:
        self.engine, self.mask = tokenjig.Engine("o200k_base"), mask

    def compile(self, schema: str) -> Callable[[], harness.Matcher]:
        grammar = tokenjig.compile(schema)

        def start() -> harness.Matcher:
            matcher = self.engine.matcher(grammar)

            def accept(token: int) -> None:
                try:  # noqa: SIM105 (contextlib.suppress would be timed)
                    matcher.accept(token)
                except tokenjig.RefusedError:
                    pass

            return harness.Matcher(matcher.fill, (self.mask,), accept, lambda: matcher.can_end)

        return start


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("cases", type=Path, help="a case file, .jsonl or .jsonl.gz")
    cli.add_argument("-n", type=int, default=1000, help="only the first N cases (default 1000)")
    args = cli.parse_args()
    os.environ["RAYON_NUM_THREADS"] = "1"
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    ranks = harness.embedded_ranks()
    makers: dict[str, harness.EngineMaker] = {"tokenjig": Tokenjig, "llguidance": LLGuidance}
    runners = {name: harness.Runner(maker, ranks, "strict") for name, maker in makers.items()}
    gc.disable()
    steps: dict[str, list[int]] = {name: [] for name in runners}
    counted = 0
    for case in harness.read_cases(args.cases, args.n):
        results = {name: runner.run(case) for name, runner in runners.items()}
        if all(result["verdict"] == "pass" for result in results.values()):
            counted += 1
            for name, result in results.items():
                steps[name] += result["mask_ns"]
    print(f"{counted} cases that both pass")
    for name, times in steps.items():
        median, tail = np.percentile(times, [50, 99]) / 1000
        print(f"{name}: {len(times)} steps, mean {np.mean(times) / 1000:.1f} us, p50 {median:.1f}, p99 {tail:.1f}")
    print(f"ratio of the means: {np.mean(steps['llguidance']) / np.mean(steps['tokenjig']):.1f}")


if __name__ == "__main__":
    main()
