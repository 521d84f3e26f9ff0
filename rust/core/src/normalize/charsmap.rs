//! SentencePiece's precompiled character map: a Darts double array whose values point at NUL-ended replacements.

use crate::Result;
use crate::error::invalid;

/// No published map has a key near this long. The bound keeps a map with a cycle from making lookups quadratic.
const LONGEST_KEY: usize = 256;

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
        let children = |unit: u32| ((unit >> 10) << ((unit & 0x200) >> 6)) as usize;
        let mut node = self.units.first().map_or(0, |&root| children(root));
        let steps = text.bytes().take(LONGEST_KEY).map_while(move |byte| {
            node ^= usize::from(byte);
            let unit = *self.units.get(node).filter(|&&unit| byte != 0 && unit & 0x8000_00FF == u32::from(byte))?;
            node ^= children(unit);
            Some((unit & 0x100 != 0).then_some(node))
        });
        steps.zip(1..).filter_map(move |(leaf, len)| {
            let start = *self.units.get(leaf?)? & 0x7FFF_FFFF;
            let replacement = self.replacements.get(start as usize..)?.split('\0').next()?;
            text.is_char_boundary(len).then_some((len, replacement))
        })
    }
}
