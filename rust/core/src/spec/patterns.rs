//! Patterns, and the two dialects of regular expressions that files write them in.

use serde::{Deserialize, Serialize};

/// What a stage searches for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Pattern {
    /// Exactly this text.
    Literal(String),
    /// A regular expression. [`Pattern::regex`] gives it the right dialect.
    Regex(String, Dialect),
}

/// The syntax in which a regular expression is written. The same source can match differently in each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Dialect {
    /// Uses nothing on which the other two differ.
    Portable,
    /// fancy-regex, as in tiktoken.
    Rust,
    /// As in a tokenizer.json.
    Oniguruma,
}

impl Pattern {
    /// A `pat_str` of tiktoken. Its two possessive patterns get forms that mean the same in a tokenizer.json.
    pub fn tiktoken(source: &str) -> Self {
        match source {
            known::GPT2_POSSESSIVE => Self::regex(known::GPT2, Dialect::Rust),
            known::CL100K_POSSESSIVE => Self::regex(known::CL100K, Dialect::Rust),
            _ => Self::regex(source, Dialect::Rust),
        }
    }

    /// A regular expression in `dialect`. It is marked as portable if it means the same in both dialects.
    pub fn regex(source: &str, dialect: Dialect) -> Self {
        Self::Regex(source.to_owned(), if is_portable(source) { Dialect::Portable } else { dialect })
    }
}

/// Errs toward "no". Fingerprints depend on the answer, so it must not change for any pattern.
fn is_portable(source: &str) -> bool {
    let mut rest = source;
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        let begins = |options: &[&str]| options.iter().find_map(|option| rest.strip_prefix(option));
        match c {
            '\\' => match rest.chars().next() {
                Some('p' | 'P' | 'x') if rest[1..].starts_with('{') => {
                    rest = rest.split_once('}').map_or("", |(_, after)| after);
                }
                Some(escaped) if "sSdDrntfvAz".contains(escaped) => rest = &rest[1..],
                Some(escaped) if !escaped.is_alphanumeric() && !"<>".contains(escaped) => {
                    rest = &rest[escaped.len_utf8()..];
                }
                _ => return false,
            },
            '[' if rest.starts_with(':') => return false,
            '[' => rest = rest.strip_prefix('^').unwrap_or(rest),
            '(' if rest.starts_with('?') && begins(&["?:", "?=", "?!", "?<=", "?<!", "?>"]).is_none() => {
                // Oniguruma folds one character to several ("ß" to "ss"), which contractions cannot run into.
                match begins(&["?i:'s|'t|'re|'ve|'m|'ll|'d)", "?i:[sdmt]|ll|ve|re)"]) {
                    Some(after) => rest = after,
                    None => return false,
                }
            }
            '}' if rest.starts_with(['+', '?']) => return false,
            '-' | '~' if rest.starts_with(c) => return false,
            '^' | '$' => return false,
            _ => {}
        }
    }
    true
}

/// Split patterns of published models.
pub mod known {
    use crate::Result;
    use crate::error::{argument, excerpt};

    /// The pattern of GPT-2, and of tiktoken's r50k and p50k encodings.
    pub const GPT2: &str = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";
    /// [`GPT2`] as tiktoken writes it, with possessive repeats.
    pub const GPT2_POSSESSIVE: &str =
        r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s";
    /// The pattern of cl100k_base, in a form that both dialects read alike.
    pub const CL100K: &str = concat!(
        r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*",
        r"|\s++\z|\s*[\r\n]+|\s+(?!\S)|\s+"
    );
    /// [`CL100K`] as tiktoken writes it, with possessive repeats.
    pub const CL100K_POSSESSIVE: &str = concat!(
        r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+",
        r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
    );
    /// The pattern of o200k_base and o200k_harmony.
    pub const O200K: &str = concat!(
        r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?",
        r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?",
        r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    );
    /// Three splits, one after the other.
    pub const DEEPSEEK: [&str; 3] = [
        r"\p{N}{1,3}",
        "[\u{4E00}-\u{9FA5}\u{3040}-\u{309F}\u{30A0}-\u{30FF}]+",
        concat!(
            r##"[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+"##,
            "|[^\r\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+| ?[\\p{P}\\p{S}]+[\r\n]*|\\s*[\r\n]+|\\s+(?!\\S)|\\s+"
        ),
    ];

    /// [`DEEPSEEK`] as llama.cpp runs it, whose list of ASCII symbols lacks `~`.
    pub const DEEPSEEK_WITHOUT_TILDE: [&str; 3] = [
        DEEPSEEK[0],
        DEEPSEEK[1],
        concat!(
            r"[!-/:-@\[-`\{-~][A-Za-z]+|(?:[^\r\n\p{L}\p{P}\p{S}]|~)?[\p{L}\p{M}]+",
            r"| ?(?:\p{P}|[^\P{S}~])+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
        ),
    ];

    const NAMES: [(&str, &str); 11] = [
        ("gpt2", GPT2),
        ("cl100k", CL100K),
        ("o200k", O200K),
        ("r50k", GPT2),
        ("p50k", GPT2),
        ("r50k_base", GPT2),
        ("p50k_base", GPT2),
        ("p50k_edit", GPT2),
        ("cl100k_base", CL100K),
        ("o200k_base", O200K),
        ("o200k_harmony", O200K),
    ];

    /// The regular expression that a user means by `pattern`, which is one already or the name of one.
    pub(crate) fn resolve(pattern: &str) -> Result<&str> {
        if let Some((_, source)) = NAMES.iter().find(|(name, _)| *name == pattern) {
            return Ok(source);
        }
        // As a regular expression, a mistyped name or a file's path would match little but itself. Dots alone match.
        let is_name = pattern.chars().all(|c| c.is_alphanumeric() || c.is_whitespace() || "-_./:~,'\"".contains(c));
        if !is_name || pattern.starts_with('.') && pattern.trim_matches('.').is_empty() {
            return Ok(pattern);
        }
        let typed = Vec::from_iter(pattern.trim().bytes().take(64).map(|byte| byte.to_ascii_lowercase()));
        let names = NAMES.iter().map(|&(name, _)| name);
        let nearest = names.min_by_key(|name| edit_distance(name.as_bytes(), &typed)).unwrap_or_default();
        let pattern = excerpt(pattern);
        Err(argument!(
            "there is no " ["pattern"] " {pattern}, and the nearest name is {nearest:?}; "
            "choose \"gpt2\", \"cl100k\" or \"o200k\", or give a regular expression"
        ))
    }

    fn edit_distance(left: &[u8], right: &[u8]) -> usize {
        let mut row = Vec::from_iter(0..=right.len());
        for (done, a) in left.iter().enumerate() {
            let mut diagonal = std::mem::replace(&mut row[0], done + 1);
            for (at, b) in right.iter().enumerate() {
                let best = (diagonal + usize::from(a != b)).min(row[at].min(row[at + 1]) + 1);
                diagonal = std::mem::replace(&mut row[at + 1], best);
            }
        }
        row[right.len()]
    }
}
