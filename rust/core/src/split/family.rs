//! The pattern families that have splitters of their own, and how a pattern is recognised as one of them.

use crate::spec::{Behavior, Dialect, Pattern, PreTokenizer, known};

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
    },
    /// Also Llama 4 and Tekken.
    O200k {
        max_digits: u8,
        contractions: bool,
    },
    DeepSeek,
}

impl Family {
    /// How many digits make a piece, unless a whole run of them does.
    pub(super) fn max_digits(self) -> Option<u8> {
        match self {
            Self::Gpt2 => None,
            Self::Cl100k { max_digits, .. } | Self::O200k { max_digits, .. } => Some(max_digits),
            Self::DeepSeek => Some(3),
        }
    }

    /// The family that does the work of the first few `stages`, and how many those are.
    pub fn recognise(stages: &[PreTokenizer]) -> Option<(Self, usize)> {
        let isolates = |(stage, expected): (&PreTokenizer, &str)| {
            matches!(stage, PreTokenizer::Split { pattern: Pattern::Regex(source, _), behavior: Behavior::Isolated, .. }
                if source == expected)
        };
        if stages.len() >= 3 && stages.iter().zip(known::DEEPSEEK).all(isolates) {
            return Some((Self::DeepSeek, 3));
        }
        let PreTokenizer::Split { pattern: Pattern::Regex(source, dialect), behavior, invert } = stages.first()? else {
            return None;
        };
        // These patterns match every character, so dropping what they do not match drops nothing.
        if !matches!((behavior, invert), (Behavior::Isolated, _) | (Behavior::Removed, true)) {
            return None;
        }
        let cursor = Cursor { rest: source, rust: *dialect == Dialect::Rust };
        let family = (source == known::GPT2).then_some(Self::Gpt2);
        Some((family.or_else(|| cl100k(cursor)).or_else(|| o200k(cursor))?, 1))
    }
}

const CONTRACTION: &str = "(?i:'s|'t|'re|'ve|'m|'ll|'d)";

fn cl100k(mut pattern: Cursor) -> Option<Family> {
    pattern.one_of(&[CONTRACTION, "'(?i:[sdmt]|ll|ve|re)"])?;
    pattern.one_of(&[r"|[^\r\n\p{L}\p{N}]?"])?;
    let marks = pattern.one_of(&[r"[\p{L}\p{M}]+", r"\p{L}++", r"\p{L}+", r"+\p{L}++", r"+\p{L}+"])? == 0;
    let max_digits = pattern.digits()?;
    pattern.one_of(&[if marks { r"| ?[^\s\p{L}\p{M}\p{N}]+" } else { r"| ?[^\s\p{L}\p{N}]+" }])?;
    pattern.one_of(&[r"+[\r\n]*+", r"+[\r\n]*", r"[\r\n]*"])?;
    let whole_tail = pattern.one_of(&[r"|\s++\z", r"|\s++$"][..1 + usize::from(pattern.rust)]).is_some();
    pattern.whitespace().then_some(Family::Cl100k { max_digits, marks, whole_tail })
}

fn o200k(mut pattern: Cursor) -> Option<Family> {
    let optional_contraction = format!("{CONTRACTION}?");
    pattern.one_of(&[r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+"])?;
    let contractions = pattern.one_of(&[&optional_contraction]).is_some();
    pattern.one_of(&[r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*"])?;
    pattern.one_of(&[if contractions { &optional_contraction } else { "" }])?;
    let max_digits = pattern.digits()?;
    pattern.one_of(&[r"| ?[^\s\p{L}\p{N}]+[\r\n/]*"])?;
    pattern.whitespace().then_some(Family::O200k { max_digits, contractions })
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
