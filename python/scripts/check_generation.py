#!/usr/bin/env python3
"""Generate under schemas from case files with real models, and judge each output with the jsonschema package.

A case file has one JSON object a line, with "id" and "schema". Small schemas are taken from each file in turn:
first a few with each hard keyword, then any. The exit status is 1 unless every output is whole and valid.
"""

import argparse
import gzip
import itertools
import json
import sys
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import jsonschema
import tokenjig
import torch
from tokenjig.transformers import LogitsProcessor
from transformers import AutoModelForCausalLM, AutoTokenizer

Case = dict[str, Any]

HARD_KEYWORDS = ("oneOf", "not", "uniqueItems")
MODES: dict[str, dict[str, Any]] = {
    "greedy": {"do_sample": False},
    "sampled": {"do_sample": True, "temperature": 0.9, "top_p": 0.95},
    "beam": {"do_sample": False, "num_beams": 2, "num_return_sequences": 2},
}


def read_cases(paths: list[Path]) -> Iterator[Case]:
    """The files take turns."""
    texts = [gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes() for path in paths]
    for lines in itertools.zip_longest(*(text.splitlines() for text in texts), fillvalue=b""):
        yield from (json.loads(line) for line in lines if line.strip())


def uses(case: Case, keyword: str) -> bool:
    return any(f'"{keyword}": {start}' in json.dumps(case["schema"]) for start in ("[", "{", "true"))


def choose(cases: Iterator[Case], count: int, engine: tokenjig.Engine, budget: int) -> list[Case]:
    def fits(case: Case) -> bool:
        try:
            engine.matcher(case["schema"], budget=budget)
        except (tokenjig.SchemaError, tokenjig.BudgetError):
            return False
        return True

    # Leave out the schemas that ask for so little that {} or any number would do.
    small = [c for c in cases if len(json.dumps(c["schema"])) < 3000 and c["schema"] not in (True, False)]
    small = [c for c in small if c["schema"].get("type") == "array" or "required" in c["schema"]]
    chosen: dict[str, Case] = {}
    for keyword in (*HARD_KEYWORDS, None):
        goal = min(count, len(chosen) + count // 5) if keyword else count
        for case in small:
            if len(chosen) < goal and (keyword is None or uses(case, keyword)) and fits(case):
                chosen[case["id"]] = case
    return list(chosen.values())


def fault(schema: Any, output: tokenjig.Output) -> str:
    if not output.complete:
        return "cut off"
    exact = json.loads(json.dumps(schema), parse_float=Decimal)
    validator = jsonschema.validators.validator_for(schema)(exact, format_checker=jsonschema.FormatChecker())
    return next((e.message for e in validator.iter_errors(json.loads(output.answer, parse_float=Decimal))), "")


def run(name: str, args: argparse.Namespace) -> int:
    tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
    tokenizer.pad_token = tokenizer.eos_token
    model: Any = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    engine = tokenjig.Engine.from_transformers(tokenizer, model)
    cases = choose(read_cases(args.cases), args.schemas, engine, args.budget)
    print(f"{name}: {len(cases)} schemas;", ", ".join(f"{sum(uses(c, k) for c in cases)} {k}" for k in HARD_KEYWORDS))
    prompts = [f"{next(iter(case['schema'].get('properties', ())), 'A list')[:20]} in JSON:" for case in cases]
    inputs = tokenizer(prompts, return_tensors="pt", padding=True)
    processor = LogitsProcessor(engine, [case["schema"] for case in cases], budget=args.budget)
    failures = args.schemas - len(cases)
    for mode, settings in MODES.items():
        torch.manual_seed(0)
        sequences = model.generate(
            **inputs,
            **settings,
            logits_processor=[processor],
            max_new_tokens=args.budget + 1,
            pad_token_id=tokenizer.pad_token_id,
        )
        valid = 0
        for row, tokens in enumerate(sequences[:, inputs["input_ids"].shape[1] :].tolist()):
            index = row * len(cases) // len(sequences)
            output = engine.split(processor.grammars[index], tokens)
            problem = fault(cases[index]["schema"], output)
            valid += not problem
            if problem or args.verbose:
                print(f"  {cases[index]['id']}: {output.answer!r} {problem}")
        print(f"{name} {mode}: {valid} of {len(sequences)} valid", flush=True)
        failures += len(sequences) - valid
    return failures


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("cases", type=Path, nargs="+", help="case files, .jsonl or .jsonl.gz")
    cli.add_argument("--models", nargs="+", default=["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"])
    cli.add_argument("--schemas", type=int, default=50, help="how many to take (default 50)")
    cli.add_argument("--budget", type=int, default=32, help="tokens for each output (default 32)")
    cli.add_argument("--verbose", action="store_true", help="print every output")
    args = cli.parse_args()
    sys.exit(sum(run(name, args) for name in args.models) > 0)


if __name__ == "__main__":
    main()
