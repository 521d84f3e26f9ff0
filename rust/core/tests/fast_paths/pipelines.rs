//! Random pipelines with random added tokens, and their shortcuts.

use fastrand::Rng;
use tokenwerk::{Located, Policy, Strategy, Text, Tokenizer};

use crate::random_specs::{PARTS, random_spec};
use crate::{all_paths, text_of};

#[test]
fn the_shortcuts_give_the_tokens_of_the_plain_path() {
    for seed in 0..1500 {
        let rng = &mut Rng::with_seed(seed);
        let spec = random_spec(rng);
        let (plain, fast) =
            (Tokenizer::with_strategy(spec.clone(), Strategy::Plain).unwrap(), Tokenizer::new(spec).unwrap());
        let parts = if rng.bool() { PARTS } else { &PARTS[..PARTS.len() - 2] };
        for len in [1, 2, 3, 5, 10, 40, if seed % 20 == 0 { 5000 } else { 100 }] {
            let (text, policy) =
                (text_of(rng, parts, len), if rng.bool() { Policy::allow_all() } else { Policy::default() });
            let locate = |tokenizer: &Tokenizer, text: Text| {
                let mut located = Located::default();
                tokenizer.encoder().locate(text, &policy, &mut located).map(|()| located).unwrap()
            };
            let ids = plain.encode(&*text, &policy).unwrap();
            assert_eq!(fast.encode(&*text, &policy).unwrap(), ids, "seed {seed}: {text:?}");
            if plain.spec().is_byte_level() {
                let (units, codes) = (Vec::from_iter(text.encode_utf16()), Vec::from_iter(text.chars().map(u32::from)));
                for form in [Text::Utf8(&text), Text::Ucs2(&units), Text::Ucs4(&codes)] {
                    assert_eq!(locate(&fast, form), locate(&plain, form), "seed {seed}: {form:?}");
                }
            }
            assert_eq!(locate(&fast, Text::Utf8(&text)).ids, ids, "seed {seed}: {text:?}");
        }
    }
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
