//! The header of a GGUF file.

#![no_main]

use tokenwerk::formats::{Companions, Format, gguf};
use tokenwerk_fuzz::exercise_file;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(Some(len)) = gguf::header_len(input) {
        assert_eq!(gguf::header_len(&input[..len]), Ok(Some(len)), "the header depends on what follows it");
        assert_eq!(gguf::header_len(&input[..len - 1]), Ok(None), "a header that is cut short seems whole");
    }
    exercise_file(Format::Gguf, input, Companions::default(), None);
});
