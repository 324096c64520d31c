"""Builds the Go library into the package. This needs the whole checkout, Go and a C compiler."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SUFFIXES = {"darwin": ".dylib", "win32": ".dll"}


class BuildLibrary(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        checkout = Path(self.root).resolve().parent
        if not (checkout / "cmd" / "libtokenjig").is_dir():
            sys.exit("tokenjig: the Go source is missing; run `pip install ./python` in a whole checkout")
        if shutil.which("go") is None:
            sys.exit("tokenjig: the build needs Go 1.26 and a C compiler, and `go` is not on PATH")
        library = Path("src", "tokenjig", "libtokenjig" + SUFFIXES.get(sys.platform, ".so"))
        output = Path(self.root).resolve() / library
        flags = ["-buildmode=c-shared", "-buildvcs=false", "-ldflags=-s -w", "-o", str(output)]
        environment = os.environ | {"CGO_ENABLED": "1"}
        subprocess.run(["go", "build", *flags, "./cmd/libtokenjig"], cwd=checkout, env=environment, check=True)
        output.with_suffix(".h").unlink(missing_ok=True)  # cgo's own header

        # The library uses nothing of Python, so one wheel serves every version.
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")
        build_data["artifacts"].append(library.as_posix())
        build_data["force_include"][str(checkout / "LICENSE")] = "tokenjig/LICENSE"
