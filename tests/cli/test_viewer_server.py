"""The viewer's server, as a process on loopback."""

import http.client
import json
import socket
import subprocess
import sys
import tracemalloc
from urllib.parse import urlencode, urlsplit

import pytest
import tokenizers

import tokenwerk
from tokenwerk.viewer import answers, layout
from tokenwerk.viewer.server import MAX_BODY_BYTES, listen


def ask(url, path, body=None, headers=None, **parameters):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
    try:
        connection.request("GET" if body is None else "POST", f"{path}?{urlencode(parameters)}", body, headers or {})
        response = connection.getresponse()
        return response.status, response.read().decode(), response.headers
    finally:
        connection.close()


def answer(url, path, text, **parameters):
    status, body, _ = ask(url, path, text.encode(), **parameters)
    assert status == 200, body
    return json.loads(body)


def test_the_page_may_load_nothing_from_elsewhere(viewer_url):
    status, body, headers = ask(viewer_url, "/")
    assert status == 200 and "<title>tokenwerk</title>" in body
    assert "default-src 'self'" in headers["Content-Security-Policy"]


def test_it_listens_on_loopback_alone():
    with listen(0) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:{port}", "Origin": "http://localhost:{port}"}, 200),
        ({"Host": "other.test:{port}"}, 403),
        ({"Host": "other.test:{port}", "Origin": "http://other.test:{port}"}, 403),
        ({"Host": "127.0.0.1.other.test:{port}"}, 403),
        ({"Host": "127.0.0.1:1"}, 403),
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
    ids=str,
)
def test_other_hosts_and_origins_are_refused(viewer_url, headers, status):
    headers = {name: value.format(port=urlsplit(viewer_url).port) for name, value in headers.items()}
    assert ask(viewer_url, "/", headers=headers)[0] == status
    assert ask(viewer_url, "/api/tokens", b"Hi", headers, tokenizer="gpt2")[0] == status


def test_a_request_cannot_name_a_file(viewer_url, load, tmp_path):
    load("gpt2").save(tmp_path / "tokenizer.json")
    status, message, _ = ask(viewer_url, "/api/tokens", b"Hi", tokenizer=tmp_path / "tokenizer.json")
    assert status == 400 and "does not offer" in message
    assert ask(viewer_url, "/../server.py")[0] == 404


def test_a_body_over_the_limit_is_refused_whether_or_not_it_is_announced(viewer_url):
    announced = {"Content-Length": str(MAX_BODY_BYTES + 1)}
    assert ask(viewer_url, "/api/tokens", b"", announced, tokenizer="gpt2")[0] == 413
    assert ask(viewer_url, "/api/tokens", iter([b"a" * MAX_BODY_BYTES, b"a"]), tokenizer="gpt2")[0] == 413
    assert ask(viewer_url, "/api/tokens", b"-" * MAX_BODY_BYTES, tokenizer="gpt2")[0] == 200


def test_a_malformed_request_gets_a_reason(viewer_url):
    assert ask(viewer_url, "/api/tokens", b"\xff", tokenizer="gpt2")[:2] == (
        400,
        "The text must arrive whole, and as UTF-8.",
    )
    assert ask(viewer_url, "/api/tokens", b"Hi")[:2] == (400, "The parameter tokenizer is missing.")
    assert ask(viewer_url, "/api/merges", b"Hi", tokenizer="gpt2", id="x")[0] == 400
    assert ask(viewer_url, "/api/merges", b"Hi", tokenizer="gpt2", id=5)[0] == 400
    assert ask(viewer_url, "/api/merges", b"Hi", tokenizer="gpt2", id=2**32)[0] == 400


@pytest.mark.parametrize("tokenizer", ["o200k_base", "gpt2", "google-bert/bert-base-uncased"])
def test_labels_and_gaps_spell_the_whole_text(viewer_url, load, tokenizer):
    text = "  Größe\r\n\tof 🦊, <|endoftext|> 漢字\0 "
    found = answer(viewer_url, "/api/tokens", text, tokenizer=tokenizer)
    assert found["ids"] == load(tokenizer).encode_ordinary(text)
    drawn = "".join(gap + label for gap, label in zip(found["gaps"], [*found["labels"], ""], strict=True))
    assert drawn.encode(errors="surrogateescape") == text.encode()


def test_each_tokens_merges_lead_from_its_bytes_to_it(viewer_url, load):
    text = "Die Lieferverzögerung aaaaaaaaaaa 漢字漢字 " + "7" * 3001
    for token in load("o200k_base").tokens(text)[:-990] + load("o200k_base").tokens(text)[-3:]:
        rows = answer(viewer_url, "/api/merges", text, tokenizer="o200k_base", id=token.id)["rows"]
        stages = [[part.encode(errors="surrogateescape") for part in row["parts"]] for row in rows] or [[token.bytes]]
        assert [len(stage) for stage in stages] == list(range(len(token.bytes), 0, -1))
        assert {b"".join(stage) for stage in stages} == {token.bytes}


@pytest.mark.parametrize("name", ["gpt2", "smollm2", "llama2/tokenizer.model", "affixes"])
def test_a_tokens_merges_are_those_that_built_it_in_its_text(load, tmp_path, name):
    text = "Die Lieferverzögerung der Lieferungen, unbelievably: aaaaaaa 漢字 🦊 liefern"
    if name == "affixes":
        affixes = {"continuing_subword_prefix": "##", "end_of_word_suffix": "</w>"}
        trained = tokenizers.Tokenizer(tokenizers.models.BPE(**affixes))
        trained.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
        trained.train_from_iterator([text], tokenizers.trainers.BpeTrainer(vocab_size=70, **affixes))
        trained.save(str(tmp_path / "tokenizer.json"))
    tokenizer = tokenwerk.get_tokenizer(tmp_path) if name == "affixes" else load(name)
    pieces, merged = tokenizer.merge_steps(text), 0
    for token_id in tokenizer.encode_ordinary(text):
        token = layout.part_of(next(piece for piece in pieces if token_id in piece.ids), token_id)
        expected = [stage._asdict() for stage in layout.stages(token)] if token and token.merges else []
        assert answers.merges(tokenizer, text, token_id)["rows"] == expected
        merged += bool(expected)
    assert merged > 3


def test_merges_are_not_recorded_for_the_rest_of_a_long_text(load):
    tokenizer, text = load("gpt2"), "Hello there. " * 160_000 + "the fox"
    (fox,) = tokenizer.encode(" fox")
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="does not hold"):
            answers.merges(tokenizer, text, 5)
        assert answers.merges(tokenizer, text, fox)["rows"][-1]["parts"] == [" fox"]
        assert tracemalloc.get_traced_memory()[1] < len(text)
    finally:
        tracemalloc.stop()


def test_the_pages_numbers_are_read_as_on_the_command_line(viewer_url):
    for typed, expected in ("32.000", "32000"), ("1,5k", "1500"), (" ", "0"):
        assert ask(viewer_url, "/api/whole", name="It", typed=typed)[:2] == (200, expected)
    status, message, _ = ask(viewer_url, "/api/whole", name="It", typed="1.500k")
    assert status == 400 and "1500 or 1500000" in message


def test_it_opens_with_no_network_and_nothing_on_disk(cli, tmp_path):
    empty = dict.fromkeys(["TOKENWERK_VOCAB_DIR", "TIKTOKEN_CACHE_DIR", "HF_HUB_CACHE"], str(tmp_path / "none"))
    with cli.viewer(env=empty | {"TOKENWERK_OFFLINE": "1"}) as started:
        assert started["tokenizers"] == ["gpt2", "r50k_base"]
        assert answer(started["url"], "/api/tokens", "Hello", tokenizer="gpt2")["ids"] == [15496]


def test_it_offers_the_models_in_the_hubs_cache(cli, load):
    expected = load("t5").encode("Hello")
    with cli.viewer(env={"HF_HUB_OFFLINE": "1"}) as started:
        assert answer(started["url"], "/api/tokens", "Hello", tokenizer="google-t5/t5-small")["ids"] == expected


def test_a_port_in_use_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another --port" in cli.error("view", "--port", taken.getsockname()[1])


def test_a_missing_extra_is_named(environment):
    program = "import sys; sys.modules['uvicorn'] = None; from tokenwerk.cli import main; main()"
    result = subprocess.run([sys.executable, "-c", program, "view"], env=environment, capture_output=True, text=True)
    assert result.returncode == 2 and 'extra "view"' in result.stderr
