//! Counting words as Python's `str.split` finds them.

use crate::Text;

/// The number of runs of characters that are not whitespace.
pub fn count_words(text: Text) -> usize {
    match text {
        Text::Utf8(text) if text.is_ascii() => count(text.as_bytes()),
        Text::Utf8(text) => text.split(|c: char| is_space(c.into())).filter(|word| !word.is_empty()).count(),
        Text::Latin1(units) => count(units),
        Text::Ucs2(units) => count(units),
        Text::Ucs4(units) => count(units),
    }
}

/// Written without branches, and with narrow sums, so that it becomes vector code.
fn count<U: Copy + Into<u32>>(units: &[U]) -> usize {
    let Some((&first, rest)) = units.split_first() else { return 0 };
    let starts = |(before, after): (&[U], &[U])| {
        let pairs = before.iter().zip(after);
        usize::from(pairs.map(|(&a, &b)| u8::from(is_space(a.into()) & !is_space(b.into()))).sum::<u8>())
    };
    usize::from(!is_space(first.into())) + units.chunks(256).zip(rest.chunks(256)).map(starts).sum::<usize>()
}

/// Unicode's whitespace, and the four separators from U+001C.
#[inline]
pub fn is_space(code: u32) -> bool {
    let is_in = |first: u32, last: u32| (code >= first) & (code <= last);
    let is_narrow = is_in(0x09, 0x0D) | is_in(0x1C, 0x20) | (code == 0x85) | (code == 0xA0);
    let is_typographic = is_in(0x2000, 0x200A) | is_in(0x2028, 0x2029) | (code == 0x202F) | (code == 0x205F);
    is_narrow | is_typographic | (code == 0x1680) | (code == 0x3000)
}
