//! What a pickle holds.

#![no_main]

use tokenwerk::spec::Spec;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(spec) = Spec::from_bytes(input) {
        tokenwerk_fuzz::exercise(spec);
    }
});
