//! The cache that threads share, while it grows, fills up and starts again.

use std::thread;

use fastrand::Rng;
use tokenwerk::spec::{Spec, Vocab};
use tokenwerk::{Policy, cache};

use crate::{all_paths, pick};

#[test]
fn threads_that_fill_one_cache_all_get_the_plain_ids() {
    // Words of up to four tokens, of which many begin alike for eight bytes or more.
    let units = ["a", "b", "c", "d", "e", "\0"];
    let pairs = units.iter().flat_map(|left| units.map(|right| format!("{left}{right}")));
    let fours = Vec::from_iter(pairs.clone().flat_map(|left| pairs.clone().map(move |right| left.clone() + &right)));
    let tokens = pairs.chain(fours.iter().cloned()).map(String::into_bytes);
    let vocab = Vocab::numbered((0..=255).map(|byte| vec![byte]).chain(tokens)).unwrap();
    let (plain, fast) = all_paths(&Spec::from_ranks(vocab, r"\S+|\s", Vec::new()));
    let rng = &mut Rng::with_seed(0);
    let mut word = || {
        let start = pick(rng, &["", "", "aaaaaaaa", "\0\0\0\0\0\0\0\0"]);
        String::from_iter([start].into_iter().chain((0..rng.usize(1..9)).map(|_| pick(rng, &units))).chain([" "]))
    };
    let texts = Vec::from_iter((0..60).map(|_| String::from_iter((0..1000).map(|_| word()))));
    let encode = |tokenizer: &tokenwerk::Tokenizer, text: &str| tokenizer.encode(text, &Policy::default()).unwrap();
    let expected = Vec::from_iter(texts.iter().map(|text| encode(&plain, text)));

    // Limits change no ID, so the tests that run beside this one do not mind.
    let usual = cache::limits();
    for per_thread in [usual.per_thread, 512 << 10, usual.per_thread] {
        cache::set_limits(cache::Limits { per_thread, ..usual });
        thread::scope(|scope| {
            for first in 0..4 {
                let cases = texts.iter().zip(&expected).cycle().skip(first).take(2 * texts.len());
                scope.spawn(|| cases.for_each(|(text, ids)| assert!(encode(&fast[0], text) == *ids)));
            }
        });
    }
}
