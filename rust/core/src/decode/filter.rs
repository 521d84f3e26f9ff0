//! What decoders do to the joined text, which may arrive in parts.

use memchr::memmem;

use crate::Result;
use crate::tables::memory;

pub enum Filter {
    /// Drops up to `count` of `content` from the start of the text.
    StripStart { content: String, count: usize },
    /// `old` is not empty.
    Replace { old: String, new: String },
    /// Drops the marker from the [`Stretch::Opening`], and turns it into a space after that.
    Metaspace { marker: String },
}

/// The part of a text that a filter is handed.
#[derive(Clone, Copy, PartialEq)]
pub enum Stretch {
    /// All or part of the first token after ByteFallback, which makes one token of a run of byte tokens.
    Opening,
    Middle,
    /// All the rest.
    End,
}

/// How far a filter has come in a text.
#[derive(Clone, Default)]
pub struct Progress {
    /// Bytes that may be the start of a match.
    held: Vec<u8>,
    stripped: usize,
}

impl Filter {
    /// Takes the next bytes of a text and gives those that are settled, which at the end is all of them.
    pub fn apply(&self, mut bytes: Vec<u8>, progress: &mut Progress, stretch: Stretch) -> Result<Vec<u8>> {
        let end = stretch == Stretch::End;
        if !progress.held.is_empty() {
            bytes.splice(..0, progress.held.drain(..));
        }
        match self {
            Self::StripStart { content, count } => {
                let (content, wanted) = (content.as_bytes(), count - progress.stripped);
                let found = bytes.chunks(content.len()).take(wanted).take_while(|&next| next == content).count();
                bytes.drain(..found * content.len());
                if found < wanted && !end && content.starts_with(&bytes) {
                    progress.stripped += found;
                    progress.held.append(&mut bytes);
                } else {
                    progress.stripped = *count;
                }
                Ok(bytes)
            }
            Self::Replace { old, new } => replace(bytes, old, new, progress, end),
            Self::Metaspace { marker } => {
                replace(bytes, marker, if stretch == Stretch::Opening { "" } else { " " }, progress, end)
            }
        }
    }
}

fn replace(mut bytes: Vec<u8>, old: &str, new: &str, progress: &mut Progress, end: bool) -> Result<Vec<u8>> {
    let (mut replaced, mut done) = (Vec::new(), 0);
    for start in memmem::find_iter(&bytes, old) {
        memory::reserve(&mut replaced, start - done + new.len())?;
        replaced.extend_from_slice(&bytes[done..start]);
        replaced.extend_from_slice(new.as_bytes());
        done = start + old.len();
    }
    if !end {
        let mut starts = done.max(bytes.len().saturating_sub(old.len()))..bytes.len();
        let unsettled = starts.find(|&start| old.as_bytes().starts_with(&bytes[start..]));
        progress.held = bytes.split_off(unsettled.unwrap_or(bytes.len()));
    }
    if done == 0 {
        return Ok(bytes);
    }
    memory::reserve(&mut replaced, bytes.len() - done)?;
    replaced.extend_from_slice(&bytes[done..]);
    Ok(replaced)
}
