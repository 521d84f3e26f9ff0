"""Which encoding each of OpenAI's models uses."""

from .core import Encoding
from .registry import get_encoding


def _by_model(**models: str) -> dict[str, str]:
    return {model: encoding for encoding, names in models.items() for model in names.split()}


MODEL_TO_ENCODING = _by_model(
    o200k_base="o1 o3 o4-mini gpt-5 gpt-4.5 gpt-4.1 gpt-4o",
    cl100k_base="""
        gpt-4 gpt-3.5-turbo gpt-3.5 gpt-35-turbo davinci-002 babbage-002
        text-embedding-ada-002 text-embedding-3-small text-embedding-3-large
    """,
    p50k_base="""
        text-davinci-003 text-davinci-002
        code-davinci-002 code-davinci-001 code-cushman-002 code-cushman-001 davinci-codex cushman-codex
    """,
    p50k_edit="text-davinci-edit-001 code-davinci-edit-001",
    r50k_base="""
        davinci curie babbage ada text-davinci-001 text-curie-001 text-babbage-001 text-ada-001
        text-similarity-davinci-001 text-similarity-curie-001 text-similarity-babbage-001 text-similarity-ada-001
        text-search-davinci-doc-001 text-search-curie-doc-001 text-search-babbage-doc-001 text-search-ada-doc-001
        code-search-babbage-code-001 code-search-ada-code-001
    """,
    gpt2="gpt2 gpt-2",
)

# For dated versions and fine-tuned models. The first prefix that fits wins, so "ft:gpt-4o" precedes "ft:gpt-4".
MODEL_PREFIX_TO_ENCODING = _by_model(
    o200k_base="o1- o3- o4-mini- gpt-5 gpt-4.5- gpt-4.1- chatgpt-4o- gpt-4o- ft:gpt-4o ft:gpt-4.1",
    o200k_harmony="gpt-oss-",
    cl100k_base="gpt-4- gpt-3.5-turbo- gpt-35-turbo- ft:gpt-4 ft:gpt-3.5-turbo ft:davinci-002 ft:babbage-002",
)


def encoding_name_for_model(model_name: str) -> str:
    """The name of the encoding that one of OpenAI's models uses.

    Args:
        model_name: Such as `"gpt-4o"`.

    Raises:
        KeyError: The model is not known.
    """
    if model_name in MODEL_TO_ENCODING:
        return MODEL_TO_ENCODING[model_name]
    for prefix, encoding_name in MODEL_PREFIX_TO_ENCODING.items():
        if model_name.startswith(prefix):
            return encoding_name
    raise KeyError(f"The encoding of the model {model_name} is not known. Name the encoding with get_encoding.")


def encoding_for_model(model_name: str) -> Encoding:
    """The encoding that one of OpenAI's models uses.

    Args:
        model_name: As for `encoding_name_for_model`.
    """
    return get_encoding(encoding_name_for_model(model_name))
