"""`install`, which turns on the adapters for a whole process."""

from .._arguments import wrong_type
from .tiktoken import stand_in


def install(tiktoken: bool = True, transformers: bool = False) -> None:
    """Puts tokenwerk under other libraries in this process. A later call can add to that, and undoes nothing.

    Args:
        tiktoken: From here on, `import tiktoken` gives tokenwerk, whether or not tiktoken is installed. The version,
            the package's metadata, the module that `Encoding` reports and `tiktoken_ext.openai_public` are those of
            tiktoken 0.14. `False` leaves tiktoken alone.
        transformers: Each tokenizer that transformers loads from here on goes through `accelerate`. transformers may
            be imported before, later or never. This call does not import it.

    Raises:
        RuntimeError: `tiktoken` is true and the real tiktoken is already imported, so its users would keep it. Nothing
            has been changed.
    """
    for name, value in ("tiktoken", tiktoken), ("transformers", transformers):
        if not isinstance(value, bool):
            raise wrong_type(name, value, "True or False")
    # Only this step can be refused, so it comes first.
    if tiktoken:
        stand_in()
    if transformers:
        from .transformers_loading import accelerate_from_now_on

        accelerate_from_now_on()
