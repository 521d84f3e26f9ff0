"""What happens to an accelerated tokenizer after loading: changes, copies, saving, and calls that it hands on."""

import copy
import inspect
import itertools
import multiprocessing
import operator
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from unittest import mock

import pytest
import transformers
from tokenizers import AddedToken, decoders, models, normalizers, pre_tokenizers, processors

import tokenwerk
from accelerate.pairs import HUB, assert_same, both, described
from tokenwerk._adapters.transformers import watch

TEXT = "Héllo  tokenwerk, <new> it's 12345 [MASK] unbelievable!"
CHAT = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Größe? <|im_end|>"}]


def results(tok):
    ids = tok.encode(TEXT)
    batch = tok([TEXT, "a"], ["b", "c"], padding=True, return_offsets_mapping=True)
    return [ids, tok(TEXT), batch, tok.tokenize(TEXT), tok.decode(ids), tok.decode(ids, skip_special_tokens=True)]


def on_backend(path, value):
    *way, name = f"backend_tokenizer.{path}".split(".")
    return lambda tok: setattr(operator.attrgetter(".".join(way))(tok), name, copy.deepcopy(value))


def with_two_ids_swapped(tok):
    vocab = tok.backend_tokenizer.get_vocab(with_added_tokens=False)
    vocab["hello"], vocab["it"] = vocab["it"], vocab["hello"]
    tok.backend_tokenizer.model = models.WordPiece(vocab, unk_token="[UNK]")


CHANGES = {
    "add_tokens": lambda tok: tok.add_tokens(["tokenwerk"]),
    "a token that strips": lambda tok: tok.add_tokens([AddedToken("<new>", lstrip=True, normalized=False)]),
    "add_special_tokens": lambda tok: tok.add_special_tokens({"pad_token": "<new>"}),
    "the backend's add_tokens": lambda tok: tok.backend_tokenizer.add_tokens(["lievable"]),
    "a normalizer": on_backend("normalizer", normalizers.NFKD()),
    "a normalizer's setting": on_backend("normalizer.lowercase", False),
    "a pre-tokenizer": on_backend("pre_tokenizer", pre_tokenizers.WhitespaceSplit()),
    "a post-processor": on_backend(
        "post_processor", processors.TemplateProcessing("$A [SEP]", "$A [SEP] $B:1", [("[SEP]", 102)])
    ),
    "a decoder": on_backend("decoder", decoders.Fuse()),
    "a model's setting": on_backend("model.max_input_chars_per_word", 6),
    "a model": with_two_ids_swapped,
    "padding_side": lambda tok: setattr(tok, "padding_side", "left"),
    "model_input_names": lambda tok: setattr(tok, "model_input_names", ["input_ids"]),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_after_loading_takes_effect(change):
    pair = both("bert")
    before = [described(results(tok)) for tok in pair]
    for tok in pair:
        CHANGES[change](tok)
    assert not assert_same(pair, results)
    assert described(results(pair[0])) != before[0]
    assert tokenwerk.fallbacks(pair[1]) == {}


@pytest.mark.parametrize(
    ("part", "change"),
    [
        ("backend_tokenizer", lambda backend: backend.add_tokens(["tokenwerk"])),
        ("backend_tokenizer.normalizer", lambda normalizer: setattr(normalizer, "lowercase", False)),
        ("backend_tokenizer.model", lambda model: setattr(model, "max_input_chars_per_word", 6)),
    ],
)
def test_a_change_through_a_reference_from_before_takes_effect(part, change):
    pair = both("bert")
    parts = [operator.attrgetter(part)(tok) for tok in pair]
    before = [described(results(tok)) for tok in pair]
    for each in parts:
        change(each)
    assert not assert_same(pair, results)
    assert described(results(pair[0])) != before[0]


def test_a_step_beside_a_character_map_can_be_edited_through_a_reference_from_before():
    pair, held = both("t5"), []
    for tok in pair:
        backend = tok.backend_tokenizer
        backend.normalizer = normalizers.Sequence([backend.normalizer, normalizers.Prepend("a")])
        held.append(backend.normalizer)
    for edit in (
        (lambda steps: setattr(steps[1], "prepend", "b")),
        (lambda steps: steps.__setitem__(0, normalizers.Lowercase())),
    ):
        before = [described(results(tok)) for tok in pair]
        for steps in held:
            edit(steps)
        assert not assert_same(pair, results)
        assert described(results(pair[0])) != before[0]


def test_stages_that_keep_changing_end_on_the_original_until_they_settle(monkeypatch):
    monkeypatch.setattr(watch, "_SETTLING_SECONDS", 1e9)
    pair = both("bert")
    for number in [*range(5), 0, 5]:
        for tok in pair:
            name = f"[unused{number}]"
            tok.backend_tokenizer.post_processor = processors.TemplateProcessing(
                f"{name} $A", None, [(name, number + 1)]
            )
        assert not assert_same(pair, lambda tok: tok.encode(TEXT))
    assert tokenwerk.fallbacks(pair[1]) == {"the tokenizer keeps changing": 2}
    monkeypatch.setattr(watch, "_SETTLING_SECONDS", 0)
    assert not assert_same(pair, results)
    assert tokenwerk.fallbacks(pair[1]) == {"the tokenizer keeps changing": 2}


def test_a_change_that_changes_nothing_builds_no_engine(monkeypatch):
    fast = both("bert")[1]
    fast.add_tokens(["tokenwerk"])
    before = fast.encode(TEXT)
    monkeypatch.setattr(watch, "mirror_of", None)
    fast.add_special_tokens({"pad_token": fast.pad_token})
    fast.add_tokens(["tokenwerk"])
    fast.backend_tokenizer.normalizer = fast.backend_tokenizer.normalizer
    assert fast.encode(TEXT) == before
    assert tokenwerk.fallbacks(fast) == {}


def test_a_special_token_that_is_added_again_is_matched_as_the_original_does():
    pair = both("bert")
    for tok in pair:
        for normalized in True, False:
            tok.backend_tokenizer.add_special_tokens([AddedToken("<new>", normalized=normalized, special=True)])
    assert not assert_same(pair, lambda tok: tok("a <NEW> <new>", truncation=True, max_length=9))


def test_all_that_the_first_character_becomes_starts_the_text():
    pair = both("t5")
    for tok in pair:
        steps = [pre_tokenizers.BertPreTokenizer(), pre_tokenizers.Metaspace(prepend_scheme="first")]
        tok.backend_tokenizer.normalizer = normalizers.NFKC()
        tok.backend_tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    assert not assert_same(pair, lambda tok: tok(["…", "½ cup", "a…", "</s>…"], return_offsets_mapping=True))
    assert tokenwerk.fallbacks(pair[1]) == {}


@pytest.mark.parametrize("on_class", [False, True])
@pytest.mark.parametrize("name", ["decode", "_decode", "_convert_encoding", "set_truncation_and_padding"])
def test_a_method_that_is_patched_later_is_called(name, on_class):
    pair = both("bert")
    for tok in pair:
        results(tok)

    def patched(tok):
        with mock.patch.object(type(pair[0]) if on_class else tok, name, side_effect=LookupError("patched")):
            return tok.batch_decode([tok(TEXT)["input_ids"]])

    assert assert_same(pair, patched)


def test_a_token_that_is_added_through_a_method_stored_before_takes_effect():
    pair = both("bert")
    for tok in pair:
        results(tok)
        backend = tok.backend_tokenizer
        inspect.unwrap(type(backend).add_tokens)(backend, ["tokenwerk"])
    assert not assert_same(pair, results)
    assert "tokenwerk" in pair[1].tokenize(TEXT)
    assert tokenwerk.fallbacks(pair[1]) == {}


def test_a_start_or_end_token_can_be_turned_on(request):
    pair = both("mistral-v1", request)
    assert pair[1].encode(TEXT)[-1] != pair[1].eos_token_id
    pair[0].add_eos_token = pair[1].add_eos_token = True
    assert not assert_same(pair, results)
    assert pair[1].encode(TEXT)[-1] == pair[1].eos_token_id


def test_a_batch_keeps_its_words_when_the_tokenizer_and_the_input_change():
    original, fast = both("bert")
    texts = [TEXT, "b"]
    expected, batch = original(texts), fast(texts)
    texts[0] = "changed"
    fast.add_tokens(["tokenwerk"])
    fast(TEXT)
    assert described(batch) == described(expected)


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
def test_copies_of_a_tokenizer_and_of_a_batch_work(clone):
    pair = both("roberta")
    assert not assert_same(pair, lambda tok: clone(tok([TEXT, "a"])).data)
    assert not assert_same(pair, lambda tok: clone(tok([TEXT, "a"])).word_ids(0))
    clones = [clone(tok) for tok in pair]
    clones[0].add_tokens(["tokenwerk"]), clones[1].add_tokens(["tokenwerk"])
    assert not assert_same(clones, results)
    assert not assert_same(pair, results)
    assert tokenwerk.fallbacks(clones[1]) == {}


def test_the_object_stays_transformers_own():
    original = both("bert")[0]
    kind = type(original)
    assert tokenwerk.accelerate(original) is original is tokenwerk.accelerate(original)
    assert isinstance(original, kind)
    assert (type(original).__name__, type(original).__module__) == (kind.__name__, kind.__module__)
    assert inspect.signature(type(original).__call__) == inspect.signature(kind.__call__)


def test_what_is_saved_is_what_the_original_saves(tmp_path):
    saved = []
    for number, tok in enumerate(both("roberta")):
        tok.add_tokens(["newword"])
        tok(TEXT, truncation=True, max_length=9, padding=True)
        tok.save_pretrained(folder := tmp_path / str(number))
        saved.append({path.name: path.read_bytes() for path in folder.iterdir()})
    assert saved[0] == saved[1]


def test_a_spawned_worker_gets_an_accelerated_copy():
    original, fast = both("bert")
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        batch, expected = pool.submit(fast, [TEXT]).result(), original([TEXT])
        assert (batch.data, batch.word_ids()) == (expected.data, expected.word_ids())
        assert pool.submit(tokenwerk.fallbacks, fast).result() == {}


def test_threads_with_different_options_do_not_disturb_each_other():
    original, fast = both("bert")
    options = [{"max_length": 3 + number % 9, "truncation": True, "padding": "max_length"} for number in range(200)]
    with ThreadPoolExecutor(4) as pool:
        batches = list(pool.map(lambda each: fast([TEXT] * 20, **each).data, options))
    assert batches == [original([TEXT] * 20, **each).data for each in options]
    assert tokenwerk.fallbacks(fast) == {}


def test_a_class_that_is_put_on_top_keeps_the_engine():
    """vLLM does this, to cache some properties."""
    pair = both("bert")
    for tok in pair:
        tok.__class__ = type("Cached", (type(tok),), {"__len__": lambda self: 7})
    assert not assert_same(pair, results)
    assert tokenwerk.fallbacks(pair[1]) == {}


@pytest.mark.parametrize("options", [{}, {"return_dict": False}, {"return_dict": True, "return_tensors": "np"}])
def test_a_chat_is_encoded_on_the_engine(options, request, monkeypatch):
    pair = both("qwen3", request)
    assert not assert_same(pair, lambda tok: tok.apply_chat_template(CHAT, add_generation_prompt=True, **options))
    monkeypatch.setattr(type(pair[0].backend_tokenizer), "encode_batch", None)
    assert pair[1].apply_chat_template(CHAT, **options) is not None


def test_a_step_in_python_runs_on_the_original():
    class Upper:
        def normalize(self, text):
            text.uppercase()

    pair = both("roberta")
    for tok in pair:
        tok.backend_tokenizer.normalizer = normalizers.Normalizer.custom(Upper())
    assert not assert_same(pair, lambda tok: [tok(TEXT), tok.encode(TEXT)])
    assert tokenwerk.fallbacks(pair[1]) == {"the tokenizer has a step that is written in Python": 2}


def test_a_tokenizer_that_works_in_python_is_counted():
    pair = transformers.ByT5Tokenizer(), tokenwerk.accelerate(transformers.ByT5Tokenizer())
    assert pair[0](TEXT) == pair[1](TEXT)
    assert tokenwerk.fallbacks(pair[1]) == {"the tokenizer works in Python": 1}


@pytest.mark.parametrize(
    "call",
    [
        lambda tok: tok(TEXT, split_special_tokens=True),
        lambda tok: tok("a\ud800"),
        lambda tok: tok([]),
        lambda tok: tok(["a", None]),
        lambda tok: tok(["a"], ["b", "c"]),
        lambda tok: tok(["a", TEXT], return_tensors="np"),
        lambda tok: tok(TEXT, truncation="only_second", max_length=4),
        lambda tok: tok(TEXT, truncation=True, max_length=-1),
        lambda tok: tok(text_target=TEXT),
        lambda tok: tok(TEXT, max_lenght=3),
        lambda tok: tok(TEXT, text_target=["a"]),
        lambda tok: tok.decode([1.5]),
        lambda tok: tok.decode([2**40]),
        lambda tok: tok.decode("a"),
    ],
    ids=itertools.count(),
)
def test_an_odd_call_ends_as_the_originals_does(call):
    pair = both("bert")
    assert_same(pair, call)
    assert not assert_same(pair, results)


def test_an_option_of_transformers_3_is_refused_as_the_original_refuses_it():
    for tok in both("bert"):
        with pytest.raises((TypeError, AttributeError), match=r"truncation_strategy|'value'"):
            tok.tokenize(TEXT, truncation_strategy="only_first", max_length=4)


def test_other_objects_are_refused():
    with pytest.raises(TypeError, match="a tokenizer of transformers"):
        tokenwerk.accelerate(HUB["bert"])
    with pytest.raises(ValueError, match="not accelerated"):
        tokenwerk.fallbacks(both("bert")[0])
