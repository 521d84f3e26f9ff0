//! Skipping the text that a normalizer leaves alone.

use crate::tables::char_table::{CharTable, tabulated};

/// The characters that a normalizer need not look at.
pub struct UnchangedChars {
    chars: CharTable<bool>,
    has_printable: bool,
    has_controls: bool,
}

impl UnchangedChars {
    /// `is_unchanged` is asked only about the characters that a table holds. All others must be looked at.
    pub fn new(is_unchanged: impl Fn(char) -> bool) -> Self {
        let has_printable = (' '..='~').all(&is_unchanged);
        let has_controls = ('\0'..='\x7F').all(&is_unchanged);
        Self {
            chars: CharTable::with_values(tabulated().map(is_unchanged).collect(), |_| false),
            has_printable,
            has_controls,
        }
    }

    /// The first character from `position` on that may be changed, after its place.
    #[inline(always)]
    pub fn next_candidate(&self, text: &str, mut position: usize) -> Option<(usize, char)> {
        loop {
            position += self.ascii_run(&text.as_bytes()[position..]);
            let mut chars = text[position..].chars();
            // Where one character is not ASCII, more are likely to follow.
            for _ in 0..8 {
                let c = chars.next()?;
                if !self.chars.get(c) {
                    return Some((text.len() - chars.as_str().len() - c.len_utf8(), c));
                }
            }
            position = text.len() - chars.as_str().len();
        }
    }

    /// How many bytes at the start are known to stay unchanged, looking at eight at a time.
    #[inline(always)]
    fn ascii_run(&self, bytes: &[u8]) -> usize {
        const EACH: u64 = u64::MAX / 0xFF;
        // What moves the controls below a space, and the one above `~`, into a byte's top bit.
        let (below, above) = if self.has_controls { (0, 0) } else { (0x20 * EACH, EACH) };
        let words = if self.has_printable { bytes.as_chunks().0 } else { &[] };
        for (index, &word) in words.iter().enumerate() {
            let word = u64::from_le_bytes(word);
            // A borrow or a carry starts only at a byte that ends the run, so the lowest bit is right.
            let candidates = (word | word.wrapping_sub(below) | word.wrapping_add(above)) & (0x80 * EACH);
            if candidates != 0 {
                return 8 * index + candidates.trailing_zeros() as usize / 8;
            }
        }
        8 * words.len()
    }
}
