"""Building models' folders, and comparing what they load as with `AutoTokenizer`."""

import json
import shutil

import transformers

from formats.documents import first_difference
from tokenwerk import get_tokenizer

AWKWARD = [
    "",
    " ",
    "Hi there",
    " Héllo,  WORLD! It's 12345, ﬁne 中文\n\n  e\u0301nd\t``a'' b ",
    "def f():\n    return 'The' + 1,000  # ½ 🦊\r\n",
]


def folder_with(folder, *copied, **written):
    """Copies files, each under its own name or as a dict of them says. Each keyword becomes a .json file."""
    folder.mkdir(parents=True, exist_ok=True)
    for files in copied:
        for name, path in (files if isinstance(files, dict) else {files.name: files}).items():
            shutil.copyfile(path, folder / name)
    for name, content in written.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return folder


def auto(folder, **options):
    return transformers.AutoTokenizer.from_pretrained(folder, **options)


def ids(tokenizer, text, pair=None):
    return tokenizer.prepare(text, pair, allowed_special="all")["input_ids"][0].tolist()


def assert_as_transformers(folder, texts=(), reference=None, awkward=AWKWARD):
    """Compares single texts, pairs, a padded batch and the roles, and gives our tokenizer."""
    ours, theirs = get_tokenizer(folder), auto(folder) if reference is None else reference
    tokens = [token.content for token in theirs.added_tokens_decoder.values()]
    around = [f"{token}a {token} b{token}{token}  {token}\nc" for token in dict.fromkeys(tokens[:8] + tokens[-8:])]
    for text in [*awkward, *around, *texts]:
        assert not first_difference(ids(ours, text), theirs(text)["input_ids"]), ascii(text[:200])

    firsts, seconds, pads = ["Hi", "Good morning to you"], ["How are you?", "Fine"], theirs.pad_token is not None
    for batch in [(firsts,), (firsts, seconds)] if pads else [(firsts[:1], seconds[:1])]:
        arrays = {key: array.tolist() for key, array in ours.prepare(*batch).items()}
        assert arrays == dict(theirs(*batch, padding=pads))
    expected = theirs.bos_token_id, theirs.eos_token_id, theirs.pad_token_id
    assert (ours.bos_id, ours.eos_id, ours.pad_id) == expected
    assert set(theirs.special_tokens_map.values()) <= ours.special_tokens.keys()
    return ours
