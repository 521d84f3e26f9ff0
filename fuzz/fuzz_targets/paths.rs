//! A sample tokenizer's number, and a text for its fast and its plain path.

#![no_main]

use tokenwerk::Policy;
use tokenwerk_fuzz::Twins;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [number, text @ ..] = input else { return };
    for policy in [Policy::default(), Policy::allow_all()] {
        Twins::sample(*number).encode(&String::from_utf8_lossy(text), &policy);
    }
});
