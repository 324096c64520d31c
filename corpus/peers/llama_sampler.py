#!/usr/bin/env python3
"""Time llama.cpp's temperature, top-p and draw beside tokenjig's, on the same rows.

Needs Go, numpy and libllama. The two take turns, and each figure is the best
of many short runs, which a busy machine disturbs least. llama.cpp's time leaves
out filling its candidate array; tokenjig's includes checking the row and
applying a mask.
"""

import argparse
import ctypes
import math
import re
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
WIDTH = 200_019
ROWS = {"SamplePeaked": 2.0, "SampleDense": 1.2, "SampleBroad": 0.6}
TOKEN_DATA = np.dtype([("id", np.int32), ("logit", np.float32), ("p", np.float32)])


class TokenDataArray(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("size", ctypes.c_size_t),
        ("selected", ctypes.c_int64),
        ("sorted", ctypes.c_bool),
    )


class ChainParams(ctypes.Structure):
    _fields_ = (("no_perf", ctypes.c_bool),)


def mix(x: int) -> int:
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
    return x ^ x >> 31


def zipf_row(a: float) -> np.ndarray:
    """Repeat zipfRow of decoder/sample/bench_test.go, as llama.cpp's candidates."""
    logits = [20 - a * math.log(rank) for rank in range(1, WIDTH + 1)]
    for i in range(WIDTH - 1, 0, -1):
        j = mix(i) % (i + 1)
        logits[i], logits[j] = logits[j], logits[i]
    return np.array([(i, logit, 0) for i, logit in enumerate(logits)], dtype=TOKEN_DATA)


class Chain:
    def __init__(self, library: Path) -> None:
        self.llama = ctypes.CDLL(str(library))
        self.chain = self.new("chain_init", ChainParams(no_perf=True))
        for sampler in (
            self.new("init_temp", ctypes.c_float(0.8)),
            self.new("init_top_p", ctypes.c_float(0.9), ctypes.c_size_t(1)),
            self.new("init_dist", ctypes.c_uint32(1)),
        ):
            self.llama.llama_sampler_chain_add(self.chain, sampler)

    def new(self, name: str, *args: object) -> ctypes.c_void_p:
        function = getattr(self.llama, "llama_sampler_" + name)
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*args))

    def time(self, row: np.ndarray, steps: int) -> tuple[float, int]:
        """Return the microseconds of the quickest step, and the size of the support."""
        work, best = row.copy(), math.inf
        for _ in range(steps):
            work[:] = row
            candidates = TokenDataArray(work.ctypes.data, len(work), -1, False)
            began = time.perf_counter_ns()
            self.llama.llama_sampler_apply(self.chain, ctypes.byref(candidates))
            best = min(best, time.perf_counter_ns() - began)
        return best / 1000, candidates.size


def time_ours(binary: Path, name: str) -> float:
    flags = ["run=^$", f"bench=^Benchmark{name}$", "benchtime=2ms", "count=5", "cpu=1"]
    output = subprocess.check_output([str(binary), *("-test." + flag for flag in flags)], text=True)
    return min(map(float, re.findall(r"([\d.]+) ns/op", output))) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="path of libllama.so")
    parser.add_argument("--rounds", type=int, default=40)
    args = parser.parse_args()
    chain = Chain(args.library)

    print("| a | Support | llama.cpp, µs | tokenjig, µs | Faster by | One read, µs | Reads |\n" + "|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as folder:
        binary = Path(folder, "sample.test")
        subprocess.check_call(["go", "test", "-c", "-o", str(binary), "./decoder/sample"], cwd=ROOT)
        for name, a in ROWS.items():
            row, peer, ours, read = zipf_row(a), math.inf, math.inf, math.inf
            for _ in range(args.rounds):
                took, support = chain.time(row, steps=10)
                peer = min(peer, took)
                ours = min(ours, time_ours(binary, name))
                read = min(read, time_ours(binary, "ReadLogits"))
            speeds = f"{peer:,.0f} | {ours:,.0f} | {peer / ours:.1f} | {read:.1f} | {ours / read:.1f}"
            print(f"| {a} | {support:,} | {speeds} |")


if __name__ == "__main__":
    main()
