//! From UTF-8 to the 16-bit units that Python keeps most text in, with vector instructions.

use fearless_simd::{Level, dispatch, prelude::*, u8x16, u16x8};

const BLOCK: usize = 16;
/// A block and the two bytes that may complete its last character.
const WINDOW: usize = BLOCK + 2;

/// The characters of `bytes`, if these are valid UTF-8 and none is past U+FFFF.
pub fn to_ucs2(level: Level, bytes: &[u8]) -> Option<Vec<u16>> {
    // A window checks each byte against the two before it, which the first two bytes do not have.
    if str::from_utf8(&bytes[..bytes.len().min(4)]).is_err_and(|error| error.valid_up_to() < 2) {
        return None;
    }
    let mut units = Vec::new();
    // Without the memory, the caller's other way gives the same text or an error.
    crate::memory::reserve(&mut units, bytes.len() + 2 * BLOCK).ok()?;
    units.resize(bytes.len() + 2 * BLOCK, 0);
    let len = dispatch!(level, simd => fill(simd, bytes, &mut units))?;
    units.truncate(len);
    Some(units)
}

#[inline(always)]
fn fill<S: Simd>(simd: S, mut bytes: &[u8], units: &mut [u16]) -> Option<usize> {
    let mut len = 0;
    while let Some(window) = bytes.first_chunk() {
        len += block(simd, window, &mut units[len..len + BLOCK])?;
        bytes = &bytes[BLOCK..];
    }
    // Each zero after the end becomes one unit.
    let mut padded = [0; BLOCK + WINDOW];
    padded[..bytes.len()].copy_from_slice(bytes);
    for window in [padded.first_chunk()?, padded.last_chunk()?] {
        len += block(simd, window, &mut units[len..len + BLOCK])?;
    }
    Some(len - (2 * BLOCK - bytes.len()))
}

/// Writes the characters that start in a block, and gives their number.
#[inline(always)]
fn block<S: Simd>(simd: S, window: &[u8; WINDOW], out: &mut [u16]) -> Option<usize> {
    let first = u8x16::from_slice(simd, &window[..BLOCK]);
    let second = u8x16::from_slice(simd, &window[1..=BLOCK]);
    let third = u8x16::from_slice(simd, &window[2..]);
    let (low, high) = simd.widen_u8x16(first);
    if !(first | third).simd_ge(0x80).any_true() {
        low.store_slice(&mut out[..8]);
        high.store_slice(&mut out[8..]);
        return Some(BLOCK);
    }
    let is_misplaced = (second.simd_ge(0xC0) | first.simd_ge(0xE0)) ^ (third & 0xC0).simd_eq(0x80);
    let is_overlong = (first & 0xFE).simd_eq(0xC0) | (first.simd_eq(0xE0) & second.simd_lt(0xA0));
    let is_surrogate = first.simd_eq(0xED) & second.simd_ge(0xA0);
    if (is_misplaced | is_overlong | is_surrogate | first.simd_ge(0xF0)).any_true() {
        return None;
    }
    let (second, third) = (simd.widen_u8x16(second & 0x3F), simd.widen_u8x16(third & 0x3F));
    let len = half_block(simd, [low, second.0, third.0], &mut out[..8]);
    Some(len + half_block(simd, [high, second.1, third.1], &mut out[len..len + 8]))
}

/// Decodes a character at each of eight bytes, and keeps those at which one really starts.
#[inline(always)]
fn half_block<S: Simd>(simd: S, [lead, second, third]: [u16x8<S>; 3], out: &mut [u16]) -> usize {
    let two = ((lead & 0x1F) << 6) | second;
    let codes = lead.simd_ge(0xE0).select((two << 6) | third, lead.simd_ge(0x80).select(two, lead));
    let starts = !(lead & 0xC0).simd_eq(0x80);
    simd.compress_u16x8(codes, starts).store_slice(out);
    starts.to_bitmask().count_ones() as usize
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::levels;

    fn assert_as_std(bytes: &[u8]) {
        let text = str::from_utf8(bytes).ok().filter(|text| text.chars().all(|c| c.len_utf16() == 1));
        for (name, level) in levels() {
            assert_eq!(to_ucs2(level, bytes), text.map(|text| text.encode_utf16().collect()), "{name}: {bytes:x?}");
        }
    }

    #[test]
    fn every_character_of_16_bits_is_converted() {
        assert_as_std(String::from_iter('\0'..='\u{FFFF}').as_bytes());
    }

    #[test]
    fn any_three_bytes_are_judged_as_std_judges_them_at_every_alignment() {
        let edges = [0, 0x7F, 0x80, 0x9F, 0xA0, 0xBF, 0xC0, 0xC1, 0xC2, 0xDF, 0xE0, 0xE1, 0xED, 0xEF, 0xF0, 0xFF];
        for index in 0..1 << 12 {
            let three = [0, 4, 8].map(|shift| edges[index >> shift & 15]);
            for before in 0..2 * WINDOW {
                for after in [&b""[..], b"\x80", "é, and then some more".as_bytes()] {
                    assert_as_std(&[&b"a".repeat(before)[..], &three, after].concat());
                }
            }
        }
    }
}
