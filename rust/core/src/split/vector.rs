//! Fills a batch with pieces: classifies a window of text, then steps through it a block at a time.

use fearless_simd::{Level, dispatch, i8x32, prelude::*, u8x64};

use super::block::ClassifiedBlock;
use super::family::Family;
use super::scalar::piece_end;
use crate::tables::bits::{BLOCK, bits, write_positions};
use crate::tables::classes::*;
use crate::tables::pieces::{CAPACITY, Pieces, SLACK};

/// The class of each byte in a window.
pub struct Classes([u8; CAPACITY + SLACK]);

impl Default for Classes {
    fn default() -> Self {
        Self([0; _])
    }
}

/// Appends the first pieces of `text`, as many as fit, and returns their length.
pub fn fill(family: Family, level: Level, text: &str, pieces: &mut Pieces, classes: &mut Classes) -> usize {
    let (base, len) = (pieces.used(), text.floor_char_boundary(pieces.room()));
    pieces.bytes[base..base + len].copy_from_slice(&text.as_bytes()[..len]);
    dispatch!(level, simd => classify(simd, family.classes(), &pieces.bytes[base..], len, &mut classes.0));
    classes.0[len..len + BLOCK].fill(END);
    dispatch!(level, simd => cut(family, simd, text, len, pieces, &classes.0))
}

#[inline(always)]
fn cut<S: Simd>(family: Family, simd: S, text: &str, len: usize, pieces: &mut Pieces, classes: &[u8]) -> usize {
    let (base, mut count) = (pieces.used(), pieces.count);
    // A block may reach past the window only where the text really ends.
    let stop = if len == text.len() { len } else { len.saturating_sub(BLOCK) };
    let mut position = 0;
    while position < stop {
        let at = base + position;
        let (bytes, classes) = (&pieces.bytes[at..at + BLOCK], &classes[position..position + BLOCK]);
        let starts = ClassifiedBlock::new(simd, bytes, classes, &text.as_bytes()[position..]).starts(family);
        if starts != 0 {
            write_positions(simd, starts, at as u16, &mut pieces.bounds[count + 1..]);
            count += starts.count_ones() as usize;
            position += starts.ilog2() as usize;
        } else {
            let end = piece_end(family, text, position);
            if end > len {
                break;
            }
            (count, position) = (count + 1, end);
            pieces.bounds[count] = (base + end) as u16;
        }
    }
    pieces.count = count;
    position
}

#[inline(always)]
fn classify<S: Simd>(simd: S, table: &ClassTable, bytes: &[u8], len: usize, classes: &mut [u8; CAPACITY + SLACK]) {
    let mut previous_was_wide = false;
    for start in (0..len).step_by(BLOCK) {
        let bytes: &[u8; BLOCK + 4] = bytes[start..].first_chunk().expect("the batch has slack");
        let classes: &mut [u8; BLOCK + 4] = classes[start..].first_chunk_mut().expect("so have the classes");
        let leads = u8x64::from_slice(simd, &bytes[..BLOCK]).simd_ge(0xC0).to_bitmask();
        let leads = leads & !(!0_u64).unbounded_shl((len - start).min(BLOCK) as u32);
        for at in bits(leads) {
            let at = at as usize % BLOCK;
            let code = decode(u32::from_be_bytes(*bytes[at..].first_chunk().expect("within the slack")));
            // The bytes past the character are overwritten, by the next character or by the ASCII classes below.
            classes[at..at + 4].fill(table[code % size_of::<ClassTable>()]);
        }
        let any_wide = leads != 0 || previous_was_wide;
        for (bytes, classes) in bytes.as_chunks::<32>().0.iter().zip(classes.as_chunks_mut::<32>().0) {
            let (bytes, classes): (_, &mut [i8; 32]) =
                (i8x32::load_array(simd, bytemuck::cast(*bytes)), bytemuck::cast_mut(classes));
            let mut found = classify_ascii(simd, bytes);
            if any_wide {
                found = bytes.simd_lt(0).select(i8x32::load_array_ref(simd, classes), found);
            }
            found.store_array(classes);
        }
        previous_was_wide = leads != 0;
    }
}

/// The character of two to four bytes at the top of `word`, without a branch on its length.
#[inline(always)]
fn decode(word: u32) -> usize {
    let len = (!word).leading_zeros();
    let lead = (word >> 24) & (0x7F >> len);
    let all = lead << 18 | (word >> 4) & 0x3F000 | (word >> 2) & 0xFC0 | word & 0x3F;
    (all >> (24 - 6 * len)) as usize
}

#[inline(always)]
fn classify_ascii<S: Simd>(simd: S, bytes: i8x32<S>) -> i8x32<S> {
    let mut classes = i8x32::splat(simd, OTHER as i8);
    // Later ranges override earlier ones.
    for (first, last, class) in [
        (b'!', b'~', SYMBOL),
        (b'0', b'9', NUMBER),
        (b'A', b'Z', UPPER),
        (b'a', b'z', LOWER),
        (b' ', b' ', SPACE),
        (b'\t', 0x0C, BLANK),
        (b'\n', b'\n', NEWLINE),
        (b'\r', b'\r', NEWLINE),
    ] {
        // The addition moves the range to the bottom of the signed bytes, where one comparison finds it.
        let within = (bytes + 0x80_u8.wrapping_sub(first) as i8).simd_lt(i8::MIN + 1 + (last - first) as i8);
        classes = within.select(i8x32::splat(simd, class as i8), classes);
    }
    classes
}
