//! A character map applied as `tokenizers` applies it.
//!
//! A grapheme cluster of under six bytes becomes the replacement of the shortest key that it begins with, all of it.
//! Every other character is looked up alone. So clusters need finding only where two joined characters are that short.

use std::sync::Arc;

use unicode_segmentation::{GraphemeCursor, UnicodeSegmentation};

use super::charsmap::CharsMap;
use crate::Result;
use crate::tables::char_memo::CharMemo;
use crate::tables::rewrite::Rewrite;

const SHORT_CLUSTER: usize = 6;

#[derive(Clone, Copy, PartialEq)]
struct Traits {
    is_key: bool,
    joins_previous: bool,
    joins_next: bool,
}

const INERT: Traits = Traits { is_key: false, joins_previous: false, joins_next: false };

pub struct GraphemeMap {
    map: Arc<CharsMap>,
    traits: CharMemo<Traits>,
    plain: bool,
}

impl GraphemeMap {
    pub fn new(blob: &[u8], plain: bool) -> Result<Self> {
        let map = Arc::new(CharsMap::parse(blob)?);
        let shared = Arc::clone(&map);
        // Hangul and flags have rules of their own, but two such characters are never short.
        let are_joined = |pair: [char; 2]| String::from_iter(pair).graphemes(true).nth(1).is_none();
        let traits = CharMemo::new(move |c| Traits {
            is_key: shared.prefixes(c.encode_utf8(&mut [0; 4])).next().is_some(),
            joins_previous: are_joined(['a', c]),
            joins_next: are_joined([c, 'a']) || c == '\r',
        });
        Ok(Self { map, traits, plain })
    }

    /// The one character that `c` becomes, if it takes no neighbour with it.
    pub fn alone(&self, c: char) -> Option<char> {
        let Traits { joins_previous: false, joins_next: false, .. } = self.traits.get(c) else { return None };
        self.lookup(c.encode_utf8(&mut [0; 4])).map_or(Some(c), |replacement| replacement.parse().ok())
    }

    fn lookup(&self, text: &str) -> Option<&str> {
        self.map.prefixes(text).next().map(|(_, replacement)| replacement)
    }

    pub fn apply(&self, rewrite: &mut Rewrite) {
        let text = rewrite.input;
        if self.plain {
            return text.grapheme_indices(true).for_each(|(at, cluster)| self.cluster(rewrite, at, cluster));
        }
        let mut done = 0;
        for (at, c) in text.char_indices() {
            let traits = *self.traits.get(c);
            if traits == INERT || at < done {
                continue;
            }
            let end = at + c.len_utf8();
            let joins_next = traits.joins_next || text[end..].starts_with(|next| self.traits.get(next).joins_previous);
            let previous = (traits.joins_previous && at > done).then(|| text.floor_char_boundary(at - 1));
            let cluster =
                previous.and_then(|previous| Some((previous, short_cluster(text, previous, end)?))).or_else(|| {
                    joins_next.then(|| Some((at, short_cluster(text, at, text.ceil_char_boundary(end + 1))?)))?
                });
            match cluster {
                Some((start, cluster)) => {
                    self.cluster(rewrite, start, cluster);
                    done = start + cluster.len();
                }
                None if traits.is_key => {
                    self.cluster(rewrite, at, &text[at..end]);
                    done = end;
                }
                None => {}
            }
        }
    }

    fn cluster(&self, rewrite: &mut Rewrite, start: usize, cluster: &str) {
        if let Some(replacement) = (cluster.len() < SHORT_CLUSTER).then(|| self.lookup(cluster)).flatten() {
            return rewrite.replace(start..start + cluster.len(), replacement);
        }
        for (offset, c) in cluster.char_indices() {
            if let Some(replacement) = self.lookup(c.encode_utf8(&mut [0; 4])) {
                rewrite.replace(start + offset..start + offset + c.len_utf8(), replacement);
            }
        }
    }
}

/// The cluster that starts at `start`, if one does, and it reaches `reach`, and it is short.
fn short_cluster(text: &str, start: usize, reach: usize) -> Option<&str> {
    let is_boundary = |at| GraphemeCursor::new(at, text.len(), true).is_boundary(text, 0) == Ok(true);
    if reach - start >= SHORT_CLUSTER || !is_boundary(start) {
        return None;
    }
    let mut ends = (start + 1..start + SHORT_CLUSTER).filter(|&end| text.is_char_boundary(end));
    ends.find(|&end| is_boundary(end)).filter(|&end| end >= reach).map(|end| &text[start..end])
}
