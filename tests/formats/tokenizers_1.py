"""`tokenizers` 1 as a reference. It runs in a process of its own, since transformers needs 0.23 in this one."""

import json
import subprocess
import sys
from pathlib import Path

# Where scripts/test.py installs it.
FOLDER = Path(__file__).parents[2] / ".venv-test" / "tokenizers-1"


def _ask(jobs):
    if not FOLDER.is_dir():
        import pytest

        pytest.skip("needs tokenizers 1, which scripts/test.py installs")
    command = [sys.executable, "-I", __file__]
    return json.loads(
        subprocess.run(command, input=json.dumps(jobs).encode(), stdout=subprocess.PIPE, check=True).stdout
    )


def converted(sources):
    """The text of each tokenizer.json as `tokenizers` 1 saves it, or `None` where it cannot."""
    return _ask([{"source": source} for source in sources])


def encoded(cases):
    """For each document and its texts or pairs, the framed IDs, type IDs and decoded text of each."""
    return _ask([{"source": json.dumps(document), "inputs": inputs} for document, inputs in cases])


def _answer(source, inputs=None):
    import tokenizers

    assert tokenizers.__version__.startswith("1.")
    if inputs is None:
        try:
            return tokenizers.Tokenizer.from_str(source).to_str()
        except ValueError:
            return None
    tokenizer = tokenizers.Tokenizer.from_str(source).compile()
    encodings = map(tokenizer.encode, inputs)
    return [(one.ids, one.type_ids, tokenizer.decode(one.ids, skip_special_tokens=False)) for one in encodings]


if __name__ == "__main__":
    sys.path.insert(0, str(FOLDER))
    print(json.dumps([_answer(**job) for job in json.load(sys.stdin.buffer)]))
