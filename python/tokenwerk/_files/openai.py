"""OpenAI's seven encodings: the vocabulary, the split pattern and the special tokens of each."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

# These are tiktoken's spellings, since other libraries read them from `Encoding._pat_str`.
_GPT2_PATTERN = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s"
_CL100K_PATTERN = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
_O200K_PATTERN = (
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
    r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)

GPT2_MERGES = "gpt2-merges.txt"
SHA256 = {
    GPT2_MERGES: "1ce1664773c50f3e0cc8842619a93edc4624525b728b188a9e0be33b7726adc5",
    "p50k_base.tiktoken": "94b5ca7dff4d00767bc256fdd1b27e5b17361d7b8a5f968547f9f23eb70d2069",
    "cl100k_base.tiktoken": "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7",
    "o200k_base.tiktoken": "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d",
}


class Definition(NamedTuple):
    file: str
    pattern: str
    # IDs by name, without the "<|" and "|>" around it.
    named: dict[str, int]
    # Further IDs, which are spelled <|reserved_ID|>.
    reserved: range = range(0)

    def special_tokens(self) -> dict[str, int]:
        tokens = {f"<|{name}|>": id_ for name, id_ in self.named.items()}
        return tokens | {f"<|reserved_{id_}|>": id_ for id_ in self.reserved}


_GPT2 = {"endoftext": 50256}
_P50K_EDIT = _GPT2 | {"fim_prefix": 50281, "fim_middle": 50282, "fim_suffix": 50283}
_CL100K = {"endoftext": 100257, "fim_prefix": 100258, "fim_middle": 100259, "fim_suffix": 100260, "endofprompt": 100276}
_O200K = {"endoftext": 199999, "endofprompt": 200018}
_HARMONY = _O200K | {
    "startoftext": 199998,
    "reserved_200000": 200000,
    "reserved_200001": 200001,
    "return": 200002,
    "constrain": 200003,
    "reserved_200004": 200004,
    "channel": 200005,
    "start": 200006,
    "end": 200007,
    "message": 200008,
    "reserved_200009": 200009,
    "reserved_200010": 200010,
    "reserved_200011": 200011,
    "call": 200012,
}

DEFINITIONS = {
    "gpt2": Definition(GPT2_MERGES, _GPT2_PATTERN, _GPT2),
    "r50k_base": Definition(GPT2_MERGES, _GPT2_PATTERN, _GPT2),
    "p50k_base": Definition("p50k_base.tiktoken", _GPT2_PATTERN, _GPT2),
    "p50k_edit": Definition("p50k_base.tiktoken", _GPT2_PATTERN, _P50K_EDIT),
    "cl100k_base": Definition("cl100k_base.tiktoken", _CL100K_PATTERN, _CL100K),
    "o200k_base": Definition("o200k_base.tiktoken", _O200K_PATTERN, _O200K),
    "o200k_harmony": Definition("o200k_base.tiktoken", _O200K_PATTERN, _HARMONY, range(200013, 201088)),
}

# The encodings whose models have a chat format of their own.
CHAT_FINGERPRINTS = {
    "cl100k_base": "v1:e56bddd9b6c9164f87ed88c45d91c9f2b28eeb868b328ebc9be90eb5104a78e7",
    "o200k_base": "v1:d187263a57af4bece33bf750b12aaeaa4e0bb8a18970d53c2ac99acadfaa57c0",
    "o200k_harmony": "v1:899193f691957bfe59c58aafb4392fe48c4c7bc61096501fd6b50e2edc44bfaa",
}


def name_of_chat_encoding(special_tokens: Mapping[str, int], fingerprint: Callable[[], str]) -> str | None:
    """Which of those a tokenizer is, whatever it is called. A fingerprint takes a while, so it is compared last."""
    for name, expected in CHAT_FINGERPRINTS.items():
        if special_tokens == DEFINITIONS[name].special_tokens() and fingerprint() == expected:
            return name
    return None
