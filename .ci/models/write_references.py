"""Save real tokenizers, each with what the tokenizers package makes of it.

The argument is the cache folder. Each tokenizers/NAME in it is a model folder
with a reference.json, and some have the same vocabulary as vocab.gguf.
"""

import base64
import json
import random
import shutil
import sys
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import gguf
from huggingface_hub import snapshot_download
from sentencepiece import SentencePieceProcessor
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers

HUB = {
    "gpt2": "openai-community/gpt2",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "t5": "google-t5/t5-small",
    "xlm-roberta": "FacebookAI/xlm-roberta-base",
}
QWEN_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
FRAGMENTS = [
    *"The quick brown fox isn't THEY'LL getHTTPCode naïve Straße İstanbul 1234567 3.14 x2".split(),
    *"Привет Ελλάδα שלום مرحبا नमस्ते தமிழ் สวัสดี 你好，世界 こんにちは ｶﾞｲﾄﾞ 한국어 ሰላም ٣٤ ½ ① ﬁn Ａｂ".split(),
    *'{"key": [1, -2.5e3, null]} "\\n" ", " </div> a_b $5 ... !? -- ▁ ▁x'.split(),
    *["😀", "👩‍👩‍👧", "🇵🇹", "e\u0301", "\u1112\u1161\u11ab", "\U0002070e", "\u200b", "\ufeff", "\x04", "\x00", "\x7f"],
    *[" ", " ", " ", " ", " ", "  ", "     ", "\t", "\n", "\n\n", "\r\n", "\u00a0", "\u3000", "\u2028", "\x85"],
]


def texts(tokenizer: Tokenizer) -> list[str]:
    """Return seeded mixes of scripts, some with added tokens among them."""
    added = [token.content for _, token in sorted(tokenizer.get_added_tokens_decoder().items())][-6:]
    rng = random.Random(0)
    pools = [FRAGMENTS] * 400 + [FRAGMENTS + added * 3] * 100
    return ["", "a" * 3000, *FRAGMENTS, *("".join(rng.choices(pool, k=rng.randint(2, 25))) for pool in pools)]


def mid_text(tokenizer: Tokenizer) -> Tokenizer:
    """Return a copy that normalises nothing and adds no leading space."""
    spec = json.loads(tokenizer.to_str().replace('"add_prefix_space":true', '"add_prefix_space":false'))
    copy = Tokenizer.from_str(json.dumps(spec))
    copy.normalizer = None
    if "ByteLevel" not in json.dumps(spec["decoder"]):
        copy.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="never", split=spec["model"]["type"] == "Unigram")
    return copy


def write_reference(folder: Path) -> None:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    plain = mid_text(tokenizer)
    added = tokenizer.get_added_tokens_decoder()
    cases = []
    for text in texts(tokenizer):
        case = {"text": text, "prompt": tokenizer.encode(text, add_special_tokens=False).ids}
        if "▁" not in text and not any(token.content in text for token in added.values()):
            case["ids"] = [i for i in plain.encode(text, add_special_tokens=False).ids if i not in added]
        cases.append(case)
    # Behind another token, so that no leading space is stripped.
    letter = tokenizer.token_to_id("a")
    decoded = tokenizer.decode_batch([[letter, i] for i in range(tokenizer.get_vocab_size())])
    (folder / "reference.json").write_text(json.dumps({"cases": cases, "tokens": [text[1:] for text in decoded]}))


def write_gguf(folder: Path, model: str, scores: list[float], charsmap: bytes = b"") -> None:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokens = [tokenizer.id_to_token(i) for i in range(len(scores))]
    kinds = dict.fromkeys((f"<0x{b:02X}>" for b in range(256)), gguf.TokenType.BYTE)
    kinds |= {token.content: gguf.TokenType.CONTROL for token in tokenizer.get_added_tokens_decoder().values()}
    kinds["<unk>"] = gguf.TokenType.UNKNOWN
    out = gguf.GGUFWriter(folder / "vocab.gguf", "llama")
    out.add_tokenizer_model(model)
    out.add_token_list(tokens)
    out.add_token_scores(scores)
    out.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    out.add_eos_token_id(tokens.index("</s>"))
    out.add_add_space_prefix(True)
    if charsmap:
        out.add_precompiled_charsmap(charsmap)
        out.add_remove_extra_whitespaces(True)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.close()


def download(name: str, folder: Path) -> None:
    files = ["tokenizer.json", "tokenizer_config.json", "generation_config.json", "config.json"]
    shutil.copytree(snapshot_download(HUB[name], allow_patterns=files), folder, dirs_exist_ok=True)
    if name == "t5":
        spec = json.loads((folder / "tokenizer.json").read_bytes())
        charsmap = base64.b64decode(spec["normalizer"]["precompiled_charsmap"])
        write_gguf(folder, "t5", [score for _, score in spec["model"]["vocab"]], charsmap)


def byte_fallback(cache: Path, layout: str, folder: Path) -> None:
    """Lay out Mistral 7B's vocabulary, from its maker's package, as Llama 2, Mistral or Gemma files do."""
    with zipfile.ZipFile(next((cache / "convert").glob("mistral_common-*.whl"))) as wheel:
        source = SentencePieceProcessor(model_proto=wheel.read("mistral_common/data/tokenizer.model.v1"))
    vocab = {source.id_to_piece(i): i for i in range(source.get_piece_size())}
    scores = [source.get_score(i) for i in range(len(vocab))]
    # Runs of spaces share one score; short ones go first, so that merges and scores agree.
    scores = [score if score > -1e9 else -1e5 - len(piece) for piece, score in zip(vocab, scores, strict=True)]
    ranked = sorted(vocab, key=lambda piece: -scores[vocab[piece]])
    merges = [(p[:n], p[n:]) for p in ranked for n in range(1, len(p)) if p[:n] in vocab and p[n:] in vocab]
    tokenizer = Tokenizer(models.BPE(vocab, merges, unk_token="<unk>", fuse_unk=True, byte_fallback=True))
    tokenizer.add_special_tokens(["<unk>", "<s>", "</s>"])
    undo = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    tokenizer.decoder = decoders.Sequence(undo)
    if layout == "llama2":
        tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    elif layout == "mistral":
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    else:
        tokenizer.normalizer = normalizers.Replace(" ", "▁")
        tokenizer.pre_tokenizer = pre_tokenizers.Split(" ", "merged_with_previous")
    tokenizer.save(str(folder / "tokenizer.json"))
    if layout == "llama2":
        write_gguf(folder, "llama", scores)


def restaged(cache: Path, normalizer: Any, steps: list[Any], folder: Path) -> None:
    """Put other stages and added tokens around GPT-2's pieces."""
    tokenizer = Tokenizer.from_file(str(cache / "tokenizers/gpt2/tokenizer.json"))
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*steps, pre_tokenizers.ByteLevel(False, use_regex=False)])
    tokenizer.add_tokens([AddedToken("<tool_call>", normalized=False), AddedToken("[Word]", single_word=True)])
    tokenizer.add_special_tokens([AddedToken("<|left|>", lstrip=True), AddedToken("<|right|>", rstrip=True)])
    tokenizer.save(str(folder / "tokenizer.json"))


def main() -> None:
    cache = Path(sys.argv[1])
    split = pre_tokenizers.Split
    rare_steps = [
        pre_tokenizers.Punctuation("contiguous"),
        pre_tokenizers.Digits(individual_digits=False),
        split(" ", "merged_with_next"),
        split(Regex("[eo]"), "merged_with_previous"),
        split(Regex("[^t]+"), "isolated", invert=True),
    ]
    rare_normalizer = normalizers.Sequence([normalizers.NFKD(), normalizers.Lowercase(), normalizers.Strip()])
    makers: dict[str, Callable[[Path], None]] = {
        **{name: partial(download, name) for name in HUB},
        **{f"fallback-{layout}": partial(byte_fallback, cache, layout) for layout in ("llama2", "mistral", "gemma")},
        "qwen-stages": partial(restaged, cache, normalizers.NFC(), [split(Regex(QWEN_SPLIT), "isolated")]),
        "rare-stages": partial(restaged, cache, rare_normalizer, rare_steps),
    }
    for name, make in makers.items():
        folder = cache / "tokenizers" / name
        if folder.exists() or (name.endswith("-stages") and not folder.with_name("gpt2").exists()):
            continue
        unfinished = folder.with_suffix(".partial")
        unfinished.mkdir(parents=True, exist_ok=True)
        try:
            make(unfinished)
        except OSError as error:
            print(f"{name} cannot be had, so its test is skipped: {error}", file=sys.stderr)
            continue
        write_reference(unfinished)
        unfinished.rename(folder)


if __name__ == "__main__":
    main()
