//! The pattern families that have splitters of their own, and how a pattern is recognised as one of them.

use crate::spec::{Behavior, Dialect, Pattern, PreTokenizer, known};
use crate::tables::classes::{self, ClassTable};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Gpt2,
    /// Also Llama 3, Qwen and OLMo.
    Cl100k {
        max_digits: u8,
        /// Marks count as letters.
        marks: bool,
        /// Whitespace at the end of the text is one piece, even with a newline in it.
        whole_tail: bool,
        /// Which letters a contraction may have.
        case: Case,
    },
    /// Also Llama 4 and Tekken.
    O200k {
        max_digits: u8,
        contractions: bool,
        /// Which letters have a case. With ASCII alone, marks are no part of a word either.
        case: Case,
    },
    DeepSeek {
        /// Whether `~` counts among the symbols, as it does everywhere but in llama.cpp.
        tilde: bool,
    },
}

/// The letters that a pattern knows in both cases.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Case {
    Unicode,
    /// As in llama.cpp's forms of the patterns.
    Ascii,
    /// A contraction is in small letters.
    None,
}

impl Family {
    /// How many digits make a piece, unless a whole run of them does.
    pub(super) fn max_digits(self) -> Option<u8> {
        match self {
            Self::Gpt2 => None,
            Self::Cl100k { max_digits, .. } | Self::O200k { max_digits, .. } => Some(max_digits),
            Self::DeepSeek { .. } => Some(3),
        }
    }

    #[inline(always)]
    pub(super) fn classes(self) -> &'static ClassTable {
        match self {
            Self::O200k { case: Case::Ascii, .. } => classes::ascii_cased_table(),
            _ => classes::table(),
        }
    }

    /// The family that does the work of the first few `stages`, and how many those are.
    pub fn recognise(stages: &[PreTokenizer]) -> Option<(Self, usize)> {
        let isolates = |(stage, expected): (&PreTokenizer, &str)| {
            matches!(stage, PreTokenizer::Split { pattern: Pattern::Regex(source, _), behavior: Behavior::Isolated, .. }
                if source == expected)
        };
        for (patterns, tilde) in [(known::DEEPSEEK, true), (known::DEEPSEEK_WITHOUT_TILDE, false)] {
            if stages.len() >= 3 && stages.iter().zip(patterns).all(isolates) {
                return Some((Self::DeepSeek { tilde }, 3));
            }
        }
        let PreTokenizer::Split { pattern: Pattern::Regex(source, dialect), behavior, invert } = stages.first()? else {
            return None;
        };
        // These patterns match every character, so dropping what they do not match drops nothing.
        if !matches!((behavior, invert), (Behavior::Isolated, _) | (Behavior::Removed, true)) {
            return None;
        }
        let cursor = Cursor { rest: source, rust: *dialect == Dialect::Rust };
        let cased = || o200k(cursor, Case::Unicode).or_else(|| o200k(cursor, Case::Ascii));
        let family = (source == known::GPT2).then_some(Self::Gpt2);
        Some((family.or_else(|| cl100k(cursor)).or_else(cased)?, 1))
    }
}

const CONTRACTION: &str = "(?i:'s|'t|'re|'ve|'m|'ll|'d)";
const ASCII_CONTRACTION: &str = "(?:'[sS]|'[tT]|'[rR][eE]|'[vV][eE]|'[mM]|'[lL][lL]|'[dD])";

fn cl100k(mut pattern: Cursor) -> Option<Family> {
    let is_ascii = pattern.one_of(&[ASCII_CONTRACTION, CONTRACTION, "'(?i:[sdmt]|ll|ve|re)"])? == 0;
    let case = if is_ascii { Case::Ascii } else { Case::Unicode };
    pattern.one_of(&[r"|[^\r\n\p{L}\p{N}]?"])?;
    let marks = pattern.one_of(&[r"[\p{L}\p{M}]+", r"\p{L}++", r"\p{L}+", r"+\p{L}++", r"+\p{L}+"])? == 0;
    let max_digits = pattern.digits()?;
    pattern.one_of(&[if marks { r"| ?[^\s\p{L}\p{M}\p{N}]+" } else { r"| ?[^\s\p{L}\p{N}]+" }])?;
    pattern.one_of(&[r"+[\r\n]*+", r"+[\r\n]*", r"[\r\n]*"])?;
    let whole_tail = pattern.one_of(&[r"|\s++\z", r"|\s++$"][..1 + usize::from(pattern.rust)]).is_some();
    pattern.whitespace().then_some(Family::Cl100k { max_digits, marks, whole_tail, case })
}

fn o200k(mut pattern: Cursor, case: Case) -> Option<Family> {
    let (capital, small, contraction) = match case {
        Case::Ascii => (r"[^\P{L}a-z]", r"[^\P{L}A-Z]", ASCII_CONTRACTION),
        _ => (r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]", CONTRACTION),
    };
    let optional_contraction = format!("{contraction}?");
    pattern.one_of(&[&format!(r"[^\r\n\p{{L}}\p{{N}}]?{capital}*{small}+")])?;
    let contractions = pattern.one_of(&[&optional_contraction]).is_some();
    pattern.one_of(&[&format!(r"|[^\r\n\p{{L}}\p{{N}}]?{capital}+{small}*")])?;
    pattern.one_of(&[if contractions { &optional_contraction } else { "" }])?;
    let max_digits = pattern.digits()?;
    pattern.one_of(&[r"| ?[^\s\p{L}\p{N}]+[\r\n/]*"])?;
    pattern.whitespace().then_some(Family::O200k { max_digits, contractions, case })
}

/// The part of a pattern that is still to be recognised.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    rest: &'a str,
    rust: bool,
}

impl Cursor<'_> {
    /// Steps over the first of the equivalent `forms` that comes next, and says which it was.
    fn one_of(&mut self, forms: &[&str]) -> Option<usize> {
        let index = forms.iter().position(|form| self.rest.starts_with(form))?;
        self.rest = &self.rest[forms[index].len()..];
        Some(index)
    }

    fn digits(&mut self) -> Option<u8> {
        self.one_of(&[r"|\p{N}"])?;
        let Some(index) = self.one_of(&["{1,1}", "{1,2}", "{1,3}", "{1,4}"]) else { return Some(1) };
        // Possessive in Rust, where it changes nothing here. In Oniguruma it repeats, and the pattern is not ours.
        if self.rust {
            self.one_of(&["+"]);
        }
        Some(index as u8 + 1)
    }

    fn whitespace(&mut self) -> bool {
        self.one_of(&[r"|\s*[\r\n]+", r"|\s*[\r\n]"]).is_some()
            && [r"|\s+(?!\S)|\s+", r"|\s+(?!\S)|\s"].contains(&self.rest)
    }
}
