//! A Unigram model of `sentencepiece`, taken word by word, gives what one search of the whole text gives.

use fastrand::Rng;
use tokenwerk::Policy;
use tokenwerk::spec::*;

use crate::{all_paths, pick, text_of};

const UNITS: &[&str] = &["▁", "a", "b", "c", "中"];

fn random_spec(rng: &mut Rng) -> Spec {
    let mut tokens = Vec::from_iter(["<unk>"].iter().chain(UNITS).map(|&token| token.to_owned()));
    let inner_units = if rng.u8(..4) == 0 { UNITS } else { &UNITS[1..] };
    while tokens.len() < 60 {
        let token =
            pick(rng, UNITS).to_owned() + &String::from_iter((0..rng.usize(1..4)).map(|_| pick(rng, inner_units)));
        if !tokens.contains(&token) {
            tokens.push(token);
        }
    }
    // Many paths tie but for a nudge, which is about as large as the rounding of a sum near the restart.
    let (scale, nudge) = (pick(rng, &[1.0, 30.0]), pick(rng, &[0.0, 0.003, 0.03, 0.3]));
    let mut scores =
        Vec::from_iter(tokens.iter().map(|token| -1.1 * scale * token.chars().count() as f32 + nudge * rng.f32()));
    let byte_fallback = rng.bool();
    tokens.extend((0..=255).filter(|_| byte_fallback).map(|byte| format!("<0x{byte:02X}>")));
    scores.resize(tokens.len(), 0.0);
    let mut vocab = VocabBuilder::default();
    for (id, token) in (0..).zip(&tokens) {
        vocab.push(id, token.as_bytes()).unwrap();
        if token.starts_with('<') {
            vocab.hide(id);
        }
    }
    let scoring = Scoring::Single { lowest: scores.iter().copied().fold(0.0, f32::min).to_bits() };
    let model =
        Unigram { scores: scores.into_iter().map(f64::from).collect(), unknown: Some(0), byte_fallback, scoring };
    let mut spec = Spec::new(vocab.build().unwrap(), Model::Unigram(model));
    spec.normalizers.push(Normalizer::SentencePiece(SentencePieceNormalizer {
        charsmap: Blob(Vec::new()),
        protected: Vec::from_iter(rng.bool().then(|| "c  a".into())),
        add_dummy_space: rng.bool(),
        space_is_suffix: rng.u8(..4) == 0,
        remove_extra_spaces: rng.bool(),
        escape_spaces: true,
    }));
    spec.added.push(AddedToken::special("<s>".into(), 1000));
    spec
}

#[test]
fn words_give_the_tokens_of_the_whole_text_at_every_running_sum() {
    for seed in 0..150 {
        let rng = &mut Rng::with_seed(seed);
        let (plain, fast) = all_paths(&random_spec(rng));
        let mut text = text_of(rng, &["a", "a", "b", "b", "c", "中", " ", " ", " ", "▁", "?"], 8000);
        text.insert_str(text.floor_char_boundary(rng.usize(..100)), "<s>");
        let expected = plain.encode(&*text, &Policy::allow_all()).unwrap();
        for tokenizer in fast {
            assert!(tokenizer.encode(&*text, &Policy::allow_all()).unwrap() == expected, "seed {seed}");
        }
    }
}
