"""Runs the plain forms of `count` without Typer, which takes longer to import than all the rest takes to run.

Scripts call `count` in loops. Whatever is not recognised here is left to the full parser, which alone reads numbers
and refuses options that are repeated or do not go together.
"""

from . import counting, inputs, loading, output


def run(arguments: list[str]) -> bool:
    """Whether the arguments were `count [TEXT] [-t SOURCE] [--json | -q]`, which has then been run."""
    if arguments[:1] != ["count"]:
        return False
    texts, flags, source = [], set(), None
    words = iter(arguments[1:])
    for word in words:
        if word in ("-t", "--tokenizer"):
            if source is not None or (source := next(words, None)) is None:
                return False
        elif word in ("--json", "-q"):
            flags.add(word)
        elif word.startswith("-"):
            return False
        else:
            texts.append(word)
    if len(flags) > 1:
        return False

    inputs.refuse_paths(texts)
    sources = inputs.sources(texts, None, "utf-8")
    tokenizer = loading.load(source)
    totals = [counting.total(each, counting.sizes(tokenizer, each)) for each in sources]
    if "--json" in flags:
        output.json_line(counting.record(tokenizer.name, totals))
    else:
        counting.print_totals(tokenizer.name, totals, quiet="-q" in flags)
    return True
