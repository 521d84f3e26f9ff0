//! A pattern, and a rank file.

#![no_main]

use tokenwerk::formats::{Companions, Format};
use tokenwerk_fuzz::{exercise_file, files};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [Some(pattern), Some(file)] = files(input) else { return };
    exercise_file(Format::Ranks, file, Companions::default(), Some(&String::from_utf8_lossy(pattern)));
});
