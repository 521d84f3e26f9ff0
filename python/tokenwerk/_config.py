"""What a model's files say about a tokenizer, beyond how it turns text into IDs."""

from typing import Literal, NamedTuple


class Config(NamedTuple):
    """Plain data that is never changed in place. Pickles store it by field name, so fields can only be added."""

    bos_id: int | None = None
    eos_id: int | None = None
    pad_id: int | None = None
    # Jinja sources by name. "default" is the usual one.
    chat_templates: dict[str, str] = {}  # noqa: RUF012
    # The variables that transformers gives to templates, such as {"bos_token": "<s>"}.
    named_tokens: dict[str, str] = {}  # noqa: RUF012
    padding_side: Literal["left", "right"] = "right"
    truncation_side: Literal["left", "right"] = "right"
    model_input_names: tuple[str, ...] | None = None
    model_max_length: int | None = None
    # Whether `prepare` takes the spelling of a special token for plain text.
    split_special_tokens: bool = False
    # The IDs that end a reply, if the files say. A string says why they cannot be read, which matters only on use.
    stop_ids: tuple[int, ...] | str | None = None
    # Whether chats are in Harmony, although added tokens have made this another tokenizer than o200k_harmony.
    is_harmony: bool = False
