//! SentencePiece's precompiled character map: a Darts double array whose values point at NUL-ended replacements.

use foldhash::HashSet;

use crate::Result;
use crate::error::invalid;

/// No published map has a key near this long. The bound keeps a map with a cycle from making lookups quadratic.
const LONGEST_KEY: usize = 256;
/// Reading all keys of a published map visits under 100,000 nodes.
const MOST_VISITS: usize = 1 << 20;

#[derive(Default)]
pub struct CharsMap {
    units: Vec<u32>,
    replacements: String,
}

impl CharsMap {
    pub fn parse(blob: &[u8]) -> Result<Self> {
        let parsed = || {
            let (size, rest) = blob.split_first_chunk()?;
            let (units, replacements) = rest.split_at_checked(u32::from_le_bytes(*size) as usize)?;
            let units = units.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
            Some(Self { units, replacements: String::from_utf8(replacements.to_vec()).ok()? })
        };
        if blob.is_empty() { Some(Self::default()) } else { parsed() }
            .ok_or_else(|| invalid!("the precompiled character map is damaged"))
    }

    /// The length and replacement of each key that `text` begins with, shortest first.
    #[inline]
    pub fn prefixes<'a>(&'a self, text: &str) -> impl Iterator<Item = (usize, &'a str)> {
        let mut node = self.units.first().map_or(0, |&root| children(root));
        let steps = text.bytes().take(LONGEST_KEY).map_while(move |byte| {
            let is_key;
            (node, is_key) = self.child(node, byte)?;
            Some(is_key.then_some(node))
        });
        steps.zip(1..).filter_map(move |(leaf, len)| {
            let start = *self.units.get(leaf?)? & 0x7FFF_FFFF;
            let replacement = self.replacements.get(start as usize..)?.split('\0').next()?;
            text.is_char_boundary(len).then_some((len, replacement))
        })
    }

    /// The node that `byte` leads to, and whether a key ends there.
    #[inline(always)]
    fn child(&self, node: usize, byte: u8) -> Option<(usize, bool)> {
        let place = node ^ usize::from(byte);
        let unit = *self.units.get(place).filter(|&&unit| byte != 0 && unit & 0x8000_00FF == u32::from(byte))?;
        Some((place ^ children(unit), unit & 0x100 != 0))
    }

    /// Whether the ASCII character `byte` is a key, or begins one that goes on in ASCII.
    pub fn changes_in_ascii(&self, byte: u8) -> bool {
        let first = self.units.first().and_then(|&root| self.child(children(root), byte));
        first.is_some_and(|(node, is_key)| is_key || (0..0x80).any(|second| self.child(node, second).is_some()))
    }

    /// The characters that some key has after its first. `None` for a map far larger than any published one.
    pub fn later_chars(&self) -> Option<HashSet<char>> {
        let Some(&root) = self.units.first() else { return Some(HashSet::default()) };
        let (mut later, mut seen) = (HashSet::default(), HashSet::default());
        // A node, the bytes of the character that is being read, and whether that is a key's first.
        let mut pending = vec![(children(root), Vec::new(), true)];
        for _ in 0..MOST_VISITS {
            let Some((node, begun, is_first)) = pending.pop() else { return Some(later) };
            for byte in if begun.is_empty() { 1..0xF5 } else { 0x80..0xC0 } {
                let Some((child, _)) = self.child(node, byte) else { continue };
                let bytes = [&begun[..], &[byte]].concat();
                match str::from_utf8(&bytes) {
                    Ok(whole) => {
                        later.extend(whole.chars().filter(|_| !is_first));
                        pending.extend(seen.insert(child).then(|| (child, Vec::new(), false)));
                    }
                    Err(error) if error.error_len().is_none() => pending.push((child, bytes, is_first)),
                    Err(_) => {}
                }
            }
        }
        None
    }
}

#[inline(always)]
fn children(unit: u32) -> usize {
    ((unit >> 10) << ((unit & 0x200) >> 6)) as usize
}
