//! Random tokenizers, in whose vocabularies a wrong cut shows.

use fastrand::Rng;
use tokenwerk::spec::*;

use crate::pick;

/// What texts are made of. The last two are a marker and a special token's text.
pub const PARTS: &[&str] = &[
    "a", "b", "B", "é", "e\u{301}", "я", "中", "中", "文", "。", " ", " ", " ", "\n", "\n", "\r", "\t", "1", "1", "2",
    ".", "~", "/", "'s", "\u{1}", "▁", "<x>",
];
const UNITS: &str = "?abBeéя中文。 \n\t12.'s▁\u{301}ĠĊ";

const BEHAVIORS: &[Behavior] = &[
    Behavior::Isolated,
    Behavior::Removed,
    Behavior::Contiguous,
    Behavior::MergedWithNext,
    Behavior::MergedWithPrevious,
];
const CUSTOM_PATTERNS: &[&str] = &[
    r"\s+",
    " {2,}",
    r"\p{N}{1,2}",
    r"'s|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+",
    r"(?i:b)+a?|\s+(?!\S)|\.",
    r"\n$|a(?=b)",
    r"(?<=a)b",
    r"a++b|1",
];

fn literal(text: &str) -> Pattern {
    Pattern::Literal(text.into())
}

fn custom_pattern(rng: &mut Rng) -> Pattern {
    match rng.bool() {
        true => literal(pick(rng, &[" ", " ", "a ", "\n", ".1"])),
        false => Pattern::regex(pick(rng, CUSTOM_PATTERNS), pick(rng, &[Dialect::Rust, Dialect::Oniguruma])),
    }
}

fn family(rng: &mut Rng) -> Vec<PreTokenizer> {
    let one_digit = known::CL100K.replace("{1,3}", "");
    let ascii_cased = known::O200K
        .replace("(?i:'s|'t|'re|'ve|'m|'ll|'d)", "(?:'[sS]|'[tT]|'[rR][eE]|'[vV][eE]|'[mM]|'[lL][lL]|'[dD])")
        .replace(r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[^\P{L}a-z]")
        .replace(r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]", r"[^\P{L}A-Z]");
    let patterns = [
        &[known::GPT2][..],
        &[known::CL100K],
        &[known::O200K],
        &[&one_digit],
        &[&ascii_cased],
        &known::DEEPSEEK,
        &known::DEEPSEEK_WITHOUT_TILDE,
    ];
    let split = |&source| PreTokenizer::Split {
        pattern: Pattern::tiktoken(source),
        behavior: Behavior::Isolated,
        invert: false,
    };
    pick(rng, &patterns).iter().map(split).collect()
}

fn normalizer(rng: &mut Rng) -> Normalizer {
    match rng.u8(..10) {
        0 => Normalizer::Unicode(pick(rng, &[Form::Nfc, Form::Nfkd])),
        1 => Normalizer::Lowercase,
        2 => Normalizer::Bert { clean_text: true, space_han: true, strip_accents: true, lowercase: rng.bool() },
        3 => Normalizer::Prepend("▁".into()),
        4 => Normalizer::Replace { pattern: literal(" "), content: "▁".into() },
        5 | 6 => {
            Normalizer::Replace { pattern: custom_pattern(rng), content: pick(rng, &["▁", " ", "", "b"]).into() }
        }
        7 => Normalizer::Strip { left: rng.bool(), right: rng.bool() },
        8 => Normalizer::LlamaCppBert,
        _ => Normalizer::SentencePiece(SentencePieceNormalizer {
            charsmap: Blob(Vec::new()),
            protected: Vec::from_iter(rng.bool().then(|| "a  b".into())),
            add_dummy_space: rng.bool(),
            space_is_suffix: rng.u8(..4) == 0,
            remove_extra_spaces: rng.bool(),
            escape_spaces: rng.bool(),
        }),
    }
}

fn pre_tokenizers(rng: &mut Rng) -> Vec<PreTokenizer> {
    let metaspace = |prepend, split| PreTokenizer::Metaspace { marker: '▁', prepend, split };
    vec![match rng.u8(..12) {
        0 | 1 => return family(rng),
        2 => return vec![PreTokenizer::WhitespaceSplit, metaspace(Prepend::Always, true)],
        3 => PreTokenizer::ByteLevel { add_prefix_space: rng.bool(), use_regex: true },
        4 | 5 => metaspace(pick(rng, &[Prepend::Always, Prepend::First, Prepend::Never]), rng.bool()),
        6 => PreTokenizer::Bert,
        7 => PreTokenizer::WhitespaceSplit,
        8 => PreTokenizer::Digits { individual: rng.bool() },
        9 => PreTokenizer::Punctuation(pick(rng, BEHAVIORS)),
        _ => PreTokenizer::Split { pattern: custom_pattern(rng), behavior: pick(rng, BEHAVIORS), invert: rng.bool() },
    }]
}

/// A model of characters. Most neighbours make a token.
fn char_model(rng: &mut Rng) -> Spec {
    let mut tokens: Vec<_> = UNITS.chars().map(String::from).collect();
    let (units, spares_marker, mut merges) = (tokens.len(), rng.bool(), Vec::new());
    let spared = pick(rng, &[0, 0, 128]);
    for (left, right) in (1..units).flat_map(|left| (1..units).map(move |right| (left, right))) {
        if (!spares_marker || tokens[right] != "▁") && rng.u8(..) >= spared {
            merges.push([left, right, tokens.len()].map(|id| id as u32));
            tokens.push(tokens[left].clone() + &tokens[right]);
        }
    }
    rng.shuffle(&mut merges);
    let (unknown, byte_fallback) = (Some(0), rng.bool());
    let model = if rng.u8(..3) == 0 {
        // Sums of these few scores are often equal but for their rounding, and they soon grow large.
        let scale = pick(rng, &[1.0, 1000.0]);
        let scores = (0..tokens.len() + 256).map(|_| f64::from(scale * pick(rng, &[-1.1_f32, -2.3, -3.4, -4.6])));
        let scores = scores.collect();
        let lowest = (scale * -4.6).to_bits();
        let scoring = pick(rng, &[Scoring::Double, Scoring::Single { lowest }, Scoring::Mixed { lowest }]);
        Model::Unigram(Unigram { scores, unknown, byte_fallback, scoring })
    } else {
        let plain = Bpe::new(Alphabet::Chars, Priority::List(merges));
        let keeps_gaps = rng.u8(..4) == 0;
        let unknown = unknown.filter(|_| !keeps_gaps);
        Model::Bpe(Bpe { unknown, byte_fallback, fuse_unknown: rng.bool(), keeps_gaps, ..plain })
    };
    let bytes = (0..=255).map(|byte| format!("<0x{byte:02X}>"));
    let mut vocab = VocabBuilder::default();
    for (id, token) in (0..).zip(tokens.into_iter().chain(bytes)) {
        vocab.push(id, token.as_bytes()).unwrap();
    }
    if matches!(model, Model::Unigram(Unigram { scoring: Scoring::Single { .. }, .. })) {
        vocab.hide(0);
    }
    Spec::new(vocab.build().unwrap(), model)
}

/// WordPiece, with some of the continuations missing.
fn word_model(rng: &mut Rng) -> Spec {
    let units = Vec::from_iter(UNITS.chars());
    let mut tokens = Vec::from_iter(units.iter().map(char::to_string));
    while tokens.len() < 300 {
        let token = String::from_iter(
            pick(rng, &["", "##", "##"]).chars().chain((0..rng.usize(1..4)).map(|_| pick(rng, &units))),
        );
        if !tokens.contains(&token) {
            tokens.push(token);
        }
    }
    let model = WordPiece { unknown: Some(0), prefix: "##".into(), max_chars: pick(rng, &[2, 5, 100]) };
    Spec::new(Vocab::numbered(tokens).unwrap(), Model::WordPiece(model))
}

/// A rank file, whose tokens join about half of all neighbours.
fn byte_model(rng: &mut Rng) -> Spec {
    let mut tokens = Vec::from_iter((0..=255).map(|byte| vec![byte]));
    let units = Vec::from_iter(UNITS.chars().map(|c| c.to_string().into_bytes()));
    let mut longer = Vec::from_iter(units.iter().flat_map(|unit| (2..=unit.len()).map(|len| unit[..len].to_vec())));
    let mut pairs =
        Vec::from_iter(units.iter().flat_map(|left| units.iter().map(move |right| [&left[..], right].concat())));
    rng.shuffle(&mut pairs);
    longer.extend(pairs.drain(pairs.len() / 2..).chain([b"111".to_vec(), b"1111".to_vec()]));
    for token in longer {
        if !tokens.contains(&token) {
            tokens.push(token);
        }
    }
    let mut spec = Spec::from_ranks(Vocab::numbered(tokens).unwrap(), known::GPT2, Vec::new());
    spec.pre_tokenizers.splice(..1, family(rng));
    spec
}

pub fn random_spec(rng: &mut Rng) -> Spec {
    let models = [byte_model, word_model, char_model, char_model, char_model, char_model];
    let mut spec = pick(rng, &models)(rng);
    spec.normalizers = (0..rng.usize(..3)).map(|_| normalizer(rng)).collect();
    if !spec.is_byte_level() {
        spec.pre_tokenizers = (0..rng.usize(..3)).flat_map(|_| pre_tokenizers(rng)).collect();
    }
    // Some special tokens are the model's own, so that it must not make them unless they are allowed.
    let content = pick(rng, &["<x>", "ab", "a b", " a", "  ", "\n", "b\n", "▁a", "\t", "b1"]);
    let id = spec.vocab.id(content.as_bytes()).filter(|_| rng.bool()).unwrap_or(1000);
    let matching = pick(rng, &[Matching::Raw, Matching::Normalized, Matching::Verbatim, Matching::LongestFirst]);
    spec.added.extend(rng.bool().then(|| AddedToken {
        special: rng.u8(..4) > 0,
        matching,
        single_word: rng.bool() && matching != Matching::LongestFirst,
        lstrip: rng.bool(),
        rstrip: rng.bool(),
        ..AddedToken::special(content.into(), id)
    }));
    spec
}
