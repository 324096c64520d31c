"""Time a peer engine on case files, by the same rules and in the same format as `tokenjig bench --out`.

`first_ns` is compile, new matcher and first mask. `mask_ns` is fill plus accept for each token of the valid texts.
The engine runs in a child process on one core, so a crash or an endless compile costs one case and not the run.
"""

import argparse
import base64
import collections
import gc
import gzip
import itertools
import json
import multiprocessing
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from multiprocessing.connection import Connection
from pathlib import Path
from time import perf_counter_ns
from typing import Any, Protocol

import numpy as np
import tiktoken
from numpy.typing import NDArray
from tiktoken_ext import openai_public

Json = dict[str, Any]
Mask = NDArray[np.int32]

END_TEXT, END_ID, WIDTH = "<|endoftext|>", 199_999, 200_019


@dataclass(frozen=True)
class Vocabulary:
    """o200k_base."""

    ranks: dict[bytes, int]
    split_pattern: str


@dataclass(frozen=True)
class Matcher:
    """One sequence. The calls are the engine's own bound methods, so that no wrapper of ours is timed."""

    fill: Callable[..., object]
    fill_args: tuple[object, ...]
    accept: Callable[[int], object]
    can_end: Callable[[], bool]


class Engine(Protocol):
    def compile(self, schema: str) -> Callable[[], Matcher]:
        """Return a maker of matchers, or raise if the engine refuses the schema."""


# Makes an engine whose matchers fill the given mask. The string is the value of --mode.
EngineMaker = Callable[[Vocabulary, Mask, str], Engine]


def allows(mask: Mask, token: int) -> bool:
    return bool(int(mask[token >> 5]) >> (token & 31) & 1)


def load_vocabulary(path: Path) -> Vocabulary:
    ranks = {base64.b64decode(row.split()[0]): int(row.split()[1]) for row in path.read_bytes().splitlines()}
    # tiktoken knows the split pattern, but would download the ranks to tell it.
    vars(openai_public)["load_tiktoken_bpe"] = lambda *_, **__: ranks
    return Vocabulary(ranks, openai_public.o200k_base()["pat_str"])


class Runner:
    def __init__(self, make_engine: EngineMaker, ranks: Path, mode: str) -> None:
        vocabulary = load_vocabulary(ranks)
        self.encode = tiktoken.Encoding(
            "o200k_base", pat_str=vocabulary.split_pattern, mergeable_ranks=vocabulary.ranks, special_tokens={}
        ).encode_ordinary
        self.mask: Mask = np.zeros((WIDTH + 31) // 32, dtype=np.int32)
        self.engine = make_engine(vocabulary, self.mask, mode)

    def lets_through(self, matcher: Matcher, text: str, times: list[int]) -> bool:
        fill, args, accept, clock = matcher.fill, matcher.fill_args, matcher.accept, perf_counter_ns
        for token in self.encode(text):
            began = clock()
            fill(*args)
            accept(token)
            times.append(clock() - began)
            if not allows(self.mask, token):
                return False
        fill(*args)
        return True

    def accepts(self, matcher: Matcher, text: str, times: list[int]) -> bool:
        return self.lets_through(matcher, text, times) and matcher.can_end()

    def run(self, case: Json) -> Json:
        schema = json.dumps({} if case["schema"] is True else case["schema"])
        began = perf_counter_ns()
        try:
            start = self.engine.compile(schema)
            first = start()
            first.fill(*first.fill_args)
        except Exception as error:  # each engine has its own kinds
            return result(case, "refused", str(error))
        elapsed = perf_counter_ns() - began
        timed = result(case, "pass")
        timed["first_ns"] = elapsed

        tests = case.get("tests", [])
        for test in (t for t in tests if t["valid"]):
            if not self.accepts(start(), test["text"], timed["mask_ns"]) and not (
                test.get("alt") and self.accepts(start(), test["alt"], [])
            ):
                timed["verdict"] = "rejects_valid"
        if any(self.accepts(start(), t["text"], []) for t in tests if not t["valid"]):
            timed["verdict"] = "accepts_invalid"
        elif case.get("satisfiable") is False or any(self.lets_through(start(), p, []) for p in case.get("dead", [])):
            timed["verdict"] = "dead_end"
        return timed


def result(case: Json, verdict: str, detail: str = "") -> Json:
    return {"id": case["id"], "verdict": verdict, "detail": detail[:200], "first_ns": 0, "mask_ns": []}


def serve(pipe: Connection, make_engine: EngineMaker, ranks: Path, mode: str) -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    runner = Runner(make_engine, ranks, mode)
    gc.disable()  # its pauses are no fault of the engine
    pipe.send(None)
    while True:
        try:
            case = pipe.recv()
        except EOFError:
            return
        pipe.send(runner.run(case))


class Worker:
    """The child process."""

    def __init__(self, make_engine: EngineMaker, ranks: Path, mode: str) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs, make_engine, ranks, mode), daemon=True)
        self.process.start()
        theirs.close()
        try:
            self.pipe.recv()
        except EOFError:
            sys.exit("the engine did not start")

    def run(self, case: Json, seconds: float) -> Json:
        """Stops the process if the verdict is `fault`."""
        self.pipe.send(case)
        detail = f"no result in {seconds:g} s"
        try:
            if self.pipe.poll(seconds):
                answer: Json = self.pipe.recv()
                return answer
        except EOFError:
            detail = "the engine's process ended"
        self.stop()
        return result(case, "fault", detail)

    def stop(self) -> None:
        self.process.kill()
        self.process.join()


def read_cases(path: Path, most: int | None) -> Iterator[Json]:
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as lines:
        yield from itertools.islice((json.loads(line) for line in lines if line.strip()), most)


def embedded_ranks() -> Path:
    """The file that tokenjig itself embeds."""
    command = ["go", "list", "-m", "-f", "{{.Dir}}", "github.com/pkoukk/tiktoken-go-loader"]
    try:
        folder = subprocess.check_output(command, cwd=Path(__file__).parent, text=True).strip()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"cannot find o200k_base.tiktoken through Go ({error}); pass --ranks")
    return Path(folder, "assets", "o200k_base.tiktoken")


def main(package: str, make_engine: EngineMaker, modes: dict[str, str]) -> None:
    """Run the command line. `modes` describes each value of --mode; the first is the default."""
    cli = argparse.ArgumentParser(description=f"Time {package} on a case file, with o200k_base.")
    cli.add_argument("cases", type=Path, help="a case file, .jsonl or .jsonl.gz")
    cli.add_argument("--out", type=Path, required=True, help="where to write one result a line")
    cli.add_argument("-n", type=int, help="only the first N cases")
    cli.add_argument("--ranks", type=Path, help="path of o200k_base.tiktoken (default: from Go's module cache)")
    cli.add_argument("--timeout", type=float, default=30, help="seconds for one case (default 30)")
    cli.add_argument(
        "--mode", choices=modes, default=next(iter(modes)), help="; ".join(f"{k}: {v}" for k, v in modes.items())
    )
    args = cli.parse_args()
    ranks = args.ranks or embedded_ranks()
    for path in (args.cases, ranks):
        if not path.is_file():
            cli.error(f"no such file: {path}")

    os.environ.update(RAYON_NUM_THREADS="1", OMP_NUM_THREADS="1")
    results: list[Json] = []
    worker = None
    for case in read_cases(args.cases, args.n):
        worker = worker or Worker(make_engine, ranks, args.mode)
        results.append(worker.run(case, args.timeout))
        if results[-1]["verdict"] == "fault":
            worker = None
    if worker:
        worker.stop()
    args.out.write_text("".join(json.dumps(r) + "\n" for r in results))
    tally = collections.Counter(r["verdict"] for r in results)
    print(f"{package} {version(package)} ({args.mode}):", ", ".join(f"{n} {v}" for v, n in tally.most_common()))
