"""tokenizer.json in version 2.0, against the file that it was converted from and against `tokenizers` 1."""

import json
import random

import pytest

import tokenwerk
from formats import random_documents, tokenizers_1
from formats.documents import (
    SPELLINGS,
    added,
    bpe,
    byte_level,
    bytes_document,
    hub_file,
    metaspace,
    numbered,
    ours,
    plain,
    seeds,
    sequence,
    split,
    theirs,
)

HUB = [
    *["google-bert/bert-base-uncased", "google-t5/t5-small", "FacebookAI/xlm-roberta-base", "FacebookAI/roberta-base"],
    *["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct", "albert/albert-base-v2"],
    "answerdotai/ModernBERT-base",
]
SHARED = ["chatglm3", "clip", "deepseek-v3", "gpt-neox", "llama3", "mistral-v1", "qwen3"]


def loaded(folder, source):
    (folder / "tokenizer.json").write_text(source, encoding="utf-8")
    return tokenwerk.get_tokenizer(folder / "tokenizer.json")


def spec(tokenizer):
    """All that the tokenizer does. Version 2.0 has no setting for trimming offsets, which the engine never does."""
    stored = json.loads(tokenizer._engine.to_bytes().partition(b"\n")[2])
    return {name: part for name, part in stored.items() if name != "trim_offsets"}


def differing(one, other):
    one, other = spec(one), spec(other)
    return [name for name in one if one[name] != other[name]]


@pytest.mark.parametrize("name", HUB + SHARED)
def test_a_converted_model_is_the_same_tokenizer_as_its_original(name, request, tmp_path):
    is_shared = name in SHARED
    folder = request.getfixturevalue("shared") / "tokenizers" / name if is_shared else None
    source = (folder / "tokenizer.json" if is_shared else hub_file(name, "tokenizer.json")).read_text(encoding="utf-8")
    [newer] = tokenizers_1.converted([source])
    assert newer.startswith('{"version":"2.0"')
    original, tokenizer = loaded(tmp_path, source), loaded(tmp_path, newer)
    assert differing(tokenizer, original) == []
    assert tokenizer._config == original._config


@pytest.mark.parametrize("round_", seeds(2))
def test_a_converted_random_pipeline_gives_the_ids_offsets_and_text_of_its_original(round_):
    rngs = [random.Random(seed) for seed in range(100 * round_, 100 * round_ + 100)]
    documents = [random_documents.document(rng) for rng in rngs]
    same_specs = 0
    for rng, document, newer in zip(rngs, documents, tokenizers_1.converted(map(json.dumps, documents)), strict=True):
        stages = document["pre_tokenizer"]["pretokenizers"]
        if newer is None or loses_its_metaspace(stages):
            continue
        if '"Metaspace"' in json.dumps(json.loads(newer)["pre_tokenizer"]):
            with pytest.raises(ValueError, match=r'"Metaspace" in version 2\.0 is not supported'):
                ours(json.loads(newer))
            continue
        tokenizer, original = ours(json.loads(newer)), ours(document)
        same_specs += set(differing(tokenizer, original)) <= {"decoders"}
        contents = [token["content"] for token in document["added_tokens"]]
        for text in (random_documents.text(rng, contents) for _ in range(15)):
            got, expected = (one.encode_with_offsets(text, allowed_special="all") for one in (tokenizer, original))
            assert [array.tolist() for array in got] == [array.tolist() for array in expected], (stages, text)
            if document["decoder"]:
                assert tokenizer.decode(got[0]) == original.decode(got[0]), (stages, text)
    assert same_specs > 40


def loses_its_metaspace(stages):
    """`tokenizers` 1.0 writes ByteLevel's PrefixSpace over the piece normalizer that it has just made of Metaspace."""
    return [stage["type"] for stage in stages] == ["Metaspace", "ByteLevel"] and stages[1]["add_prefix_space"]


@pytest.mark.parametrize("individual", [True, False])
def test_splits_at_digits_go_back_behind_byte_level(individual):
    digits = {"type": "Digits", "individual_digits": individual}
    falcon = [{"type": "Punctuation", "behavior": "Contiguous"}, byte_level(use_regex=True), digits, split("[0-9]" * 3)]
    document = bytes_document(pre_tokenizer=sequence("pretokenizers", *falcon))
    [newer] = tokenizers_1.converted([json.dumps(document)])
    assert "Digits" not in newer
    assert differing(ours(json.loads(newer)), ours(document)) == []


def test_the_stored_sides_and_the_saved_settings_survive_conversion(tmp_path):
    truncation = {"direction": "Left", "max_length": 3, "strategy": "LongestFirst", "stride": 0}
    padding = {"strategy": "BatchLongest", "direction": "Left", "pad_id": 256, "pad_type_id": 0, "pad_token": "<p>"}
    model = bpe(SPELLINGS, tokenwerk_settings={"model_max_length": 77})
    tokens = [added("<p>", 256, special=True)]
    document = bytes_document(truncation=truncation, padding=padding, added_tokens=tokens, model=model)
    tokenizer = loaded(tmp_path, *tokenizers_1.converted([json.dumps(document)]))
    assert tokenizer.max_length == 77
    assert tokenizer.prepare(["#", "#$%&"], max_length=3)["input_ids"].tolist() == [[256, 256, 2], [3, 4, 5]]


def newer_document(tokens=SPELLINGS, merges=(), byte_level=True, **sections):
    return {"version": "2.0", "model": bpe(tokens, merges, byte_level=byte_level), **sections}


def regex_split(pattern, syntax="fancy_regex", **settings):
    return {"type": "Split", "pattern": {"Regex": {"pattern": pattern, "syntax": syntax}}, **settings}


def marking(prepend="always", whitespace_match="only_space"):
    return {"type": "Metaspace", "replacement": "▁", "prepend": prepend, "whitespace_match": whitespace_match}


PREFIX_SPACE = {"type": "PrefixSpace"}
AT_MARKERS = {"type": "Split", "pattern": {"String": "▁"}, "behavior": "MergedWithNext"}
GPT2_SPLIT = regex_split(r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+")
CUTS = [
    *[AT_MARKERS, GPT2_SPLIT, {"type": "Digits"}, {"type": "Whitespace"}, {"type": "Punctuation"}],
    *[regex_split(r"\d{2}+", syntax) for syntax in ("fancy_regex", "oniguruma")],
    *[regex_split(r"^\w|\s$", syntax) for syntax in ("fancy_regex", "oniguruma")],
    *[regex_split("[0-9]", behavior=behavior) for behavior in ("Isolated", "Contiguous")],
]
PARTS = [*"aab12²é,▁\n\t\u3000", " ", " ", " ", "12345", "<s>", "<n>"]
FRAME = {
    "type": "TemplateProcessing",
    "single": [{"ids": [3, 4]}, {"seq": "A"}],
    "pair": [{"seq": "A", "type_id": 2}, {"ids": [5]}, {"seq": "B", "type_id": 1}, {"ids": [6, 7], "type_id": 1}],
}


def never_converted(rng):
    """A pipeline of version 2.0 that need not have an original. Its merges join any two neighbours, so cuts show."""
    is_byte_level = rng.random() < 0.6
    spell = (lambda text: theirs(bytes_document()).encode(text).tokens) if is_byte_level else list
    symbols = sorted(set(spell("".join(PARTS))))
    merges = [(left, right) for left in symbols for right in symbols if rng.random() < 0.7]
    rng.shuffle(merges)
    cuts = rng.choices(CUTS, k=rng.randint(0, 3))
    if rng.random() < 0.3:
        cuts = [GPT2_SPLIT, *rng.choices(CUTS[-2:], k=rng.randint(0, 1))]
    schemes = [marking(prepend) for prepend in ("always", "first", "never")]
    piece_normalizer = rng.choice([None, PREFIX_SPACE, PREFIX_SPACE, *schemes, marking("always", "any_unicode")])
    if piece_normalizer == marking("always", "any_unicode"):
        cuts.insert(0, AT_MARKERS)
    tokens = [added("<s>", special=True, control=True), added("<n>", normalized=True, control=rng.random() < 0.5)]
    return newer_document(
        [*(SPELLINGS if is_byte_level else symbols), *map("".join, merges)],
        merges,
        is_byte_level,
        added_tokens=tokens,
        piece_normalizer=piece_normalizer,
        pre_tokenizer=sequence("pretokenizers", *cuts),
        post_processor=rng.choice([None, FRAME]),
    )


def test_a_pipeline_that_was_written_in_version_2_gives_the_references_ids_frames_and_text():
    cases = []
    for rng in map(random.Random, seeds(150)):
        texts = ["".join(rng.choices(PARTS, k=rng.randint(1, 12))) for _ in range(20)]
        cases.append((never_converted(rng), [*texts, texts[:2]]))
    for (document, inputs), answers in zip(cases, tokenizers_1.encoded(cases), strict=True):
        fast, label = ours(document), (document["piece_normalizer"], document["pre_tokenizer"])
        for tokenizer in fast, plain(fast):
            for texts, expected in zip(inputs, answers, strict=True):
                arguments = [[texts]] if isinstance(texts, str) else [[text] for text in texts]
                batch = tokenizer.prepare(*arguments, allowed_special="all", return_token_type_ids=True)
                [ids], [type_ids] = batch["input_ids"].tolist(), batch["token_type_ids"].tolist()
                assert [ids, type_ids, tokenizer.decode(ids)] == expected, (label, texts)


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_a_word_may_have_any_length_where_its_limit_is_null(version):
    settings = {"unk_token": "?", "continuing_subword_prefix": "##", "max_input_chars_per_word": None}
    document = {"version": version, "model": {"type": "WordPiece", "vocab": numbered(["?", "a", "##a"]), **settings}}
    [[[expected, _, _]]] = tokenizers_1.encoded([(document, ["a" * 300])])
    assert ours(document).encode("a" * 300) == expected == [1] + [2] * 299


def test_roles_come_from_the_file_and_settings_beside_it_have_the_last_word(tmp_path):
    tokens = [added(content, special=True) for content in ("<s>", "<a>", "<b>")]
    roles = {"eos_token": "<a>", "pad_token": "<b>", "image": "<b>"}
    source = json.dumps(newer_document(added_tokens=tokens, role_to_token=roles))
    tokenizer = loaded(tmp_path, source)
    assert (tokenizer.bos_id, tokenizer.eos_id, tokenizer.pad_id) == (None, 257, 258)
    assert tokenizer._config.named_tokens["image_token"] == "<b>"
    assert loaded(tmp_path, json.dumps(newer_document(added_tokens=tokens, role_to_token={}))).bos_id == 256
    (tmp_path / "tokenizer_config.json").write_text('{"eos_token": "<s>"}')
    tokenizer = loaded(tmp_path, source)
    assert (tokenizer.eos_id, tokenizer.pad_id) == (256, 258)


NOVEL = {"novel": True}
STRAY_FIELDS = [
    ({"model": bpe(SPELLINGS, **NOVEL)}, "the model"),
    ({"added_tokens": [added("<a>", control=False, __type="AddedToken", **NOVEL)]}, "an added token"),
    ({"normalizer": {"type": "NFC", **NOVEL}}, 'the normalizer "NFC"'),
    ({"normalizer": sequence("normalizers") | NOVEL}, 'the normalizer "Sequence"'),
    ({"pre_tokenizer": sequence("pretokenizers", {"type": "Whitespace", **NOVEL})}, 'the pre-tokenizer "Whitespace"'),
    ({"decoder": {"type": "Fuse", **NOVEL}}, 'the decoder "Fuse"'),
]
IN_A_PATTERN = {"type": "Split", "pattern": {"Regex": {"pattern": "a", "syntax": "oniguruma", **NOVEL}}}


@pytest.mark.parametrize(
    ("sections", "owner"),
    [
        *STRAY_FIELDS,
        (NOVEL, "the file"),
        ({"piece_normalizer": PREFIX_SPACE | NOVEL}, 'the piece normalizer "PrefixSpace"'),
        ({"pre_tokenizer": IN_A_PATTERN}, 'the pre-tokenizer "Split"'),
        ({"post_processor": FRAME | {"single": [{"seq": "A", **NOVEL}]}}, 'the post-processor "TemplateProcessing"'),
    ],
)
def test_an_unknown_field_is_refused_by_name(sections, owner):
    with pytest.raises(ValueError, match=f'the field "novel" of {owner} is not supported'):
        ours(newer_document() | sections)


@pytest.mark.parametrize("sections", [sections for sections, _ in STRAY_FIELDS])
def test_version_1_passes_over_the_fields_that_its_reference_does(sections):
    document = bytes_document(**sections)
    assert ours(document).encode("a <a>b") == theirs(document).encode("a <a>b").ids


@pytest.mark.parametrize(
    ("sections", "field"),
    [
        (NOVEL, "novel"),
        ({"piece_normalizer": PREFIX_SPACE}, "piece_normalizer"),
        ({"model": bpe(SPELLINGS, byte_level=True), "pre_tokenizer": None}, "byte_level"),
    ],
)
def test_version_1_refuses_a_field_that_some_reference_would_not_pass_over(sections, field):
    with pytest.raises(ValueError, match=f'the field "{field}" .* is not supported'):
        ours(bytes_document(version="1.0", **sections))


@pytest.mark.parametrize(
    ("sections", "name"),
    [
        ({"piece_normalizer": {"type": "Rot13", "by": 13}}, 'piece normalizer "Rot13"'),
        ({"piece_normalizer": sequence("piece_normalizers", PREFIX_SPACE, marking())}, "Sequence of piece normalizers"),
        ({"piece_normalizer": marking("first", "any_unicode"), "pre_tokenizer": AT_MARKERS}, "prepend other than"),
        ({"piece_normalizer": marking("always", "any_unicode")}, '"any_unicode" without a Split'),
        ({"pre_tokenizer": metaspace()}, '"Metaspace" in version 2.0'),
        ({"pre_tokenizer": byte_level()}, '"ByteLevel" in version 2.0'),
        ({"model": {"type": "WordLevel", "vocab": {"a": 0}, "byte_level": True}}, "byte_level in a model other"),
        ({"pre_tokenizer": regex_split("a", "pcre")}, 'syntax "pcre"'),
        ({**newer_document([*SPELLINGS, "<ï½ľ>"]), "added_tokens": [added("<｜>", 256)]}, 'added token "<｜>"'),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(sections, name):
    with pytest.raises(ValueError, match=f"{name}.* is not supported"):
        ours(newer_document() | sections)
