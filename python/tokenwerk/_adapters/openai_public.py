"""What `tiktoken_ext.openai_public` holds after `install()`.

No file of ours may lie in that namespace: an installed tiktoken would load it, and refuse the names as duplicates.
"""

from .._files.openai import DEFINITIONS
from ..load import data_gym_to_mergeable_bpe_ranks, load_tiktoken_bpe
from ..registry import _OpenAIConstructor

__all__ = [
    "ENCODING_CONSTRUCTORS",
    "ENDOFPROMPT",
    "ENDOFTEXT",
    "FIM_MIDDLE",
    "FIM_PREFIX",
    "FIM_SUFFIX",
    "cl100k_base",
    "data_gym_to_mergeable_bpe_ranks",
    "gpt2",
    "load_tiktoken_bpe",
    "o200k_base",
    "o200k_harmony",
    "p50k_base",
    "p50k_edit",
    "r50k_base",
    "r50k_pat_str",
]

ENDOFTEXT = "<|endoftext|>"
ENDOFPROMPT = "<|endofprompt|>"
FIM_PREFIX, FIM_MIDDLE, FIM_SUFFIX = "<|fim_prefix|>", "<|fim_middle|>", "<|fim_suffix|>"
r50k_pat_str = DEFINITIONS["r50k_base"].pattern

# tiktoken states the size of these three only.
gpt2 = _OpenAIConstructor("gpt2", explicit_n_vocab=50257)
r50k_base = _OpenAIConstructor("r50k_base", explicit_n_vocab=50257)
p50k_base = _OpenAIConstructor("p50k_base", explicit_n_vocab=50281)
p50k_edit = _OpenAIConstructor("p50k_edit")
cl100k_base = _OpenAIConstructor("cl100k_base")
o200k_base = _OpenAIConstructor("o200k_base")
o200k_harmony = _OpenAIConstructor("o200k_harmony")

ENCODING_CONSTRUCTORS = {name: globals()[name] for name in DEFINITIONS}
