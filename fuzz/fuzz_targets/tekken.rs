//! A tekken.json.

#![no_main]

use tokenwerk::formats::{Companions, Format};
use tokenwerk_fuzz::exercise_file;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    exercise_file(Format::Tekken, input, Companions::default(), None);
});
