"""Writes the fuzzers' first inputs, from the tests' random tokenizers. It needs the tests' environment."""

import base64
import json
import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent / "tests"))

import published_templates  # noqa: E402
import tokenwerk  # noqa: E402
from chat import test_chat_language, test_chat_shielding  # noqa: E402
from formats import gguf_files, random_documents  # noqa: E402
from formats.documents import FALLBACK_TOKENS, SPELLINGS, ours  # noqa: E402
from formats.random_models import random_model  # noqa: E402

# Larger inputs are those with a whole character map, which would slow the fuzzers a hundredfold.
MOST_BYTES = 12_000
SETTINGS = {
    "tokenizer_class": "BertTokenizer",
    "bos_token": "<s>",
    "eos_token": {"content": "</s>", "lstrip": True},
    "add_bos_token": True,
    "additional_special_tokens": ["a"],
    "added_tokens_decoder": {"900": {"content": "<x>", "special": True, "normalized": False}},
    "chat_template": [{"name": "default", "template": "x"}],
    "padding_side": "left",
    "model_max_length": 512,
}
TEMPLATE = {
    "type": "TemplateProcessing",
    "single": [{"SpecialToken": {"id": "<s>", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}],
    "pair": [{"Sequence": {"id": "A", "type_id": 0}}, {"Sequence": {"id": "B", "type_id": 1}}],
    "special_tokens": {"<s>": {"id": "<s>", "ids": [1], "tokens": ["<s>"]}},
}


def files(*contents: object) -> bytes:
    """Several files as one input. All but strings become JSON."""
    texts = (text if isinstance(text, str) else json.dumps(text, ensure_ascii=False) for text in contents)
    return "\0".join(texts).encode()


def gguf_headers() -> Iterator[dict[str, object]]:
    """Each model, with few tokens, so that most changes fall on something else."""
    types = {"<s>": gguf_files.CONTROL, "s><": gguf_files.USER_DEFINED, "<|fim_pad|>": gguf_files.UNUSED}
    roles = {"bos_token_id": 0, "unknown_token_id": 1, "seperator_token_id": 2, "add_eos_token": False}
    usage = {"llama.context_length": 8, "tokenizer.chat_template": "x", "tokenizer.chat_template.tool_use": "y"}
    merges = gguf_files.pair_merges("abĠ1")
    tokens = gguf_files.typed([*"abĠ1", *map("".join, merges)], types)
    for pre in "default", "llama-bpe", "gpt-4o", "deepseek-v3", "deepseek-coder", "tiny_aya", "superbpe":
        yield {"model": "gpt2", "pre": pre, "merges": list(map(" ".join, merges)), **tokens, **roles, **usage}
    pieces = [*"ab▁\n", "ab", "▁a", "\n\n"]
    tokens = gguf_files.typed(pieces, types | dict.fromkeys(FALLBACK_TOKENS, gguf_files.BYTE))
    yield {"model": "gemma4", "merges": ["a b", "▁ a", "\n \n"], **tokens, **roles}
    yield gguf_files.scored_model("llama", pieces, types) | {"general.name": "phi3"}
    yield {"model": "bert", **gguf_files.typed(pieces, types), **roles}
    for joins_spaces in False, True:
        settings = {"add_space_prefix": True, "remove_extra_whitespaces": joins_spaces}
        yield gguf_files.scored_model("t5", pieces, types) | settings | {"precompiled_charsmap": bytes(16)}


def seeds() -> Iterator[tuple[str, bytes]]:
    """Each seed, after its folder."""
    rng = random.Random(0)
    samples = []
    for _ in range(160):
        document = {**random_documents.document(rng), "post_processor": rng.choice([None, TEMPLATE])}
        samples.append(ours(document))
        yield "corpus/tokenizer_json", files(document, rng.choice(["", SETTINGS]))
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(60):
            model = random_model(rng).SerializeToString()
            (Path(folder) / "tokenizer.model").write_bytes(model)
            samples.append(tokenwerk.get_tokenizer(folder))
            yield "corpus/sentencepiece", model
        for keys in gguf_headers():
            samples.append(tokenwerk.get_tokenizer(gguf_files.write(Path(folder), keys)))
            yield "corpus/gguf", gguf_files.header(keys)

    tokens = [bytes([byte]) for byte in range(256)] + [b"ab", b" a", b"abc", b"  ", b"\xe4\xb8", b"the", b"12"]
    spelled = [base64.b64encode(token).decode() for token in tokens]
    # Whole and partial characters, and a token that merging cannot reach: all that decides where a piece is cut.
    wide = [text.encode() for text in ("中", "中中", "中文", "一")] + [b"\xad\xe4", b"\x80\xe4\xb8\xad"]
    ranks = {token: rank for rank, token in enumerate(tokens + wide)}
    for pattern in [*random_documents.PUBLISHED_PATTERNS, r"\w+|(?<=a)\s|."]:
        samples.append(
            tokenwerk.Encoding("sample", pat_str=pattern, mergeable_ranks=ranks, special_tokens={"<s>": 300})
        )
        yield "corpus/ranks", files(pattern, "".join(f"{token} {rank}\n" for rank, token in enumerate(spelled)))
    config = {"pattern": r"\S+|\s", "default_vocab_size": 283, "default_num_special_tokens": 21, "version": "v3"}
    vocab = [{"rank": rank, "token_bytes": token} for rank, token in enumerate(spelled)]
    for listed in None, [{"rank": 0, "token_str": "<s>"}]:
        yield "corpus/tekken", files({"config": config, "special_tokens": listed, "vocab": vocab})

    ids = {token: id_ for id_, token in enumerate([*SPELLINGS, "ab", "Ġab", "<s>", "</s>", "<mask>"])}
    for name in "GPT2Tokenizer", "RobertaTokenizer", "Qwen2Tokenizer":
        yield "corpus/vocab_json", files(ids, "#version: 0.2\na b\nĠ ab\n", {**SETTINGS, "tokenizer_class": name})
    pieces = "[PAD]\n[UNK]\n[CLS]\n[SEP]\na\n##b\nab\n中\n"
    yield "corpus/vocab_txt", files(pieces, SETTINGS)
    yield "corpus/vocab_txt", files(pieces, {"do_lower_case": False}, {"unk_token": "[UNK]"}, {"<y>": 8})

    corners = [f"{{{{ {each} }}}}" for each in test_chat_language.EXPRESSIONS] + test_chat_language.STATEMENTS
    corners += [test_chat_shielding.PRELUDE + each for each in test_chat_shielding.STATEMENTS]
    for source in [*corners, *published_templates.sources().values()]:
        yield "corpus/template", source.encode()

    for number, sample in enumerate(samples):
        yield "tokenizers", sample._engine.to_bytes()
        yield "corpus/stored_spec", sample._engine.to_bytes()
        yield "corpus/paths", bytes([number]) + random_documents.text(rng, random_documents.ADDED).encode()
        yield "corpus/decode", bytes([number, 2]) + rng.randbytes(40)


if __name__ == "__main__":
    for number, (folder, seed) in enumerate(seeds()):
        if len(seed) <= MOST_BYTES or folder == "tokenizers":
            (HERE / folder).mkdir(parents=True, exist_ok=True)
            (HERE / folder / f"seed-{number:04}").write_bytes(seed)
