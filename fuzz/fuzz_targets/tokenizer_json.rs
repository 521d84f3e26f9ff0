//! A tokenizer.json, and its tokenizer_config.json.

#![no_main]

use tokenwerk::formats::{Companions, Format};
use tokenwerk_fuzz::{exercise_file, files};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [Some(file), tokenizer_config] = files(input) else { return };
    exercise_file(Format::TokenizerJson, file, Companions { tokenizer_config, ..Companions::default() }, None);
});
