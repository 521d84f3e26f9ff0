"""`encode`, `decode` and `show`."""

import json
import re

import pytest

BERT = "google-bert/bert-base-uncased"


def test_encode_prints_ids_and_names_its_tokenizer_apart_from_them(cli):
    assert cli("encode", "Hello, world!") == (0, b"13225 11 2375 0\n", "4 tokens (o200k_base)\n")
    assert cli("encode", "--json", "-t", "gpt2", stdin="Hello, world!").json == [15496, 11, 995, 0]


def test_encode_gives_a_line_for_each_file_and_record(cli, reference):
    files = cli.write("a.txt", "one\r\ntwo"), cli.write("b.jsonl", '{"text": "three"}\n{"text": ""}\n')
    lines = cli("encode", "--json", "-f", *files).out.splitlines()
    assert list(map(json.loads, lines)) == [reference("one\r\ntwo"), reference("three"), []]


def test_special_token_text_is_refused_until_an_option_says_what_it_is(cli):
    command = "encode", "-t", "gpt2", "--json", "<|endoftext|>"
    message = cli.error(*command)
    assert "<|endoftext|>" in message and "--special allow" in message
    assert cli(*command, "--special", "allow").json == [50256]
    assert len(cli(*command, "--special", "text").json) == 7


def test_decode_gives_a_pipe_the_exact_text(cli):
    text = "Größe 🦊\r\n\x1b[0m\tend"
    assert cli("decode", stdin=cli("encode", stdin=text).data).data == text.encode()


def test_decode_reads_ids_as_people_and_programs_write_them(cli):
    assert cli("decode", "[13225,", "11]", "2375", "--json").json == {
        "tokenizer": "o200k_base",
        "tokens": 3,
        "text": "Hello, world",
    }
    assert cli("decode", "-f", cli.write("ids.txt", "\ufeff13225\r\n\r\n11\r\n")).out == "Hello,"
    assert cli("decode", "-t", "gpt2", "--skip-special", 15496, 50256).out == "Hello"


def test_part_of_a_character_is_decoded_as_its_bytes(cli):
    assert cli("decode", "-t", "gpt2", 8582).data == b"\xf0\x9f"
    assert cli.on_terminal("decode", "-q", "-t", "gpt2", 8582) == "\\xf0\\x9f\n"


@pytest.mark.parametrize(
    ("ids", "expected"),
    [("1\n2 x", 'line 2: "x"'), ("-1", '"-1"'), ("4294967296", '"4294967296"'), ("100270", "the ID 100270")],
)
def test_decode_names_what_is_not_an_id(cli, ids, expected):
    assert expected in cli.error("decode", "-t", "cl100k_base", stdin=ids)


def test_show_without_colour_puts_a_bar_between_tokens(cli):
    assert cli("show", "bitte und\n2026").out == "bit│te│ und│↵\n202│6\n6 tokens (o200k_base)\n"
    assert cli("show", "--ids", "Hello, world!").out == "13225 11 2375 0\n4 tokens (o200k_base)\n"
    assert cli("show", "").out == "0 tokens (o200k_base)\n"


def test_show_gives_neighbours_different_colours_unless_no_color_is_set(cli):
    coloured = re.findall(r"48;5;(\d+)m([^\x1b]+)", cli.on_terminal("show", "bitte und"))
    assert [text for _, text in coloured] == ["bit", "te", " und"]
    assert len({colour for colour, _ in coloured}) == 3
    plain = cli.on_terminal("show", "bitte und", env={"NO_COLOR": "1"})
    assert re.sub(r"\x1b\[[0-3]m", "", plain) == "bit│te│ und\n3 tokens (o200k_base)\n"


def test_show_spells_part_of_a_character_as_bytes(cli):
    assert cli("show", "-t", "cl100k_base", "a🦊").out.startswith("a│\\xf0\\x9f│\\xa6│\\x8a\n")
    assert cli("show", "-t", "cl100k_base", "a🦊", "--json").json["tokens"][:2] == [
        {"id": 64, "text": "a", "bytes": "61", "start": 0, "end": 1},
        {"id": 9468, "text": "\\xf0\\x9f", "bytes": "f09f", "start": 1, "end": 2},
    ]


def test_show_keeps_the_users_own_text_where_the_tokenizer_normalizes_it(cli):
    assert cli("show", "-t", BERT, "Héllo [b] Tokenwerk").out.startswith("Héllo │[│b│] │Token│werk\n")


def test_show_reads_special_token_text_as_text_by_default(cli):
    assert cli("show", "-t", "gpt2", "--json", "<|endoftext|>").json["count"] == 7
    assert cli("show", "-t", "gpt2", "--json", "<|endoftext|>", "--allow-special").json["count"] == 1


def test_show_steps_prints_each_merge(cli):
    # GPT-2's merge list begins "Ġ t", "Ġ a", "h e", and "Ġt he" is its seventh line.
    expected = "·the  → 262\n  0  · t h e\n  1  ·t h e\n  2  ·t he\n  3  ·the\n\n1 token (gpt2)\n"
    assert cli("show", "--steps", "-t", "gpt2", " the").out == expected
    (piece,) = cli("show", "--steps", "--json", "-t", "gpt2", " the").json["pieces"]
    assert [merge["id"] for merge in piece["merges"]] == [256, 258, 262]


def test_show_steps_does_not_draw_a_huge_piece(cli):
    assert len(cli("show", "--steps", stdin="q" * 20_000).out.splitlines()) == 4


def test_show_steps_says_that_it_needs_bpe(cli):
    assert "BPE" in cli.error("show", "--steps", "-t", BERT, "hello")
