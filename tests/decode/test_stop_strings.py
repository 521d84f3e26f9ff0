"""Streams that end at a stop string."""

import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tokenwerk

TEXTS = st.text("ab \n四🙂", max_size=14)
STOPS = st.lists(st.text("ab \n四🙂", min_size=1, max_size=4), max_size=3)


def naive(text, stops):
    """What may be shown of a text so far, and the stop string that has ended it."""
    if found := sorted((text.find(stop), number) for number, stop in enumerate(stops) if stop in text):
        return text[: found[0][0]], stops[found[0][1]]
    held = min([at for at in range(len(text)) if any(stop.startswith(text[at:]) for stop in stops)] or [len(text)])
    return text[:held], None


@pytest.mark.parametrize("name", ["gpt2", "o200k_harmony", "smollm2", "llama2/tokenizer.model", "xlm-roberta"])
@settings(max_examples=150)
@given(text=TEXTS, stops=STOPS)
def test_it_ends_at_a_stop_and_holds_back_only_what_could_begin_one(load, name, text, stops):
    tokenizer = load(name)
    plain, stream, decoded, shown = tokenizer.stream_decoder(), tokenizer.stream_decoder(stop=stops), "", ""
    for id in tokenizer.encode(text):
        decoded += "" if stream.stopped else plain.push(id)
        shown += stream.push(id)
        assert (shown, stream.stopped_at) == naive(decoded, stops) and stream.stopped == bool(stream.stopped_at)
    shown += stream.finish()
    assert shown == (naive(decoded, stops)[0] if stream.stopped else tokenizer.decode(tokenizer.encode(text)))
    at_once = tokenizer.stream_decoder(stop=stops)
    assert at_once.push(tokenizer.encode(text)) + at_once.finish() == shown


def test_a_finished_stream_tells_how_it_ended_until_it_starts_again(load):
    gpt2 = load("gpt2")
    stream = gpt2.stream_decoder(gpt2.encode("Q: 1\n"), stop="\n\n")
    assert (stream.push(gpt2.encode("\nA: 2\n\nQ")), stream.finish(), stream.stopped) == ("\nA: 2", "", True)
    assert (stream.push(gpt2.encode("b\n")), stream.stopped, stream.finish(), stream.stopped) == (
        "b",
        False,
        "\n",
        False,
    )


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda stream: stream.copy()], ids=range(3))
def test_a_copy_goes_on_by_itself(load, clone):
    gpt2 = load("gpt2")
    *start, last = gpt2.encode("a🦊")
    stream = gpt2.stream_decoder(stop=["a🦊"])
    assert stream.push(start) == ""
    other = clone(stream)
    assert (stream.push(last), stream.stopped, other.stopped, other.finish()) == ("", True, False, "a\ufffd")


@pytest.mark.parametrize(
    "kind", [list, tuple, iter, np.array, lambda ids: np.array(ids[0]), lambda ids: np.int64(ids[0])], ids=range(6)
)
def test_ids_come_in_any_container(load, kind):
    assert load("gpt2").stream_decoder().push(kind([15496])) == "Hello"


def test_surrogates_in_a_stop_string_are_read_as_in_any_text(load):
    stream = load("gpt2").stream_decoder(stop=["\ud83d\ude42", "\ud83d"])
    assert stream.push(load("gpt2").encode("Hi🙂 there")) == "Hi" and stream.stopped_at == "🙂"


def test_nothing_is_lost_to_a_refused_id(load):
    stream = load("gpt2").stream_decoder(stop="!")
    with pytest.raises(tokenwerk.UnknownIdError):
        stream.push([15496, 99999])
    assert stream.push([15496, 995]) == "Hello world"


@pytest.mark.parametrize(
    ("stop", "error"), [([""], ValueError), ([50256], TypeError), (b"x", TypeError), (5, TypeError)]
)
def test_faulty_stops_are_named(load, stop, error):
    with pytest.raises(error, match="stop"):
        load("gpt2").stream_decoder(stop=stop)
