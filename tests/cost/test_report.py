"""`report`, against counts by tiktoken and tokenizers."""

import csv
import json
import pickle
import statistics
from collections import Counter
from decimal import Decimal

import pytest
import tiktoken
import tokenizers

import tokenwerk
from interpreters import run_python
from tokenwerk import Prices, report

TEXTS = ["Wo ist mein Paket?", "Die Lieferverzögerung 🦊 betrifft 𓀀 Pakete. " * 9, "Danke", "สวัสดีครับ <|endoftext|>", ""]
INSTRUCTION = "Fasse die Nachricht zusammen."


def counts(name, texts=TEXTS):
    return [len(tiktoken.get_encoding(name).encode_ordinary(text)) for text in texts]


def test_each_row_has_its_tokenizers_figures(load):
    made = report(iter(TEXTS), ["gpt-4o", load("gpt2")])
    words = sum(len(text.split()) for text in TEXTS)
    assert (made.documents, made.words, made.characters) == (5, words, sum(map(len, TEXTS)))
    for row, name, encoding in zip(made.rows, ["gpt-4o", "gpt2"], ["o200k_base", "gpt2"], strict=True):
        own = counts(encoding)
        assert (row.name, row.tokens, row.ratio) == (name, sum(own), sum(own) / sum(counts("o200k_base")))
        assert (row.shortest, row.median, row.p95, row.longest) == (0, statistics.median(own), max(own), max(own))
        assert (row.tokens_per_word, row.is_estimate) == (sum(own) / words, False)
        assert (row.over_window, row.cost, row.day) == (None, None, None)
        assert [text.tokens[name] for text in made.texts()] == own
    assert pickle.loads(pickle.dumps(made)).to_dict() == made.to_dict()


def test_unknown_characters_and_those_in_bytes_are_told_apart(load):
    text = "a red 🦊 and 𓀀𓀀 é"
    reference = tokenizers.Tokenizer.from_pretrained("openai-community/gpt2").encode(text)
    tokens_of_character = Counter(place for start, end in reference.offsets for place in range(start, end))
    split = sum(times > 1 for times in tokens_of_character.values())
    fallback = tokenwerk.train(["a red and"] * 9, 269, "sentencepiece-bpe")
    bert, gpt2, own = report([text], {"bert": load("bert"), "gpt2": "gpt2", "own": fallback}).rows
    assert (bert.unknown_share, bert.byte_share, bert.ratio) == (3 / len(text), 0, None)
    assert (gpt2.unknown_share, gpt2.byte_share, gpt2.ratio) == (0, split / len(text), 1)
    assert (own.unknown_share, own.byte_share, split) == (0, 4 / len(text), 3)


def test_a_document_is_over_the_window_after_the_instruction_and_the_reserve(load):
    (sent,), longest = counts("gpt2", [INSTRUCTION]), max(counts("gpt2"))
    for spare, over in (0, []), (-1, [2]):
        for answer in {"reserve": 50}, {"output_tokens": 50}, {"reserve": 50, "output_tokens": 9}:
            made = report(TEXTS, "gpt2", sent + longest + 50 + spare, instruction=INSTRUCTION, **answer)
            assert (made.rows[0].over_window, [text.record for text in made.too_long()]) == (len(over), over)
    framed = [report(["a b c"], load("bert"), 4, add_special_tokens=each).rows[0] for each in (False, True)]
    assert [(row.tokens, row.over_window) for row in framed] == [(3, 0), (5, 1)]


@pytest.mark.parametrize(("cached", "instruction_price"), [(False, 2), (True, Decimal("0.5"))])
def test_each_model_costs_its_own_prices(cached, instruction_price):
    prices = {"gpt-4o": Prices(2, 8, 0.5), "gpt-4": Prices(20, 80, 5)}
    plan = {"instruction_tokens": 2000, "output_tokens": 100, "per_day": 1000, "days": 20, "surcharge": "10%"}
    made = report(TEXTS, list(prices), prices=prices, cache_instruction=cached, **plan)
    for row, encoding, scale in zip(made.rows, ["o200k_base", "cl100k_base"], [1, 10], strict=True):
        cost = Decimal(scale * (sum(counts(encoding)) * 2 + 5 * (2000 * instruction_price + 100 * 8))) / 10**6
        assert (row.cost, row.day.cost, row.month.cost) == (cost, cost * 220, cost * 4400)
        assert row.day[:2] == (220 * sum(counts(encoding)) + 1100 * 2000, 110_000)


def test_a_model_that_is_counted_with_another_tokenizer_is_an_estimate():
    named = {"claude-sonnet-4-5": "o200k_base", "gpt-4": "o200k_base", "gpt-4o": "o200k_base", "before": "gpt2"}
    assert [row.is_estimate for row in report(["a"], named).rows] == [True, True, False, False]


def test_a_forecast_says_what_the_instruction_and_the_answer_leave():
    plan = {"tokens_per_word": 1.7, "input_words": 0, "per_day": 1000, "instruction_tokens": 20_000}
    made = tokenwerk.forecast(**plan, output_tokens=8000, window=32_000)
    assert (made.window.pages, made.room.tokens, made.room.pages, len(made)) == (63, 4000, 8, 5)
    assert pickle.loads(pickle.dumps(made)).room == made.room
    assert tokenwerk.forecast(**plan, cache_instruction=True, prices=Prices(2.5, 10, 0.25)).day.cost == 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"texts": []}, "no documents"),
        ({"texts": "mails/"}, "takes several texts"),
        ({"texts": [None]}, "must be a str"),
        ({"tokenizers": []}, "is empty"),
        ({"tokenizers": ["gpt2", "gpt2"]}, "two tokenizers are named"),
        ({"window": 100, "instruction_tokens": 60, "reserve": 40}, "no room"),
        ({"reserve": 40}, "give window"),
        ({"instruction": "a", "instruction_tokens": 1}, "not both"),
        ({"prices": {"other": Prices(1, 1)}}, "no prices for 'gpt2'"),
        ({"prices": Prices(1, 1), "instruction": "a", "cache_instruction": True}, "needs a price for cached input"),
        ({"cache_instruction": True}, "no instruction"),
        ({"surcharge": "5%"}, "give per_day"),
        ({"texts": ["人人生而自由" * 20], "output_words": 5}, "too few spaces"),
        ({"base": "other"}, "not among"),
    ],
    ids=range(14),
)
def test_what_would_mislead_is_refused(arguments, message):
    with pytest.raises(tokenwerk.Error, match=message):
        report(**({"texts": TEXTS, "tokenizers": "gpt2"} | arguments))


def test_the_files_hold_names_as_text_and_none_of_the_documents(tmp_path):
    names = ["=1+1.txt", "@a;=b", '<script>alert("a")</script>', "-2,Größe\n.txt"]
    made = report([tokenwerk.Text("Geheimnis " * 9, name, None) for name in names], {"<b>": "gpt2"}, 5)
    made.write_csv(tmp_path / "a.csv")
    made.write_html(tmp_path / "a.html")
    with open(tmp_path / "a.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert rows[0] == ["file", "record", "words", "characters", "tokens <b>", "over window <b>"]
    assert [row[0] for row in rows[1:]] == [name if name[0] == "<" else f"'{name}" for name in names]
    assert rows[1][1:] == ["", "9", "90", str(counts("gpt2", ["Geheimnis " * 9])[0]), "yes"]
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "<script" not in page and "<b>" not in page and "&lt;script&gt;" in page
    assert "Geheimnis" not in page + str(rows) + json.dumps(made.to_dict()) + str(pickle.dumps(made))


@pytest.mark.linux
def test_memory_stays_flat_over_100_000_documents(tmp_path):
    code = """
        import sys, tokenwerk
        made = tokenwerk.report(tokenwerk.read_texts(sys.argv[1], "text"), "gpt2", 10)
        made.write_csv(sys.argv[1] + ".out")
        print(made.rows[0].over_window, open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
    """
    peaks = []
    for documents in 20_000, 100_000:
        (path := tmp_path / "a.csv").write_text("id,text\n" + f"1,{'The parcel is late. ' * 40}\n" * documents)
        over, peak = map(int, run_python(code, path).split())
        assert over == documents
        peaks.append(peak)
    # The further documents have 64 MB of text.
    assert peaks[1] - peaks[0] < 12 << 10
