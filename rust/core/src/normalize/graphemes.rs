//! A character map applied as `tokenizers` applies it.
//!
//! A grapheme cluster of under six bytes becomes the replacement of the shortest key that it begins with, all of it.
//! Every other character is looked up alone. So clusters need finding only where two joined characters are that short.

use std::ops::Range;
use std::sync::Arc;

use once_cell::race::OnceBox;
use unicode_segmentation::{GraphemeCursor, UnicodeSegmentation};

use super::charsmap::CharsMap;
use super::unchanged::UnchangedChars;
use super::window::Window;
use crate::Result;
use crate::tables::char_table::CharTable;
use crate::tables::rewrite::Rewrite;

const SHORT_CLUSTER: usize = 6;

#[derive(Clone, Copy, PartialEq)]
struct Traits {
    is_key: bool,
    joins_previous: bool,
    joins_next: bool,
}

const UNCHANGED: Traits = Traits { is_key: false, joins_previous: false, joins_next: false };

/// The traits that are the same for every map.
fn joins() -> &'static CharTable<Traits> {
    static TABLE: OnceBox<CharTable<Traits>> = OnceBox::new();
    // Hangul and flags have rules of their own, but two such characters are never short.
    fn are_joined(first: char, second: char) -> bool {
        let mut bytes = [0; 8];
        let at = first.encode_utf8(&mut bytes).len();
        let end = at + second.encode_utf8(&mut bytes[at..]).len();
        let pair = str::from_utf8(&bytes[..end]).expect("two characters");
        GraphemeCursor::new(at, end, true).is_boundary(pair, 0) == Ok(false)
    }
    let traits =
        |c| Traits { is_key: false, joins_previous: are_joined('a', c), joins_next: are_joined(c, 'a') || c == '\r' };
    TABLE.get_or_init(|| Box::new(CharTable::new(traits)))
}

pub struct GraphemeMap {
    map: Arc<CharsMap>,
    traits: CharTable<Traits>,
    unchanged: UnchangedChars,
    plain: bool,
}

impl GraphemeMap {
    pub fn new(blob: &[u8], plain: bool) -> Result<Self> {
        let map = Arc::new(CharsMap::parse(blob)?);
        let shared = Arc::clone(&map);
        let joins = joins();
        let traits = CharTable::new(move |c| Traits {
            is_key: shared.prefixes(c.encode_utf8(&mut [0; 4])).next().is_some(),
            ..joins.get(c)
        });
        let unchanged = UnchangedChars::new(|c| traits.get(c) == UNCHANGED);
        Ok(Self { map, traits, unchanged, plain })
    }

    pub fn follow(&self, window: &mut Window) -> Option<()> {
        window.apply(
            |before, after| {
                before.is_some_and(|c| !self.traits.get(c).joins_next)
                    && after.is_some_and(|c| !self.traits.get(c).joins_previous)
            },
            |c, out| match self.lookup(c.encode_utf8(&mut [0; 4])) {
                Some(replacement) => out.extend(replacement.chars()),
                None => out.push(c),
            },
        )
    }

    fn lookup(&self, text: &str) -> Option<&str> {
        self.map.prefixes(text).next().map(|(_, replacement)| replacement)
    }

    pub fn apply(&self, rewrite: &mut Rewrite) {
        let text = rewrite.input;
        let mut done = self.removed_start(rewrite);
        if self.plain {
            let clusters = text.grapheme_indices(true).skip_while(|&(at, _)| at < done);
            return clusters.for_each(|(at, cluster)| self.cluster(rewrite, at, cluster));
        }
        let mut end = 0;
        while let Some((at, c)) = self.unchanged.next_candidate(text, end.max(done)) {
            let traits = self.traits.get(c);
            end = at + c.len_utf8();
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

    /// The reference takes the first character that it keeps for the text's first, which Metaspace can tell. So where
    /// the start is removed, it is made part of that character. Returns the end of the clusters that this settles.
    fn removed_start(&self, rewrite: &mut Rewrite) -> usize {
        let text = rewrite.input;
        if !text.starts_with(|c| self.traits.get(c) != UNCHANGED) {
            return 0;
        }
        let mut is_found = false;
        for (start, cluster) in text.grapheme_indices(true) {
            self.replacements(start, cluster, |old, new| {
                let new = new.unwrap_or(&text[old.clone()]);
                if is_found || !new.is_empty() {
                    rewrite.replace(if is_found { old } else { 0..old.end }, new);
                    is_found = true;
                }
            });
            if is_found {
                return start + cluster.len();
            }
        }
        0
    }

    fn cluster(&self, rewrite: &mut Rewrite, start: usize, cluster: &str) {
        self.replacements(start, cluster, |old, new| new.into_iter().for_each(|new| rewrite.replace(old.clone(), new)));
    }

    /// Calls `each` with every stretch of the cluster, and what the map puts in its place.
    pub(super) fn replacements<'a>(
        &'a self,
        start: usize,
        cluster: &str,
        mut each: impl FnMut(Range<usize>, Option<&'a str>),
    ) {
        match (cluster.len() < SHORT_CLUSTER).then(|| self.lookup(cluster)).flatten() {
            Some(replacement) => each(start..start + cluster.len(), Some(replacement)),
            None => cluster.char_indices().for_each(|(offset, c)| {
                each(start + offset..start + offset + c.len_utf8(), self.lookup(c.encode_utf8(&mut [0; 4])));
            }),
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
