//! The Unicode classes that split patterns tell apart, from the same tables as the regex engine's.

use once_cell::race::OnceBox;
use regex_syntax::hir::{Class, ClassUnicode, HirKind};

// The order lets each set that a pattern needs be one range.
/// Controls, format characters and unassigned code points.
pub const OTHER: u8 = 0;
/// `\p{P}` and `\p{S}`.
pub const SYMBOL: u8 = 1;
/// Neither letter nor mark, in the blocks that DeepSeek's pattern isolates.
pub const KANA_SIGN: u8 = 2;
/// A mark in those blocks.
pub const KANA_MARK: u8 = 3;
pub const MARK: u8 = 4;
/// A letter in those blocks: kana and common Han characters.
pub const IDEOGRAPH: u8 = 5;
/// `\p{Lm}` and `\p{Lo}`.
pub const CASELESS: u8 = 6;
pub const LOWER: u8 = 7;
/// `\p{Lu}` and `\p{Lt}`.
pub const UPPER: u8 = 8;
pub const NUMBER: u8 = 9;
/// U+0020 alone.
pub const SPACE: u8 = 10;
/// Whitespace that is neither a space nor a newline.
pub const BLANK: u8 = 11;
/// CR and LF.
pub const NEWLINE: u8 = 12;
/// Past the end of the text.
pub const END: u8 = 13;

/// Indexed by any 21 bits, so that a decoded character needs no bounds check. Untouched pages cost no memory.
pub type ClassTable = [u8; 1 << 21];

pub fn table() -> &'static ClassTable {
    static TABLE: OnceBox<ClassTable> = OnceBox::new();
    TABLE.get_or_init(|| {
        const BLOCKS: &str = r"[\x{4E00}-\x{9FA5}\x{3040}-\x{30FF}]";
        tabulate(&[
            (SYMBOL, r"[\p{P}\p{S}]"),
            (MARK, r"\p{M}"),
            (CASELESS, r"[\p{Lm}\p{Lo}]"),
            (LOWER, r"\p{Ll}"),
            (UPPER, r"[\p{Lu}\p{Lt}]"),
            (NUMBER, r"\p{N}"),
            (BLANK, r"\s"),
            (NEWLINE, r"[\r\n]"),
            (KANA_SIGN, BLOCKS),
            (KANA_MARK, &format!(r"[{BLOCKS}&&\p{{M}}]")),
            (IDEOGRAPH, &format!(r"[{BLOCKS}&&\p{{L}}]")),
        ])
    })
}

/// The classes as llama.cpp's form of o200k's pattern sees them: only ASCII letters have a case, and marks are symbols.
pub fn ascii_cased_table() -> &'static ClassTable {
    static TABLE: OnceBox<ClassTable> = OnceBox::new();
    TABLE.get_or_init(|| {
        tabulate(&[
            (SYMBOL, r"[\p{P}\p{S}\p{M}]"),
            (CASELESS, r"\p{L}"),
            (LOWER, "[a-z]"),
            (UPPER, "[A-Z]"),
            (NUMBER, r"\p{N}"),
            (BLANK, r"\s"),
            (NEWLINE, r"[\r\n]"),
        ])
    })
}

/// Later sets override earlier ones.
fn tabulate(sets: &[(u8, &str)]) -> Box<ClassTable> {
    let mut table = vec![OTHER; size_of::<ClassTable>()];
    for &(class, set) in sets {
        CharSet::new(set).0.iter().for_each(|range| table[range.start() as usize..=range.end() as usize].fill(class));
    }
    table[usize::from(b' ')] = SPACE;
    table.into_boxed_slice().try_into().expect("made with this length")
}

/// The characters of a class of the regex engine.
pub struct CharSet(ClassUnicode);

impl CharSet {
    /// `class` is one of the engine's own, and holds more than one character.
    pub fn new(class: &str) -> Self {
        match regex_syntax::parse(class).expect("a valid class").into_kind() {
            HirKind::Class(Class::Unicode(ranges)) => Self(ranges),
            _ => unreachable!("{class} is a class"),
        }
    }

    pub fn contains(&self, c: char) -> bool {
        let ranges = self.0.ranges();
        ranges.get(ranges.partition_point(|range| range.end() < c)).is_some_and(|range| range.start() <= c)
    }
}

pub fn is_letter(class: u8) -> bool {
    (IDEOGRAPH..=UPPER).contains(&class)
}

pub fn is_whitespace(class: u8) -> bool {
    (SPACE..=NEWLINE).contains(&class)
}

/// The regex crate's `\w`.
pub fn is_word(c: char) -> bool {
    regex_syntax::is_word_character(c)
}
