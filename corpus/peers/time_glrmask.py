#!/usr/bin/env python3
"""Time GLRMask on a case file."""

from collections.abc import Callable

import glrmask
import harness


class GLRMask:
    def __init__(self, vocabulary: harness.Vocabulary, mask: harness.Mask, mode: str) -> None:
        self.vocab = glrmask.Vocab.from_id_to_bytes({token: text for text, token in vocabulary.ranks.items()})
        self.mask = mask
        self.strategy = glrmask.MaskStrategy.AUTO if mode == "auto" else glrmask.MaskStrategy.FAST_COMPILE
        # It prepares the vocabulary in its first compile, which is no schema's cost.
        self.compile('{"type": "object", "properties": {"a": {"type": "string"}}}')

    def compile(self, schema: str) -> Callable[[], harness.Matcher]:
        constraint = glrmask.Grammar.from_json_schema(schema).compile(self.vocab, mask_strategy=self.strategy)

        def start() -> harness.Matcher:
            state = constraint.start()
            return harness.Matcher(state.fill_mask, (self.mask,), state.commit_token, state.is_accepting)

        return start


if __name__ == "__main__":
    harness.main("glrmask", GLRMask, {"auto": "precompute masks", "fast-compile": "walk the vocabulary for each"})
