"""Text that a vocabulary cannot spell."""

import json
import re

BERT = "google-bert/bert-base-uncased"
THAI = "สวัสดีครับ"


def test_a_tokenizer_cannot_win_by_not_knowing_the_text(cli, reference):
    _, ours, theirs = cli("compare", "-t", "o200k_base", "-t", BERT, THAI).out.splitlines()
    assert ours.split()[1:] == [str(len(reference(THAI))), "1.00", "▇" * 32]
    assert theirs.rstrip().split(maxsplit=3) == [BERT, "1", "-", "10 of 10 characters unknown"]


def test_a_translation_cannot_win_by_being_unknown(cli):
    files = cli.write("th.jsonl", f"{json.dumps({'text': THAI + ' a'})}\n" * 2), cli.write("en.txt", "Good day")
    assert cli("compare", "-t", BERT, "--json", "-f", *files).json["results"] == [
        {"tokenizer": BERT, "name": "th.jsonl", "tokens": 4, "ratio": None, "unknown": 20, "characters": 24},
        {"tokenizer": BERT, "name": "en.txt", "tokens": 2, "ratio": 1},
    ]


def test_statistics_say_how_much_is_unknown(cli):
    assert re.search(r"\nunknown +10\n", cli("count", "--stats", "-t", BERT, THAI).out)


def test_a_word_across_two_blocks_is_unknown_as_a_whole(cli):
    name = cli.write("long.txt", "a fox🦊fox ran " * 200_000)
    (_, row) = cli("compare", "-t", "gpt2", "-t", BERT, "--json", "-f", name).json["results"]
    assert (row["unknown"], row["characters"]) == (7 * 200_000, 14 * 200_000)


def test_show_draws_an_unknown_token_as_such(cli):
    assert cli("show", "-t", BERT, f"hi {THAI}").out.startswith(f"hi │[UNK]({THAI})\n2 tokens, 10 of 13 characters unk")
    result = cli("show", "-t", BERT, "--json", f"hi {THAI}").json
    assert (result["unknown"], [token.get("unknown") for token in result["tokens"]]) == (10, [None, True])


def test_an_allowed_special_token_is_not_unknown_for_its_spelling(cli):
    # T5 has no token for "<".
    command = "show", "-t", "google-t5/t5-small", "--json", "a</s> 🦊"
    assert (cli(*command).json["unknown"], cli(*command, "--allow-special").json["unknown"]) == (2, 1)


def test_show_marks_an_unknown_token_among_merges(cli):
    model = {"type": "BPE", "vocab": {"<unk>": 0, "a": 1}, "merges": [], "unk_token": "<unk>"}
    name = cli.write("small.json", {"version": "1.0", "added_tokens": [], "model": model})
    assert "→ 1 0  0 is <unk>" in cli("show", "--steps", "-t", name, "ab").out
