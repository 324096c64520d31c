#!/usr/bin/env python3
"""Time XGrammar on a case file."""

from collections.abc import Callable

import harness
import tvm_ffi
import xgrammar


class XGrammar:
    def __init__(self, vocabulary: harness.Vocabulary, mask: harness.Mask, mode: str) -> None:
        tokens = [b""] * harness.WIDTH
        for text, token in vocabulary.ranks.items():
            tokens[token] = text
        info = xgrammar.TokenizerInfo(tokens, stop_token_ids=[harness.END_ID])
        self.compiler = xgrammar.GrammarCompiler(info, max_threads=1, enable_dynamic_compilation=mode == "dynamic")
        self.mask = mask
        self.tensor = tvm_ffi.from_dlpack(mask.reshape(1, -1))  # converted once, not in every call

    def compile(self, schema: str) -> Callable[[], harness.Matcher]:
        # Strict mode would forbid undeclared keys that the schema allows.
        grammar = self.compiler.compile_json_schema(schema, strict_mode=False)

        def start() -> harness.Matcher:
            matcher = xgrammar.GrammarMatcher(grammar)
            return harness.Matcher(matcher.fill_next_token_bitmask, (self.tensor,), matcher.accept_token, self.can_end)

        return start

    def can_end(self) -> bool:
        return harness.allows(self.mask, harness.END_ID)


if __name__ == "__main__":
    harness.main("xgrammar", XGrammar, {"eager": "build masks while compiling", "dynamic": "build them on first use"})
