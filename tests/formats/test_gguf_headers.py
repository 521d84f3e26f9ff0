"""What a GGUF file's header gives beside the IDs, and the headers that are refused."""

import random
import struct

import gguf
import numpy as np
import pytest

from formats.gguf_files import BYTE, CONTROL, USER_DEFINED, Raw, bytes_model, header, scored_model, typed, write
from tokenwerk import InputError, LimitError, UnsupportedError, _native, get_tokenizer
from tokenwerk._files.gguf import read_header

BPE, SPM, UNIGRAM = bytes_model(merges=[("a", "b")]), scored_model("llama", "ab▁"), scored_model("t5", "ab▁")
BERT = {"model": "bert", **typed(map(str, range(110)))}
FILE = header(BPE)


def test_a_file_from_the_package_gguf_gives_its_roles_and_templates_under_any_name(tmp_path):
    path, keys = tmp_path / "sha256-0123", bytes_model(types={"<a>": CONTROL})
    writer = gguf.GGUFWriter(path, "qwen2")
    writer.add_context_length(777)
    for kind in "uint8 int8 uint16 int16 uint32 int32 uint64 int64 float32 float64 bool".split():  # noqa: SIM905
        getattr(writer, f"add_{kind}")(f"some.{kind}", 1)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("qwen2")
    writer.add_token_list([*keys["tokens"], "ab"])
    writer.add_token_types([*keys["token_type"], 1])
    writer.add_token_merges(["a b"])
    writer.add_eos_token_id(257)
    writer.add_mask_token_id(256)
    templates = {
        "default": "{{ messages[0].content }}{{ eos_token }}",
        "tool_use": "{{ mask_token }}{{ messages[0].content }}",
    }
    writer.add_chat_template([{"name": name, "template": template} for name, template in templates.items()])
    writer.add_tensor("weights", np.ones((64, 64), "float32"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()

    tokenizer, chat = get_tokenizer(path), [{"role": "user", "content": "ab"}]
    # llama.cpp's default for the start token is 11, which is ordinary text here.
    assert (tokenizer.bos_id, tokenizer.eos_id, tokenizer.max_length) == (None, 257, 777)
    assert tokenizer.encode_chat(chat) == [258, 257]
    assert tokenizer.encode_chat(chat, chat_template="tool_use") == [256, 258]


@pytest.mark.posix
def test_a_file_of_four_gigabytes_loads(tmp_path):
    path = write(tmp_path, BPE)
    with open(path, "r+b") as file:
        file.truncate(4 << 30)
    assert get_tokenizer(path).encode("ab") == [256]


def fetched(content):
    """The header of a file that goes on without end, and how much of the file was asked for."""
    sizes = []

    def read(start, size):
        sizes.append(size)
        return content[start : start + size].ljust(size, b"\0")

    try:
        return read_header(read), sum(sizes)
    except LimitError:
        return None, sum(sizes)


def test_at_most_twice_the_header_is_read():
    content = header(BPE | {"some.bytes": bytes(5 << 20)})
    found, size = fetched(content)
    assert found == content
    assert size <= 2 * len(content)


@pytest.mark.parametrize(
    "value", [Raw(8, struct.pack("<Q", 1 << 28)), *(Raw(9, struct.pack("<IQ", kind, 1 << 25)) for kind in (8, 10))]
)
def test_a_header_over_the_limit_is_refused_before_it_is_read(value):
    assert fetched(header(BPE | {"some.key": value})) == (None, 1 << 20)


def test_the_header_has_no_length_until_all_of_it_is_there():
    assert {_native.gguf_header_len(FILE[:size]) for size in range(len(FILE))} == {None}
    assert _native.gguf_header_len(FILE) == _native.gguf_header_len(FILE + b"weights") == len(FILE)


@pytest.mark.parametrize(
    "content",
    [
        header(BPE, version=2),
        header(BPE | {"token_type": None, "eos_token_id": Raw(5, struct.pack("<i", -1))}),
        header(BPE | {"eos_token_ids": [1, 2], "add_padding_token": False, "tokenizer.ggml.normalizer.nfc": True}),
    ],
    ids=["version 2", "no types", "keys that change no ID"],
)
def test_an_unusual_file_loads(content, tmp_path):
    (tmp_path / "model.gguf").write_bytes(content)
    assert get_tokenizer(tmp_path / "model.gguf").encode("ab") == [256]


def with_count_of_keys(count):
    return FILE[:16] + struct.pack("<Q", count) + FILE[24:]


REFUSALS = [
    (InputError, "cut short.*download it again", FILE[:10]),
    (InputError, "cut short inside.*download it again", FILE[:-1]),
    (InputError, "is cut short.*download it again", with_count_of_keys(50)),
    (InputError, "version is 0", header(BPE, version=0)),
    (UnsupportedError, "version 1 .*convert the model again", header(BPE, version=1)),
    (UnsupportedError, "version 4 .*upgrade tokenwerk", header(BPE, version=4)),
    (UnsupportedError, "big-endian.*little-endian", header(BPE, version=3 << 24)),
    (LimitError, "18446744073709551615 keys, over the limit", with_count_of_keys(2**64 - 1)),
    (LimitError, "over the limit of 256 MiB", FILE[:24] + struct.pack("<Q", 2**64 - 1)),
    (LimitError, "256 MiB", BPE | {"tokens": Raw(9, struct.pack("<IQ", 8, 2**61))}),
    (LimitError, "4000001 entries", BPE | {"merges": Raw(9, struct.pack("<IQ", 8, 4_000_001) + bytes(32_000_008))}),
    (LimitError, "over the limit of 16384", bytes_model(extra=["a" * 20_000])),
    (LimitError, "over the limit of 1024 bytes", bytes_model(types={"a" * 2000: CONTROL})),
    (InputError, "unknown type 13", BPE | {"some.key": Raw(13, b"")}),
    (UnsupportedError, "array of arrays", BPE | {"some.key": Raw(9, struct.pack("<IQ", 9, 0))}),
    (InputError, "twice", header(BPE | {"a.a": 1, "a.b": 1}).replace(b"a.b", b"a.a")),
    (InputError, 'model" is not a string', BPE | {"model": 1}),
    (InputError, 'tokens" is not an array of strings; convert', BPE | {"tokens": [1, 2]}),
    (InputError, 'token_type" is not an array of 32-bit integers', BPE | {"token_type": [1.0]}),
    (InputError, 'scores" is not an array of 32-bit floats', SPM | {"scores": [1]}),
    (InputError, 'add_bos_token" is not true or false', BPE | {"add_bos_token": 1}),
    (InputError, 'eos_token_id" is not an integer', BPE | {"eos_token_id": "1"}),
    (InputError, 'chat_template" is not a string in UTF-8', BPE | {"tokenizer.chat_template": "\udcff"}),
    (InputError, "token_type has 2 entries for 258 tokens", BPE | {"token_type": [1, 1]}),
    (InputError, "scores has 1 entries", SPM | {"scores": [1.0]}),
    (InputError, "finite score", SPM | {"scores": [float("nan")] * 300}),
    (InputError, "no tokenizer.ggml.tokens", BPE | {"tokens": None}),
    (InputError, "no tokenizer.ggml.merges", BPE | {"merges": None}),
    (InputError, "vocabulary is empty", BPE | {"tokens": [], "merges": []}),
    (InputError, 'tokens 0 and 1 are both "a"', BPE | {"tokens": ["a", "a"]}),
    (InputError, "needs tokenizer.ggml.bos_token_id", UNIGRAM | {"add_bos_token": True}),
    (InputError, "needs tokenizer.ggml.unknown_token_id", BERT | {"tokens": ["a"]}),
    (InputError, "character map is damaged", UNIGRAM | {"precompiled_charsmap": b"\xff" * 9}),
    (InputError, "part 2 of a split model.*-00001-of-", {"split.no": Raw(2, b"\1\0")}),
    (InputError, "adapter.*base model's file", {"general.type": "adapter"}),
    (InputError, "mmproj.*language model's file", {"general.architecture": "clip"}),
    (InputError, "has no tokenizer; pass", {}),
    (InputError, "file has no tokenizer", {"model": "no_vocab"}),
    *(
        (UnsupportedError, f'model = "{model}" is not supported; load', BPE | {"model": model})
        for model in ["rwkv", "plamo2", "plamo3", "hybriddna", "whitespace"]
    ),
    *(
        (UnsupportedError, f'pre = "{pre}" is not supported; load', BPE | {"pre": pre})
        for pre in ["mmbert", "nemotron-3.5-embed", "raon", "soprano", "whitespace", "tomorrow"]
    ),
    (UnsupportedError, "tokenizer.ggml.tomorrow", BPE | {"tomorrow": True}),
    (UnsupportedError, "normalizer.lowercase", BERT | {"tokenizer.ggml.normalizer.lowercase": False}),
    (UnsupportedError, "normalizer.nfc", UNIGRAM | {"tokenizer.ggml.normalizer.nfc": True}),
    (UnsupportedError, "prepend_scheme", SPM | {"tokenizer.ggml.metaspace.prepend_scheme": "first"}),
    (UnsupportedError, "entry 256 of tokenizer.ggml.tokens, which is not UTF-8", bytes_model(extra=["\udcff"])),
    (UnsupportedError, 'merge "b c"', BPE | {"merges": ["b c"]}),
    (UnsupportedError, 'merge "a b"', bytes_model(merges=[("a", "b")], missing=b"a")),
    (UnsupportedError, "without the token <0x00>", BPE | {"model": "gemma4"}),
    (UnsupportedError, "merging can reach", scored_model("llama", ["<0x", "41>"])),
    (
        UnsupportedError,
        "merge into the byte token",
        scored_model("gemma4", ["<0x", "41>"], {f"<0x{byte:02X}>": BYTE for byte in range(256)})
        | {"merges": ["<0x 41>"]},
    ),
    (UnsupportedError, 'user-defined token "é"', scored_model("t5", "a", {"é": USER_DEFINED})),
    (
        UnsupportedError,
        "two spaces",
        UNIGRAM | {"precompiled_charsmap": b"\0\0\0\0  \0", "remove_extra_whitespaces": True},
    ),
]


@pytest.mark.parametrize(("kind", "cause", "content"), REFUSALS, ids=[cause for _, cause, _ in REFUSALS])
def test_a_bad_file_is_refused_with_its_name_and_the_cause(kind, cause, content, tmp_path):
    path = tmp_path / "model.gguf"
    path.write_bytes(content if isinstance(content, bytes) else header(content))
    with pytest.raises(kind, match=cause) as refusal:
        get_tokenizer(path)
    assert refusal.value.path == str(path)


def test_a_refusal_has_the_setting_as_a_field(tmp_path):
    with pytest.raises(UnsupportedError) as refusal:
        get_tokenizer(write(tmp_path, BPE | {"pre": "tomorrow"}))
    assert refusal.value.setting == 'tokenizer.ggml.pre = "tomorrow"'


@pytest.mark.parametrize("keys", [BPE, SPM, UNIGRAM, BERT], ids=lambda keys: keys["model"])
def test_a_file_with_changed_bytes_loads_or_is_refused(keys):
    rng, refused = random.Random(0), 0
    for _ in range(100):
        content = bytearray(header(keys))
        content[rng.randrange(8, len(content))] = rng.choice([0, 1, 4, 9, 0x20, 0xFF])
        try:
            _native.from_files(bytes(content), {}, None, {})
        except (InputError, LimitError, UnsupportedError):
            refused += 1
    assert 0 < refused < 100
