#!/usr/bin/env python3
"""Compare the sampler's supports with those of Transformers' own processors.

Needs Go, numpy, torch and transformers. Prints a Markdown table, and exits 1 if
a difference is neither a tie nor rounding at the edge of a cut.
"""

import argparse
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

ROOT = Path(__file__).resolve().parents[2]
ROUNDING = 5e-6  # what float32 sums may be off by
PEERS = {
    "temperature": transformers.TemperatureLogitsWarper,
    "top_k": transformers.TopKLogitsWarper,
    "top_p": transformers.TopPLogitsWarper,
    "min_p": transformers.MinPLogitsWarper,
    "typical_p": transformers.TypicalLogitsWarper,
    "repetition_penalty": transformers.RepetitionPenaltyLogitsProcessor,
    "logit_bias": lambda biases: transformers.SequenceBiasLogitsProcessor({(i,): b for i, b in biases.items()}),
}
# A truncation comes only last, so that each difference has one cause.
CHAINS = [
    ["temperature"],
    ["logit_bias", "repetition_penalty", "temperature"],
    ["top_k"],
    ["temperature", "top_p"],
    ["temperature", "min_p"],
    ["temperature", "typical_p"],
]
OUTCOMES = ["same", "tie", "rounding", "other"]

Step = dict[str, Any]


def make_step(rng: np.random.Generator, chain: list[str], width: int, tied: bool) -> Step:
    logits = torch.tensor(rng.normal(0, rng.uniform(1, 5), width), dtype=torch.float32)
    if tied:  # as a model that runs in bfloat16 gives them
        logits = logits.bfloat16().float()
    likely = logits.topk(20).indices.tolist()
    values = {
        "temperature": rng.uniform(0.3, 1.5),
        "top_k": int(rng.integers(1, 100)),
        "top_p": rng.uniform(0.1, 0.99),
        "min_p": rng.uniform(0.001, 0.3),
        "typical_p": rng.uniform(0.1, 0.99),
        "repetition_penalty": rng.uniform(1, 2),
        "logit_bias": {i: rng.uniform(-5, 5) for i in likely[::3]},
    }
    return {
        "logits": logits.tolist(),
        "history": rng.choice(likely, 10).tolist() + rng.integers(0, width, 10).tolist(),
        "processors": [{name: values[name]} for name in chain],
    }


def peer_scores(step: Step, processors: list[dict[str, Any]]) -> torch.Tensor:
    scores, history = torch.tensor([step["logits"]]), torch.tensor([step["history"]])
    for processor in processors:
        for name, value in processor.items():
            scores = PEERS[name](value)(history, scores)
    return scores[0].double()


def compare(step: Step, support: list[dict[str, Any]]) -> tuple[str, float]:
    """Return the outcome and, if the supports agree, the largest gap between probabilities."""
    scores = peer_scores(step, step["processors"])
    ours = [candidate["id"] for candidate in support]
    theirs = set(scores.isfinite().nonzero().flatten().tolist())
    disputed = sorted(theirs.symmetric_difference(ours))
    if not disputed:
        p = torch.tensor([candidate["p"] for candidate in support], dtype=torch.float64)
        gap = float((scores.softmax(0)[ours] - p).abs().max())
        return ("same" if gap < ROUNDING else "other"), gap

    logits = step["logits"]
    values = {logits[i] for i in disputed}
    if len(values) == 1 and values <= {logits[i] for i in ours} and values <= {logits[i] for i in theirs}:
        return "tie", 0
    # Otherwise the shorter support must fall short of the target by next to nothing.
    p = peer_scores(step, step["processors"][:-1]).softmax(0)
    ((name, target),) = step["processors"][-1].items()
    if name == "min_p":
        miss = float((p[disputed] / p.max() / target - 1).abs().max())
    else:
        miss = abs(min(float(p[ours].sum()), float(p[sorted(theirs)].sum())) - target)
    return ("rounding" if miss < ROUNDING else "other"), 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200, help="rows for each line of the table")
    parser.add_argument("--width", type=int, default=4000, help="logits in a row, at least 100")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    torch.set_num_threads(1)

    print(f"transformers {transformers.__version__}, torch {torch.__version__}\n")
    print("| Processors | Rows |", " | ".join(OUTCOMES), "|\n" + "|---" * 6 + "|")
    unexplained, widest = 0, 0.0
    for chain in CHAINS:
        for tied in (False, True):
            steps = [make_step(rng, chain, args.width, tied) for _ in range(args.rows)]
            lines = subprocess.check_output(
                ["go", "run", "./corpus/peers/supports"], input="\n".join(map(json.dumps, steps)), text=True, cwd=ROOT
            ).splitlines()
            results = [compare(step, json.loads(line)) for step, line in zip(steps, lines, strict=True)]
            counts = Counter(outcome for outcome, _ in results)
            cells = [", ".join(chain), "bfloat16" if tied else "float32", *(str(counts[o]) for o in OUTCOMES)]
            print("|", " | ".join(cells), "|", flush=True)
            unexplained += counts["other"]
            widest = max(widest, *(gap for _, gap in results))
    print(f"\nWhere supports agree, probabilities differ by at most {widest:.1e}.")
    return 1 if unexplained else 0


if __name__ == "__main__":
    sys.exit(main())
