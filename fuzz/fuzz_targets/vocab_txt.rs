//! A vocab.txt, and the three files of settings.

#![no_main]

use tokenwerk::formats::{Companions, Format};
use tokenwerk_fuzz::{exercise_file, files};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [Some(file), tokenizer_config, special_tokens_map, added_tokens] = files(input) else { return };
    let companions = Companions { tokenizer_config, special_tokens_map, added_tokens, ..Companions::default() };
    exercise_file(Format::VocabTxt, file, companions, None);
});
