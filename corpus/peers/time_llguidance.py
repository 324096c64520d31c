#!/usr/bin/env python3
"""Time llguidance on a case file."""

from collections.abc import Callable

import harness
from llguidance import LLMatcher, LLTokenizer


class LLGuidance:
    def __init__(self, vocabulary: harness.Vocabulary, mask: harness.Mask, mode: str) -> None:
        self.mask, self.lenient = mask, mode == "lenient"
        self.tokenizer = LLTokenizer.from_tiktoken(  # type: ignore[attr-defined]  # missing from its stubs
            encoder=vocabulary.ranks,
            pattern=vocabulary.split_pattern,
            special_tokens={harness.END_TEXT: harness.END_ID},
            eos_token=harness.END_ID,
            n_vocab=harness.WIDTH,
        )

    def compile(self, schema: str) -> Callable[[], harness.Matcher]:
        grammar = LLMatcher.grammar_from_json_schema(schema, defaults={"lenient": True} if self.lenient else None)
        root = LLMatcher(self.tokenizer, grammar, log_level=0)
        if root.is_error():
            raise ValueError(root.get_error())
        buffer = (self.mask.ctypes.data, self.mask.nbytes)
        unused = [root]

        def start() -> harness.Matcher:
            # The first mask is asked of the root, which stays at the start; copies inherit what it has built.
            matcher = unused.pop() if unused else root.deep_copy()
            return harness.Matcher(matcher.unsafe_compute_mask_ptr, buffer, matcher.consume_token, matcher.is_accepting)

        return start


if __name__ == "__main__":
    harness.main("llguidance", LLGuidance, {"strict": "refuse unknown keywords", "lenient": "ignore them"})
