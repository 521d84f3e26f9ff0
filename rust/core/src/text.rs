//! Text as Python stores it, and its conversion to UTF-8.
#![allow(unsafe_code)]

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*, u8x16, u32x4};

use crate::Result;
use crate::tables::memory;

/// A text to tokenize. In the wide forms, surrogate pairs are joined and a lone surrogate counts as U+FFFD.
///
/// Positions in a text count its units: bytes for `Utf8`, and code points (Python's indices) for the others.
#[derive(Debug, Clone, Copy)]
pub enum Text<'a> {
    /// A Rust string.
    Utf8(&'a str),
    /// One byte for each character, for text that has none past U+00FF.
    Latin1(&'a [u8]),
    /// Two bytes for each code point, for text that has none past U+FFFF.
    Ucs2(&'a [u16]),
    /// Four bytes for each code point.
    Ucs4(&'a [u32]),
}

impl<'a> From<&'a str> for Text<'a> {
    fn from(text: &'a str) -> Self {
        Self::Utf8(text)
    }
}

impl<'a> Text<'a> {
    /// The length in units.
    pub fn len(self) -> usize {
        match self {
            Self::Utf8(text) => text.len(),
            Self::Latin1(units) => units.len(),
            Self::Ucs2(units) => units.len(),
            Self::Ucs4(units) => units.len(),
        }
    }

    /// Whether the text has no characters.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// Whether each position is also the offset of a character in UTF-8.
    pub(crate) fn is_ascii(self) -> bool {
        match self {
            Self::Utf8(text) => text.is_ascii(),
            Self::Latin1(units) => units.is_ascii(),
            Self::Ucs2(_) | Self::Ucs4(_) => false,
        }
    }

    /// For each byte of the UTF-8 form, the position of its character. `None` unless each character is one unit.
    pub(crate) fn positions_by_byte(self) -> Result<Option<Vec<u32>>> {
        match self {
            Self::Utf8(_) => Ok(None),
            Self::Latin1(units) => positions_by_byte(units),
            Self::Ucs2(units) => positions_by_byte(units),
            Self::Ucs4(units) => positions_by_byte(units),
        }
    }

    /// The part between two positions. It panics if they are out of range, or inside a character of UTF-8.
    pub fn slice(self, range: Range<usize>) -> Self {
        match self {
            Self::Utf8(text) => Self::Utf8(&text[range]),
            Self::Latin1(units) => Self::Latin1(&units[range]),
            Self::Ucs2(units) => Self::Ucs2(&units[range]),
            Self::Ucs4(units) => Self::Ucs4(&units[range]),
        }
    }

    #[inline]
    pub(crate) fn unit(self, index: usize) -> u32 {
        match self {
            Self::Utf8(text) => text.as_bytes()[index].into(),
            Self::Latin1(units) => units[index].into(),
            Self::Ucs2(units) => units[index].into(),
            Self::Ucs4(units) => units[index],
        }
    }

    /// The character that starts at `index`, and how many units it takes.
    #[inline(always)]
    pub(crate) fn char_at(self, index: usize) -> (char, usize) {
        match self {
            Self::Utf8(text) => text[index..].chars().next().map_or(('\0', 1), |c| (c, c.len_utf8())),
            Self::Latin1(units) => (units[index].into(), 1),
            Self::Ucs2(units) => first_char(&units[index..]),
            Self::Ucs4(units) => first_char(&units[index..]),
        }
    }

    /// The start of the character that holds the unit `index`.
    pub(crate) fn char_start(self, index: usize) -> usize {
        match self {
            Self::Utf8(text) => text.floor_char_boundary(index),
            _ => index - usize::from(index > 0 && self.char_at(index - 1).1 == 2),
        }
    }

    /// A copy of the text.
    pub fn to_string(self) -> Result<String> {
        let (mut buffer, mut copy) = (Vec::new(), String::new());
        let text = self.to_utf8(Level::new(), &mut buffer)?;
        memory::attempt(|| copy.try_reserve_exact(text.len())).map(|()| copy + text)
    }

    /// The text as UTF-8, written to `buffer` unless it is UTF-8 already.
    pub fn to_utf8<'b>(self, level: Level, buffer: &'b mut Vec<u8>) -> Result<&'b str>
    where
        'a: 'b,
    {
        let bytes = match self {
            Self::Utf8(text) => return Ok(text),
            Self::Latin1(units) if units.is_ascii() => units,
            Self::Latin1(units) => transcode(level, units, buffer)?,
            Self::Ucs2(units) => transcode(level, units, buffer)?,
            Self::Ucs4(units) => transcode(level, units, buffer)?,
        };
        debug_assert!(str::from_utf8(bytes).is_ok());
        // SAFETY: ASCII is UTF-8, and `transcode` writes only the whole encodings of Unicode scalar values.
        Ok(unsafe { str::from_utf8_unchecked(bytes) })
    }
}

/// The last entry is for the end of the text.
fn positions_by_byte<U: Copy + Into<u32>>(units: &[U]) -> Result<Option<Vec<u32>>> {
    let size = |code: u32| 1 + usize::from(code >= 0x80) + usize::from(code >= 0x800) + usize::from(code >= 0x1_0000);
    let is_irregular = |code: u32| (code & !0x7FF == 0xD800) | (code > char::MAX.into());
    if units.len() >= u32::MAX as usize || units.iter().fold(false, |any, &unit| any | is_irregular(unit.into())) {
        return Ok(None);
    }
    let (bytes, mut positions) = (units.iter().map(|&unit| size(unit.into())).sum::<usize>(), Vec::new());
    memory::reserve(&mut positions, bytes + 4)?;
    positions.resize(bytes + 4, 0);
    let mut byte = 0;
    for (position, &unit) in (0..).zip(units) {
        // The next character writes over those that are too many.
        positions[byte..byte + 4].fill(position);
        byte += size(unit.into());
    }
    positions[bytes] = units.len() as u32;
    Ok(Some(positions))
}

/// The character that these bytes are, if they are exactly one.
pub(crate) fn only_char(token: &[u8]) -> Option<char> {
    str::from_utf8(token).ok()?.parse().ok()
}

/// Each two neighbouring characters of `text`.
pub(crate) fn char_pairs(text: &str) -> impl Iterator<Item = [char; 2]> {
    text.chars().zip(text.chars().skip(1)).map(Into::into)
}

#[inline]
fn first_char<U: Copy + Into<u32>>(units: &[U]) -> (char, usize) {
    let (code, len) = match (units[0].into(), units.get(1).map(|&unit| unit.into())) {
        (high @ 0xD800..0xDC00, Some(low @ 0xDC00..0xE000)) => (0x10000 + ((high & 0x3FF) << 10) + (low & 0x3FF), 2),
        (code, _) => (code, 1),
    };
    (char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER), len)
}

const BLOCK: usize = 16;
/// The most that one block writes.
const BLOCK_BYTES: usize = 4 * BLOCK;

fn transcode<'b, U: Copy + Into<u32>>(level: Level, units: &[U], buffer: &'b mut Vec<u8>) -> Result<&'b [u8]> {
    let (mut read, mut written) = (0, 0);
    while read < units.len() {
        let wanted = (units.len() - read) * 3 / 2 + 2 * BLOCK_BYTES + written;
        if buffer.len() < wanted {
            memory::reserve(buffer, wanted - buffer.len())?;
            buffer.resize(wanted, 0);
        }
        let (more_read, more_written) = dispatch!(level, simd => fill(simd, &units[read..], &mut buffer[written..]));
        (read, written) = (read + more_read, written + more_written);
    }
    Ok(&buffer[..written])
}

/// Converts until the units or the room run out. Returns the units read and the bytes written.
#[inline(always)]
fn fill<S: Simd, U: Copy + Into<u32>>(simd: S, units: &[U], out: &mut [u8]) -> (usize, usize) {
    let (mut read, mut written) = (0, 0);
    while let Some(room) = out[written..].first_chunk_mut::<BLOCK_BYTES>()
        && read < units.len()
    {
        if let Some(block) = units[read..].first_chunk::<BLOCK>() {
            if block.iter().fold(0, |all, &unit| all | unit.into()) < 0x80 {
                room[..BLOCK].copy_from_slice(&block.map(|unit| unit.into() as u8));
                (read, written) = (read + BLOCK, written + BLOCK);
                continue;
            }
            let is_simple = |code: u32| (code < 0x10000) & (code & 0xF800 != 0xD800);
            if block.iter().fold(true, |all, &unit| all & is_simple(unit.into())) {
                let mut len = 0;
                for four in block.as_chunks::<4>().0 {
                    len += encode_four(simd, four.map(Into::into), &mut room[len..len + 16]);
                }
                (read, written) = (read + BLOCK, written + len);
                continue;
            }
        }
        let (stop, mut len) = (units.len().min(read + BLOCK), 0);
        while read < stop {
            let (c, taken) = first_char(&units[read..]);
            len += c.encode_utf8(&mut room[len..]).len();
            read += taken;
        }
        written += len;
    }
    (read, written)
}

/// Encodes four characters of up to three bytes, each in its own lane, and closes the gaps between them.
#[inline(always)]
fn encode_four<S: Simd>(simd: S, codes: [u32; 4], out: &mut [u8]) -> usize {
    let codes = u32x4::load_array(simd, codes);
    let (wide, widest) = (codes.simd_gt(0x7F), codes.simd_gt(0x7FF));
    let two = (codes >> 6) | ((codes & 0x3F) << 8) | 0x80C0;
    let three = (codes >> 12) | ((codes & 0xFC0) << 2) | ((codes & 0x3F) << 16) | 0x80_80E0;
    let lanes = widest.select(three, wide.select(two, codes));
    let lengths = (wide.to_bitmask() | widest.to_bitmask() << 4) as u8;
    let gather = u8x16::load_array_ref(simd, &GATHER[usize::from(lengths)]);
    lanes.to_bytes().swizzle_dyn_within_blocks(gather).store_slice(out);
    4 + lengths.count_ones() as usize
}

/// Which bytes of four lanes to keep. Bit `i` of the index gives lane `i` a second byte, and bit `i + 4` a third.
static GATHER: [[u8; 16]; 256] = {
    let mut table = [[0; 16]; 256];
    let mut lengths = 0;
    while lengths < 256 {
        let (mut byte, mut kept) = (0, 0);
        while byte < 16 {
            let lane = byte / 4;
            if byte % 4 <= (lengths >> lane & 1) + (lengths >> (lane + 4) & 1) {
                table[lengths][kept] = if cfg!(target_endian = "little") { byte as u8 } else { byte as u8 ^ 3 };
                kept += 1;
            }
            byte += 1;
        }
        lengths += 1;
    }
    table
};

/// Turns byte offsets in the UTF-8 form of a text into positions in the text. Cheap when offsets come nearly in order.
pub struct Positions<'a> {
    text: Text<'a>,
    unit: usize,
    byte: usize,
}

impl<'a> Positions<'a> {
    pub fn new(text: Text<'a>) -> Self {
        Self { text, unit: 0, byte: 0 }
    }

    /// The position of the character that holds the byte `offset`.
    #[inline]
    pub fn floor(&mut self, offset: usize) -> usize {
        while self.byte > offset {
            self.unit = self.text.char_start(self.unit - 1);
            self.byte -= self.text.char_at(self.unit).0.len_utf8();
        }
        while self.byte < offset {
            let (c, units) = self.text.char_at(self.unit);
            if self.byte + c.len_utf8() > offset {
                break;
            }
            (self.unit, self.byte) = (self.unit + units, self.byte + c.len_utf8());
        }
        self.unit
    }

    /// The position of the first character that starts at or after the byte `offset`.
    #[inline]
    pub fn ceil(&mut self, offset: usize) -> usize {
        let unit = self.floor(offset);
        if self.byte == offset { unit } else { unit + self.text.char_at(unit).1 }
    }
}
