//! A sample tokenizer's number, what to skip, and IDs of 16 bits.

#![no_main]

use tokenwerk::decode::Skip;
use tokenwerk_fuzz::Twins;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [number, flags, ids @ ..] = input else { return };
    let twins = Twins::sample(*number);
    // A few IDs past the last are unassigned.
    let bound = twins.fast.spec().max_id() + 3;
    let ids = Vec::from_iter(ids.as_chunks().0.iter().map(|&id| u32::from(u16::from_le_bytes(id)) % bound));
    twins.decode(&ids, Skip { special: flags & 1 != 0, unassigned: flags & 2 != 0 });
});
