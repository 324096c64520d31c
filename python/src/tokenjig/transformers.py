"""A logits processor and a recorder for `model.generate`.

Transformers never says which token it chose, which beam a row continues, or that a new call has begun.
So a row's matcher is found by its tokens: it is that of the row less its last token, advanced by one.
"""

import hashlib
import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from typing_extensions import Unpack

from ._bitmask import apply_bitmask, new_bitmask
from ._capture import CaptureOptions, CaptureWriter
from ._engine import Engine
from ._errors import ArgumentError, EmptyMaskError, RefusedError
from ._grammar import Grammar, Schema, as_grammar
from ._matcher import Matcher, fill_batch

__all__ = ["LogitsProcessor", "record"]

_REMEMBERED_STEPS = 128  # assisted generation steps back by at most the length of a draft

# The matchers at one length, by grammar and digest of the tokens. None is for a row that is over:
# it has ended, is being padded, or is a beam of probability zero.
_Key = tuple[int, bytes]
_Step = dict[_Key, Matcher | None]


class LogitsProcessor(transformers.LogitsProcessor):
    """Masks the scores of `model.generate`, for one call at a time."""

    supports_continuous_batching = False

    def __init__(
        self,
        engine: Engine,
        grammar: Grammar | Schema | Sequence[Grammar | Schema],
        *,
        budget: int | None = None,
        stop_ids: Iterable[int] = (),
    ) -> None:
        """Take one grammar for all prompts, or a list with one for each.

        `budget` and `stop_ids` are as in `Engine.matcher`; a budget of `max_new_tokens - 1` leaves
        room for the end token.
        """
        grammars = grammar if isinstance(grammar, Sequence) and not isinstance(grammar, str | bytes) else [grammar]
        self.engine = engine
        self.grammars = [as_grammar(source) for source in grammars]
        self.ends = [*engine.eos, *stop_ids]
        if not self.grammars or not self.ends:
            raise ArgumentError("a processor needs a grammar and an end token")
        self._starts = [engine.matcher(g, budget=budget, stop_ids=self.ends) for g in self.grammars]
        self.reset()

    def reset(self) -> None:
        """Begin anew at the next call, even if its prompt is the beginning of the last output."""
        self._steps: dict[int, _Step] = {}
        self._length = 0
        self._may_be_beams = False

    def __call__(self, input_ids: torch.LongTensor, scores: torch.FloatTensor) -> torch.FloatTensor:
        rows, width = scores.shape
        if rows % len(self.grammars):
            raise ArgumentError(f"{len(self.grammars)} grammars for a batch of {rows} rows")
        if width < self.engine.size:
            raise ArgumentError(f"{width} logits for {self.engine.size} ids; give Engine.from_transformers the model")
        matchers = self._follow(np.ascontiguousarray(input_ids.cpu().numpy()))
        bitmask = new_bitmask(self.engine.size, rows)
        bitmask[:] = 0
        fill_batch(matchers, bitmask)
        masked = scores.clone()  # generate keeps the original for output_logits
        apply_bitmask(masked, bitmask)
        # Only an end token is left for a row that is over, or whose end another processor has banned.
        for row in torch.isneginf(masked.amax(dim=-1)).nonzero().flatten().tolist():
            matcher = matchers[row]
            if matcher is not None and not matcher.can_end:
                raise EmptyMaskError(f"row {row}: another processor has banned every token that the grammar allows")
            masked[row, self.ends] = 0
        return masked

    def _follow(self, ids: NDArray[np.int64]) -> list[Matcher | None]:
        rows, length = ids.shape
        groups = [row * len(self.grammars) // rows for row in range(rows)]
        keys = [_key(group, tokens) for group, tokens in zip(groups, ids, strict=True)]
        step = self._continue(keys, ids)
        if step is None:
            if length != self._length + 1:  # else it may be the row after a drafted end token, which may be undone
                self.reset()
            step = {key: self._starts[key[0]] for key in keys}
            self._may_be_beams = len(step) < rows  # the beams of a prompt start as its copies
        self._steps.setdefault(length, {}).update(step)
        self._steps.pop(length - _REMEMBERED_STEPS, None)
        self._length = length
        return [step[key] for key in keys]

    def _continue(self, keys: list[_Key], ids: NDArray[np.int64]) -> _Step | None:
        """Return None if these rows cannot belong to the call that is under way."""
        length = ids.shape[1]
        known, parents = self._steps.get(length, {}), self._steps.get(length - 1, {})
        step: _Step = {}
        for key, tokens in zip(keys, ids, strict=True):
            if key in known:
                step[key] = known[key]
            elif (parent := _key(key[0], tokens[:-1])) not in parents:
                return None
            elif key not in step:
                step[key] = self._advance(parents[parent], int(tokens[-1]))
        if any(step.values()):
            return step
        # Every row is over. After an end token only a beam search runs on; else this is a new call.
        onward = length == self._length + 1
        return step if onward and (self._may_be_beams or not np.isin(ids[:, -1], self.ends).any()) else None

    def _advance(self, parent: Matcher | None, token: int) -> Matcher | None:
        if parent is None or token in self.ends:
            return None
        child = parent.clone()
        try:
            child.accept(token)
        except RefusedError:
            return None
        return child


def _key(group: int, tokens: NDArray[np.int64]) -> _Key:
    return group, hashlib.blake2b(tokens.data, digest_size=16).digest()


def record(
    path: str | os.PathLike[str],
    processor: LogitsProcessor,
    result: Any,
    inputs: Any,
    *,
    row: int = 0,
    **options: Unpack[CaptureOptions],
) -> None:
    """Write one sequence of a result as a capture for `tokenjig replay`.

    `result` is that of `generate(**inputs, return_dict_in_generate=True, output_logits=True)`, whose
    logits no processor has touched.
    """
    if getattr(result, "logits", None) is None:
        raise ArgumentError("call generate with return_dict_in_generate=True and output_logits=True")
    rows = len(result.sequences)
    if not 0 <= row < rows:
        raise ArgumentError(f"row {row} of {rows} sequences")
    source = row * len(inputs["input_ids"]) // rows
    prompt = inputs["input_ids"][source]
    seq2seq = hasattr(result, "encoder_hidden_states")
    start = (inputs["decoder_input_ids"].shape[1] if "decoder_input_ids" in inputs else 1) if seq2seq else len(prompt)
    if "attention_mask" in inputs:
        prompt = prompt[inputs["attention_mask"][source].bool()]
    beams = getattr(result, "beam_indices", None)
    grammar = processor.grammars[row * len(processor.grammars) // rows]
    if stop_ids := sorted(set(processor.ends) - set(processor.engine.eos)):
        options["policy"] = {"version": 1, "stop_ids": stop_ids, **options.get("policy", {})}

    with CaptureWriter(path, processor.engine, grammar, prompt=prompt.tolist(), **options) as capture:
        for position, token in enumerate(result.sequences[row, start:].tolist()):
            origin = row if beams is None else int(beams[row, position])
            if origin < 0:  # the beam has stopped
                break
            capture.add(result.logits[position][origin], token)
            if token in processor.ends:
                return capture.commit("end_token")
        capture.commit("length")
