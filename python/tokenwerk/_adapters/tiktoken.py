"""Standing in for tiktoken in code that imports it."""

import sys

_MODULES = ("", ".core", ".load", ".model", ".registry")


def install() -> None:
    """From here on, `import tiktoken` in this process gives tokenwerk.

    Raises `RuntimeError` if the real tiktoken is already imported, since its users would keep it.
    """
    from importlib import import_module

    aliases = {f"tiktoken{module}": import_module(f"tokenwerk{module}") for module in _MODULES}
    if sys.modules.get("tiktoken") not in (None, aliases["tiktoken"]):
        raise RuntimeError("tiktoken is already imported; call tokenwerk.install() before anything imports it")
    sys.modules.update(aliases)
