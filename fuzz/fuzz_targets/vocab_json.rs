//! A vocab.json, its merges.txt, and its tokenizer_config.json.

#![no_main]

use tokenwerk::formats::{Companions, Format, ranks};
use tokenwerk::spec::{Spec, known};
use tokenwerk_fuzz::{exercise, exercise_file, files};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [Some(file), merges, tokenizer_config] = files(input) else { return };
    exercise_file(Format::VocabJson, file, Companions { merges, tokenizer_config, ..Companions::default() }, None);
    if let Some(Ok(vocab)) = merges.map(ranks::from_gpt2_merges) {
        exercise(Spec::from_ranks(vocab, known::GPT2, Vec::new()));
    }
});
