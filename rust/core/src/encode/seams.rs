//! Seams: places between a letter and a space or newline, where a text can be cut without changing its tokens.
//!
//! Each stage says whether it treats the two sides apart. The model never sees across a piece's ends.

use std::ops::Range;

use foldhash::HashSet;

use super::pipeline::Pipeline;
use crate::tables::classes;
use crate::text::Text;

const SPACES: [char; 2] = [' ', '\n'];

/// For each of [`SPACES`] that can be a seam: the letters that an added token rules out before it.
pub struct Seams([Option<HashSet<char>>; 2]);

impl Seams {
    pub fn new(pipeline: &Pipeline) -> Self {
        Self(SPACES.map(|space| {
            let normalized =
                pipeline.normalizer.parts_at('a', space).filter(|&space| pipeline.splitter.parts_at(space))?;
            let mut ruled_out = HashSet::default();
            for (matcher, space) in [(&pipeline.raw, space), (&pipeline.normalized, normalized)] {
                for (token, pattern) in matcher.patterns() {
                    if token.single_word && pattern.starts_with(space) {
                        return None;
                    }
                    // The token could span the seam, or end there and make the space the start of a text.
                    ruled_out.extend(pattern.split(space).filter_map(|before| before.chars().next_back()));
                }
            }
            Some(ruled_out)
        }))
    }

    /// The seams in `within`, from left to right.
    pub fn find(
        &self,
        pipeline: &Pipeline,
        text: Text,
        within: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = usize> {
        let end = if self.0.iter().any(Option::is_some) { within.end.min(text.len()) } else { 0 };
        (within.start.max(1)..end).filter(move |&at| {
            let Some(index) = SPACES.iter().position(|&space| u32::from(space) == text.unit(at)) else { return false };
            let letter = match text.unit(at - 1) {
                ascii @ ..0x80 => char::from(ascii as u8),
                _ => text.char_at(text.char_start(at - 1)).0,
            };
            classes::is_letter(classes::table()[letter as usize])
                && self.0[index].as_ref().is_some_and(|ruled_out| !ruled_out.contains(&letter))
                && pipeline.normalizer.parts_at(letter, SPACES[index]).is_some()
        })
    }
}
