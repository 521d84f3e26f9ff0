//! Seeded property tests: every shortcut gives what the plain path gives.

mod caches;
mod merges;
mod pipelines;
mod random_specs;
mod seams;
mod texts;
mod words;

use fastrand::Rng;
use tokenwerk::spec::Spec;
use tokenwerk::{Strategy, Tokenizer, simd};

/// The plain path, and the fast one at each vector level of this CPU.
fn all_paths(spec: &Spec) -> (Tokenizer, Vec<Tokenizer>) {
    let compile = |path| Tokenizer::with_strategy(spec.clone(), path).unwrap();
    (compile(Strategy::Plain), simd::levels().into_iter().map(|(_, level)| compile(Strategy::Fast(level))).collect())
}

fn pick<T: Copy>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())]
}

/// About `len` of the `parts`, with some long runs of one.
fn text_of(rng: &mut Rng, parts: &[&str], len: usize) -> String {
    (0..rng.usize(..=len))
        .map(|_| pick(rng, parts).repeat(if rng.u8(..) < 8 { rng.usize(2..150) } else { 1 }))
        .collect()
}
