//! Random pipelines with random added tokens: their shortcuts, and their seams.

use fastrand::Rng;
use tokenwerk::spec::*;
use tokenwerk::{Input, Path, Policy, Text, Tokenizer};

use crate::{all_paths, pick, text_of};

const PARTS: &[&str] =
    &["a", "b", "B", "é", "e\u{301}", "я", "中", " ", " ", " ", "\n", "\n", "\t", "1", ".", "'s", "▁", "<x>"];

fn random_spec(rng: &mut Rng) -> Spec {
    let literal = |text: &str| Pattern::Literal(text.into());
    let split = |pattern| PreTokenizer::Split { pattern, behavior: Behavior::Isolated, invert: false };
    let normalizers = [
        Normalizer::Unicode(pick(rng, &[Form::Nfc, Form::Nfkd])),
        Normalizer::Lowercase,
        Normalizer::Bert { clean_text: true, space_han: true, strip_accents: true, lowercase: rng.bool() },
        Normalizer::Prepend("▁".into()),
        Normalizer::Replace {
            pattern: literal(pick(rng, &[" ", " ", "a ", "\n", ".1"])),
            content: pick(rng, &["▁", "▁", "", "b"]).into(),
        },
        Normalizer::Strip { left: true, right: false },
    ];
    let pre_tokenizers = [
        split(Pattern::tiktoken(pick(rng, &[known::GPT2, known::CL100K, known::O200K]))),
        PreTokenizer::ByteLevel { add_prefix_space: rng.bool(), use_regex: true },
        PreTokenizer::Metaspace {
            marker: '▁',
            prepend: pick(rng, &[Prepend::Always, Prepend::First, Prepend::Never]),
            split: rng.bool(),
        },
        PreTokenizer::Bert,
        PreTokenizer::WhitespaceSplit,
        PreTokenizer::Digits { individual: rng.bool() },
        PreTokenizer::Punctuation(pick(rng, &[Behavior::Isolated, Behavior::Contiguous, Behavior::MergedWithNext])),
    ];

    // Most neighbours merge, so a wrong cut shows.
    let mut tokens: Vec<_> = "?abBeéя中 \n\t1.'s▁\u{301}ĠĊ".chars().map(String::from).collect();
    let (units, spares_marker, mut merges) = (tokens.len(), rng.bool(), Vec::new());
    let spared = pick(rng, &[0, 0, 128]);
    for (left, right) in (1..units).flat_map(|left| (1..units).map(move |right| (left, right))) {
        if (!spares_marker || tokens[right] != "▁") && rng.u8(..) >= spared {
            merges.push([left, right, tokens.len()].map(|id| id as u32));
            tokens.push(tokens[left].clone() + &tokens[right]);
        }
    }
    rng.shuffle(&mut merges);
    let bpe = Bpe { unknown: Some(0), byte_fallback: rng.bool(), ..Bpe::new(Alphabet::Chars, Priority::List(merges)) };
    let bytes = (0..=255).map(|byte| format!("<0x{byte:02X}>"));
    let mut spec = Spec::new(Vocab::numbered(tokens.into_iter().chain(bytes)).unwrap(), Model::Bpe(bpe));
    spec.normalizers = (0..rng.usize(..3)).map(|_| rng.choice(&normalizers).unwrap().clone()).collect();
    spec.pre_tokenizers = (0..rng.usize(..3)).map(|_| rng.choice(&pre_tokenizers).unwrap().clone()).collect();
    if rng.u8(..8) == 0 {
        let words = PreTokenizer::Metaspace { marker: '▁', prepend: Prepend::Always, split: true };
        spec.pre_tokenizers.extend([PreTokenizer::WhitespaceSplit, words]);
    }
    // Some special tokens are the model's own, so that it must not make them unless they are allowed.
    let content = pick(rng, &["<x>", "ab", "a b", " a", "  ", "\n", "b\n", "▁a", "\t"]);
    let id = spec.vocab.id(content.as_bytes()).filter(|_| rng.bool()).unwrap_or(1000);
    spec.added.extend(rng.bool().then(|| AddedToken {
        matching: pick(rng, &[Matching::Raw, Matching::Normalized, Matching::Verbatim]),
        single_word: rng.bool(),
        lstrip: rng.bool(),
        rstrip: rng.bool(),
        ..AddedToken::special(content.into(), id)
    }));
    spec
}

#[test]
fn the_shortcuts_give_the_tokens_of_the_plain_path() {
    for seed in 0..1500 {
        let rng = &mut Rng::with_seed(seed);
        let spec = random_spec(rng);
        let (plain, fast) = (Tokenizer::with_path(spec.clone(), Path::Plain).unwrap(), Tokenizer::new(spec).unwrap());
        let parts = if rng.bool() { PARTS } else { &PARTS[..PARTS.len() - 2] };
        for len in [1, 2, 3, 5, 10, 40, if seed % 20 == 0 { 5000 } else { 100 }] {
            let (text, policy) =
                (text_of(rng, parts, len), if rng.bool() { Policy::allow_all() } else { Policy::default() });
            let (ids, mut tokens) = (plain.encode(&*text, &policy).unwrap(), Vec::new());
            fast.encoder().tokens(&*text, &policy, &mut tokens).unwrap();
            assert_eq!(fast.encode(&*text, &policy).unwrap(), ids, "seed {seed}: {text:?}");
            assert_eq!(Vec::from_iter(tokens.iter().map(|token| token.id)), ids, "seed {seed}: {text:?}");
        }
    }
}

#[test]
fn the_two_sides_of_a_seam_give_the_tokens_of_the_whole() {
    let (policy, mut seams) = (Policy::allow_all(), 0);
    for seed in 0..1500 {
        let rng = &mut Rng::with_seed(seed);
        let tokenizer = Tokenizer::new(random_spec(rng)).unwrap();
        for _ in 0..20 {
            let text = text_of(rng, PARTS, 20);
            let (whole, mut from) = (tokenizer.encode(&*text, &policy).unwrap(), 0);
            while let Some(seam) = tokenizer.seam(Text::Utf8(&text), from..text.len()) {
                let mut ids = tokenizer.encode(&text[..seam], &policy).unwrap();
                tokenizer.encoder().encode(Input::continued(&text[seam..]), &policy, &mut ids).unwrap();
                let Spec { normalizers, pre_tokenizers, added, .. } = tokenizer.spec();
                assert_eq!(ids, whole, "{:?} with {normalizers:?} {pre_tokenizers:?} {added:?}", text.split_at(seam));
                (from, seams) = (seam + 1, seams + 1);
            }
        }
    }
    assert!(seams > 5000);
}

#[test]
fn long_texts_and_batches_give_the_same_on_any_number_of_threads() {
    let policy = Policy::allow_all();
    for seed in 0..8 {
        let rng = &mut Rng::with_seed(seed);
        let (plain, fast) = all_paths(&random_spec(rng));
        let owned = [0, 5, 100_000, 0, 300, 20_000].map(|len| text_of(rng, PARTS, len));
        let texts = owned.each_ref().map(|text| Text::Utf8(text));
        let expected = texts.map(|text| plain.encode(text, &policy).unwrap());
        let counts = texts.map(|text| plain.encode(text, &Policy::default()).unwrap().len());
        assert!(texts.map(|text| fast[0].encode(text, &policy).unwrap()) == expected, "seed {seed}");
        for threads in [1, 3] {
            assert!(
                fast[0].encode_batch(&texts, &policy, threads, || Ok(())).unwrap().iter().eq(&expected),
                "seed {seed}"
            );
            assert_eq!(fast[0].count_batch(&texts, threads, || Ok(())).unwrap(), counts, "seed {seed}");
        }
    }
}
