"""Merge result files of the same cases, keeping each case's best times."""

import json
import sys
from pathlib import Path


def main() -> None:
    runs = [[json.loads(line) for line in Path(name).read_text().splitlines()] for name in sys.argv[1:]]
    for results in zip(*runs, strict=True):
        best = min(results, key=lambda result: sum(result["mask_ns"] or []))
        print(json.dumps(best | {"first_ns": min(result["first_ns"] for result in results)}))


if __name__ == "__main__":
    main()
