"""Seeded random pipelines, with a vocabulary made for each, and texts that are hard on them."""

from formats.documents import (
    FALLBACK_DECODERS,
    FALLBACK_TOKENS,
    SPELLINGS,
    added,
    bpe,
    byte_level,
    metaspace,
    numbered,
    precompiled,
    replace,
    sequence,
    split,
    theirs,
)

COMMON = [*"aaabbcst", " ", " ", " ", "ab", " a", "the"]
RARE = [
    *"AB019.,!-_'#\n\t\r▁éßİΣǅﬁ½²٣中文かカｶﾞ한😀\0\x04\x7f\x85\xa0\xad\u2003\u200b\u200d\u3000\ufeff\ufffd",
    *["\u0301", "\u0323", "\u0345", "e\u0301", "\u1112\u1161\u11ab", "\u0600", "\U0001d165", "\U0001d16d", "¨", "㍿"],
    *["  ", "   ", "\r\n", "\n\n", "'s", "'LL", " n't", " .", "123", "12345", "##", "</w>", "<unk>", "<0x41>", "Ġ"],
]
ADDED = ["<s>", "</s>", "<s>a", "[X]", "<Mask>", "ab", "abc", "The", "a b", "  ", "\n", " <p> ", "▁a", "1", "中", "é!"]
BEHAVIORS = ["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]
CONTRACTION = "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
O200K = (
    rf"[^\r\n\p{{L}}\p{{N}}]?{UPPER}*{LOWER}+{CONTRACTION}?|[^\r\n\p{{L}}\p{{N}}]?{UPPER}+{LOWER}*{CONTRACTION}?"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
OLMO = CONTRACTION + r"|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
QWEN = OLMO.replace("{1,3}", "")
TEKKEN = O200K.replace("{1,3}", "").replace(f"{CONTRACTION}?", "")
PUBLISHED_PATTERNS = [O200K, OLMO, QWEN, TEKKEN]
REGEXES = [
    *[r"\s+", r" {2,}", r"\w+", r"\W", r"[\w']+|[^\w\s]", r"\p{N}{1,3}", r"\d", r"a|ab", r"a*", r"\b", r"^\s", r"\s$"],
    *[r"(?<=a)b", r"(?i:'s|'ll)", r"\p{L}+|\s+(?!\S)|\s+", r"[^\s]{2}+", r".", r"\p{Han}+", r"[\r\n]+", r"\A.|.\z"],
    *PUBLISHED_PATTERNS,
]


def text(rng, extra=()):
    pools, weights = [COMMON, RARE, list(extra) or COMMON], [8, rng.choice([0, 1, 8]), 1]
    return "".join(rng.choice(pool) for pool in rng.choices(pools, weights, k=rng.choice([1, 2, 5, 12, 40, 150])))


def flags(rng, *names, chance=0.5):
    return {name: rng.random() < chance for name in names}


def normalizer(rng):
    simple = ["NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt"]
    bert = flags(rng, "clean_text", "handle_chinese_chars", "lowercase")
    return rng.choice(
        [
            *({"type": name} for name in simple),
            *[{"type": "BertNormalizer", **bert, "strip_accents": rng.choice([None, True, False])}] * 2,
            {"type": "Strip", **flags(rng, "strip_left", "strip_right")},
            {"type": "Prepend", "prepend": rng.choice(["▁", " ", "ab"])},
            replace(" ", "▁"),
            replace(rng.choice(["a", "ab", "\n", "  "]), rng.choice(["", " ", "bb"])),
            replace(
                rng.choice([r"\s+", r" {2,}", r"\d", r"[\n\r\t]", r"\s+$", r"\p{M}"]), rng.choice(["", " "]), "Regex"
            ),
            precompiled(),
            {"type": "ByteLevel"},
        ]
    )


def pre_tokenizer(rng):
    literal = {"String": rng.choice([" ", "a", "ab", "▁", "."])}
    return rng.choice(
        [
            *({"type": name} for name in ["BertPreTokenizer", "Whitespace", "WhitespaceSplit"]),
            *[split(rng.choice(REGEXES), rng.choice(BEHAVIORS), rng.random() < 0.3)] * 3,
            {"type": "Split", "pattern": literal, "behavior": rng.choice(BEHAVIORS), "invert": rng.random() < 0.2},
            *[metaspace(rng.choice(["always", "first", "never"]), rng.random() < 0.5)] * 3,
            byte_level(**flags(rng, "add_prefix_space", "use_regex")),
            {"type": "Punctuation", "behavior": rng.choice(BEHAVIORS)},
            {"type": "Digits", **flags(rng, "individual_digits")},
            {"type": "CharDelimiterSplit", "delimiter": rng.choice(" a▁")},
            {"type": "FixedLength", "length": rng.randint(1, 4)},
        ]
    )


def decoder(rng):
    strip = {"type": "Strip", "content": " ", "start": rng.randint(0, 2), "stop": 0}
    return rng.choice(
        [
            None,
            byte_level(),
            {"type": "Fuse"},
            metaspace(rng.choice(["always", "first", "never"])),
            {"type": "WordPiece", "prefix": "##", **flags(rng, "cleanup")},
            {"type": "BPEDecoder", "suffix": "</w>"},
            sequence("decoders", replace("▁", " "), *FALLBACK_DECODERS, strip),
            sequence("decoders", replace("a+", "-", "Regex"), strip),
        ]
    )


def bpe_model(rng, pieces, has_bytes):
    prefix, suffix = rng.choice([("", "")] * 5 + [("##", ""), ("", "</w>"), ("##", "</w>")])
    words = [[prefix * (i > 0) + c + suffix * (i == len(piece) - 1) for i, c in enumerate(piece)] for piece in pieces]
    symbols = [symbol for word in words for symbol in word]
    kept = rng.choice([1, 1, 0.9])
    tokens = [symbol for symbol in dict.fromkeys(symbols + SPELLINGS * has_bytes) if rng.random() < kept]
    settings = flags(rng, "fuse_unk", "byte_fallback", "ignore_merges", chance=0.35)
    if settings["byte_fallback"]:
        tokens += FALLBACK_TOKENS[: rng.choice([256, 256, 200])]
    merges, known = [], set(tokens)
    for _ in range(rng.choice([5, 40, 150])):
        word = rng.choice(words)
        at = rng.randrange(len(word))
        if len(pair := word[at : at + 2]) == 2 and known.issuperset(pair):
            merges.append(pair)
            word[at : at + 2] = [pair[0] + pair[1][len(prefix) :]]
            tokens.append(word[at])
            known.add(word[at])
    if rng.random() < 0.3:
        rng.shuffle(merges)
    tokens += rng.choices(pieces, k=3)
    unknown = rng.choice([None, "<unk>"])
    affixes = {"continuing_subword_prefix": prefix or None, "end_of_word_suffix": suffix or None}
    return bpe(["<unk>", *tokens], merges, unk_token=unknown, **affixes, **settings)


def fragments(rng, pieces):
    found = [c for c in dict.fromkeys("".join(pieces)) if rng.random() < 0.9]
    for piece in rng.choices(pieces, k=100):
        start = rng.randrange(len(piece))
        found.append(piece[start : start + rng.randint(2, 6)])
    return found


def unigram_model(rng, pieces, _):
    fallback = rng.random() < 0.3
    # Whole numbers make ties, and tenths make sums that differ only in rounding.
    score = rng.choice([lambda: -rng.randint(1, 4), lambda: -rng.randint(1, 9) / 10, lambda: -rng.random() * 12])
    vocab = [[piece, float(score())] for piece in ["<unk>", *fragments(rng, pieces), *FALLBACK_TOKENS * fallback]]
    return {"type": "Unigram", "unk_id": 0, "vocab": vocab, "byte_fallback": fallback}


def word_piece_model(rng, pieces, _):
    prefix = rng.choice(["##", "##", "", "a"])
    tokens = ["<unk>", *fragments(rng, pieces), *(prefix + part for part in fragments(rng, pieces))]
    settings = {"continuing_subword_prefix": prefix, "max_input_chars_per_word": rng.choice([4, 100, 100])}
    return {"type": "WordPiece", "unk_token": "<unk>", "vocab": numbered(tokens), **settings}


def word_level_model(rng, pieces, _):
    return {"type": "WordLevel", "unk_token": "<unk>", "vocab": numbered(["<unk>", *rng.choices(pieces, k=60)])}


def document(rng):
    normalizers = [normalizer(rng) for _ in range(rng.choice([0, 0, 1, 1, 2, 3]))]
    pre_tokenizers = [pre_tokenizer(rng) for _ in range(rng.choice([0, 1, 1, 2, 3]))]
    if rng.random() < 0.3:
        pre_tokenizers.append(byte_level(**flags(rng, "add_prefix_space", "use_regex")))
    stages = {
        "normalizer": sequence("normalizers", *normalizers),
        "pre_tokenizer": sequence("pretokenizers", *pre_tokenizers),
    }
    splitter = theirs({**stages, "model": bpe([])})
    samples = (splitter.normalizer.normalize_str(text(rng)) for _ in range(25))
    pieces = [piece for sample in samples for piece, _ in splitter.pre_tokenizer.pre_tokenize_str(sample) if piece]
    make_model = rng.choice([bpe_model] * 5 + [unigram_model] * 3 + [word_piece_model] * 2 + [word_level_model])
    model = make_model(rng, pieces or ["a"], any(step["type"] == "ByteLevel" for step in pre_tokenizers))

    # The reference is wrong about a token that normalizes to nothing, and undecided between two that normalize alike.
    tokens = {}
    for content in rng.sample(ADDED, rng.choice([0, 1, 3, 6])):
        token = added(
            content, **flags(rng, "single_word", "lstrip", "rstrip", chance=0.2), **flags(rng, "normalized", "special")
        )
        matched = splitter.normalizer.normalize_str(content) if token["normalized"] else content
        if matched:
            tokens[token["normalized"], matched] = token
    return {**stages, "added_tokens": list(tokens.values()), "decoder": decoder(rng), "model": model}
