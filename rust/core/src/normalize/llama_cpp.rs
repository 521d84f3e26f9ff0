//! What llama.cpp makes of one character for BERT. It goes by the tables of Unicode 15.1.

use std::iter::once;

use once_cell::race::OnceBox;
use unicode_normalization_alignments::UnicodeNormalization;

use crate::tables::classes::CharSet;

struct Sets {
    assigned: CharSet,
    dropped: CharSet,
    punctuation: CharSet,
}

/// What `c` becomes unless it is dropped, and whether that is punctuation.
pub fn bert_char(c: char) -> Option<(char, bool)> {
    static SETS: OnceBox<Sets> = OnceBox::new();
    let sets = SETS.get_or_init(|| {
        Box::new(Sets {
            assigned: CharSet::new(r"\p{Age=15.1}"),
            dropped: CharSet::new(r"[\p{Cc}\p{Cf}\p{Co}\x{FFFD}]"),
            punctuation: CharSet::new(r"[\p{P}[:punct:]]"),
        })
    });
    // Only the first character of a decomposition is kept, which strips accents and leaves little of a Hangul syllable.
    let base = match c {
        _ if !sets.assigned.contains(c) => return Some((c, false)),
        // The one decomposition that is newer than the crate's tables.
        '\u{11938}' => '\u{11935}',
        _ => once(c).nfd().next()?.0,
    };
    if base.is_whitespace() {
        return Some((' ', false));
    }
    let small = base.to_lowercase().next()?;
    (!sets.dropped.contains(base)).then(|| (small, sets.punctuation.contains(base)))
}
