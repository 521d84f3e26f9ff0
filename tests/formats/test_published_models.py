"""Published tokenizers against their references, on real text."""

import functools
import pickle
import random

import pytest
import sentencepiece
import tiktoken
import tiktoken.load
import tokenizers
from mistral_common.tokens.tokenizers.tekken import SpecialTokenPolicy, Tekkenizer

import tokenwerk
from formats import random_documents
from formats.documents import THOROUGH, first_difference, hub_file, plain, seeds, streamed

HUB = {
    "gpt2": "openai-community/gpt2",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "bert": "google-bert/bert-base-uncased",
    "t5": "google-t5/t5-small",
    "xlm-roberta": "FacebookAI/xlm-roberta-base",
}
FILES = [
    *(
        f"{model}/tokenizer.json"
        for model in ["chatglm3", "deepseek-v3", "gpt-neox", "llama3", "mistral-v1", "qwen3", *HUB]
    ),
    *["llama2/tokenizer.model", "mistral-v1/tokenizer.model", "t5/spiece.model", "xlm-roberta/sentencepiece.bpe.model"],
    *["llama3/tokenizer.model", "qwen3/qwen.tiktoken", "mistral-tekken/tekken.json"],
]
CORPORA = ["english", "code", "german", "cjk", "multilingual"]


class Model:
    """A file's tokenizer, with `encode` as the promise for its format has it, and the reference's two functions."""

    def __init__(self, path):
        ranked = path.parent.name in ("llama3", "qwen3") and path.suffix != ".json"
        pattern = path.with_name("pattern.txt").read_text(encoding="utf-8") if ranked else None
        self.path, self.tokenizer = path, tokenwerk.get_tokenizer(path, pattern=pattern)
        self.specials = {"allowed_special": set(), "disallowed_special": ()}
        if ranked:
            ranks = tiktoken.load.load_tiktoken_bpe(str(path))
            reference = tiktoken.Encoding("ranks", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
            self.expected_ids, self.expected_text = reference.encode_ordinary, reference.decode
        elif path.name == "tekken.json":
            reference = Tekkenizer.from_file(path)
            self.expected_ids = functools.partial(reference.encode, bos=False, eos=False)
            self.expected_text = functools.partial(reference.decode, special_token_policy=SpecialTokenPolicy.KEEP)
        elif path.suffix == ".model":
            reference = sentencepiece.SentencePieceProcessor(str(path))
            self.expected_ids, self.expected_text = reference.encode, reference.decode
        else:
            reference = tokenizers.Tokenizer.from_file(str(path))
            reference.post_processor = None  # which trims spaces off offsets
            self.expected_offsets = lambda text: reference.encode(text).offsets
            self.specials = {"allowed_special": "all"}
            self.expected_ids = lambda text: reference.encode_batch_fast([text], add_special_tokens=False)[0].ids
            self.expected_text = functools.partial(reference.decode, skip_special_tokens=False)

    def check(self, texts, tokenizer=None):
        tokenizer = tokenizer or self.tokenizer
        for text in texts:
            ids = tokenizer.encode(text, **self.specials)
            assert not first_difference(ids, self.expected_ids(text)), ascii(text[:200])
            assert not first_difference(tokenizer.decode(ids), self.expected_text(ids)), ascii(text[:200])


@pytest.fixture(scope="module", params=FILES)
def model(request):
    folder, name = request.param.split("/")
    if folder in HUB:
        return Model(hub_file(HUB[folder], name))
    return Model(request.getfixturevalue("shared") / "tokenizers" / folder / name)


@pytest.fixture(scope="module")
def sample(documents):
    return [text[:3000] for corpus in CORPORA for text in documents(corpus, 6)]


def hard_texts(model, count):
    rng = random.Random(0)
    contents = [content for content, _, _ in model.tokenizer._engine.added_tokens()]
    return [random_documents.text(rng, contents[:5] + contents[-25:]) for _ in seeds(count)]


def test_ids_and_decoded_text_equal_the_references_on_the_corpus(model, sample, documents):
    model.check((text for corpus in CORPORA for text in documents(corpus)) if THOROUGH else sample)


def test_ids_and_decoded_text_equal_the_references_on_random_text_with_added_tokens(model):
    model.check(hard_texts(model, 150))


def test_ids_equal_the_references_on_the_code_points(model):
    characters = [chr(code) for code in range(0, 0x110000, 1 if THOROUGH else 499) if not 0xD800 <= code < 0xE000]
    model.check("".join(f"{c} a{c}" for c in characters[at : at + 500]) for at in range(0, len(characters), 500))


def test_one_long_text_gives_the_references_ids(model, sample):
    # Unigram's running score loses precision, so ties fall differently far into a text.
    model.check([" 77777 ----- ".join(sample)])


def test_the_plain_path_and_a_pickle_give_the_same_ids(model, sample):
    copy = pickle.loads(pickle.dumps(model.tokenizer))
    for tokenizer in plain(model.tokenizer), copy:
        model.check(sample[::6] + hard_texts(model, 30), tokenizer)
    assert copy._config == model.tokenizer._config


def test_a_streams_pieces_join_to_the_decoded_text(model, sample):
    tokenizer, rng = model.tokenizer, random.Random(0)
    assigned = [id_ for id_ in range(2000) if tokenizer.id_to_token(id_) is not None]
    rows = tokenizer.encode_batch(sample[::6], **model.specials) + [rng.choices(assigned, k=20) for _ in range(50)]
    for ids in rows:
        assert streamed(tokenizer, ids) == tokenizer.decode(ids)


def test_offsets_index_the_callers_text_as_the_references_do(model, sample):
    texts = [text[:600] for text in sample] + ["Ｈéllo ﬁne  WORLD e\u0301😀 ǅ 中文"]
    for text in texts:
        tokens = model.tokenizer.tokens(text, **model.specials)
        assert [token.id for token in tokens] == model.expected_ids(text)
        assert all(0 <= token.start <= token.end <= len(text) for token in tokens)
        words = [(i, token) for i, token in enumerate(tokens) if token.bytes.strip().isalnum() and text.isascii()]
        for _, token in words:
            assert text[token.start : token.end].strip().lower() == token.bytes.decode().strip().lower()
        if model.path.name == "tokenizer.json":
            # The reference gives the accent of a composed "é" to no token. Here it goes with its letter.
            composes = model.tokenizer.encode("e\u0301") == model.tokenizer.encode("é") != model.tokenizer.encode("e")
            offsets = [
                (a, b + (composes and text[b - 1 : b + 1] == "e\u0301")) for a, b in model.expected_offsets(text)
            ]
            words = [(i, token) for i, token in enumerate(tokens) if token.bytes.strip()]
            assert not first_difference([token[2:] for _, token in words], [offsets[i] for i, _ in words]), ascii(text)


@pytest.mark.parametrize(
    ("vectors", "name"),
    [
        ("bert-bge", "bert"),
        ("gpt-2", "hub-gpt2"),
        ("llama-bpe", "llama3"),
        ("llama-bpe", "llama3/tokenizer.model"),
        ("llama-spm", "llama2/tokenizer.model"),
        ("mpt", "gpt-neox"),
        ("qwen2", "qwen3"),
        ("qwen2", "qwen3/qwen.tiktoken"),
    ],
)
def test_ids_equal_the_vectors_of_llama_cpp(vectors, name, shared, load):
    stem = shared / "vectors" / "llama.cpp" / f"ggml-vocab-{vectors}.gguf"
    texts = stem.with_suffix(".gguf.inp").read_bytes().decode().split("\n__ggml_vocab_test__\n")[:-1]
    expected = [list(map(int, line.split())) for line in stem.with_suffix(".gguf.out").read_text().splitlines()]
    assert len(texts) > 40
    assert [load(name).encode_ordinary(text) for text in texts] == expected
