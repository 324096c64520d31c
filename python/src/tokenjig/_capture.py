"""Captures for `tokenjig replay`, written by the Go code that also reads them."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, SupportsIndex, TypedDict

import numpy as np
from typing_extensions import Unpack

from . import _native
from ._bitmask import Array
from ._engine import Engine
from ._errors import ArgumentError
from ._grammar import Grammar, Schema, as_grammar, handle_of


class CaptureOptions(TypedDict, total=False):
    labels: Mapping[str, str]
    """They group captures in a replay's summary."""
    top: int
    """Keep only about so many logits of each row. Such a capture replays without its tokenizer."""
    policy: Mapping[str, Any]
    """How the sampler was set, as in a policy file."""
    request_id: str


class CaptureWriter(_native.Object):
    """Records one output. The file appears at `commit`; closing before that leaves none."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        engine: Engine,
        grammar: Grammar | Schema | None = None,
        *,
        prompt: Iterable[SupportsIndex] = (),
        **options: Unpack[CaptureOptions],
    ) -> None:
        """The prompt is hashed and not stored, but the tokens reveal the output."""
        compiled = None if grammar is None else as_grammar(grammar)
        text = _native.encode_options({**options, "prompt": [_native.int32(token) for token in prompt] or None})
        name = _native.c_string(path)
        self._handle = _native.call_for_handle("capture_create", engine._handle, handle_of(compiled), name, text)

    def add(self, logits: Array, token: SupportsIndex) -> None:
        """Record the model's row, before any mask or processor, and the token that was chosen."""
        scores: Any = logits
        row = np.ascontiguousarray(scores.detach().float().cpu() if hasattr(scores, "detach") else scores, np.float32)
        if row.ndim != 1:
            raise ArgumentError(f"a step has one row of logits, not the shape {row.shape}")
        _native.call("capture_add", self._handle, row.ctypes.data, row.size, _native.int32(token))

    def commit(self, finish: str = "") -> None:
        """Put the file in place. `finish` is a reason such as "end_token" or "length", if it is known."""
        _native.call("capture_commit", self._handle, _native.c_string(finish))
        self.close()
