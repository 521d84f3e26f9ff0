//! Byte strings by ID, laid out so that joining them takes one load and one store for each.

use foldhash::HashMap;

use crate::tables::memory::{self, Pages};
use crate::{Result, Rows};

const WIDTH: usize = 16;
/// How many IDs ahead a slot is fetched.
const AHEAD: usize = 16;
/// How many IDs are copied between checks for room.
const BATCH: usize = 1024;

/// Up to 15 bytes and then their number. Where that is 0, the first four bytes are a number in `BytesById::rows`,
/// counted from 1, and the fifth is the mark. A slot of zeros is vacant.
type Slot = [u8; WIDTH];

pub struct BytesById {
    dense: Pages<Slot>,
    /// IDs far above the number of tokens.
    sparse: HashMap<u32, Slot>,
    /// The strings that are long, empty or marked.
    rows: Rows<u8>,
}

impl BytesById {
    pub fn new(count: usize, max_id: u32) -> Result<Self> {
        let dense = Pages::zeroed((2 * count).min(max_id as usize) + 1)?;
        Ok(Self { dense, sparse: HashMap::default(), rows: Rows::default() })
    }

    #[inline]
    pub fn insert(&mut self, id: u32, bytes: &[u8]) -> Result<()> {
        if (1..WIDTH).contains(&bytes.len()) {
            let slot = self.slot_mut(id)?;
            slot[..bytes.len()].copy_from_slice(bytes);
            slot[WIDTH - 1] = bytes.len() as u8;
            Ok(())
        } else {
            self.insert_row(id, bytes, false)
        }
    }

    pub fn mark(&mut self, id: u32) -> Result<()> {
        let Some((bytes, false)) = self.get(id) else { return Ok(()) };
        let bytes = bytes.to_vec();
        self.insert_row(id, &bytes, true)
    }

    fn insert_row(&mut self, id: u32, bytes: &[u8], marked: bool) -> Result<()> {
        self.rows.reserve(1, bytes.len())?;
        self.rows.push(bytes);
        *self.slot_mut(id)? = (self.rows.len() as u128 | u128::from(marked) << 32).to_le_bytes();
        Ok(())
    }

    #[inline]
    fn slot_mut(&mut self, id: u32) -> Result<&mut Slot> {
        match self.dense.get_mut(id as usize) {
            Some(slot) => Ok(slot),
            None => memory::reserve_entry(&mut self.sparse).map(|()| self.sparse.entry(id).or_default()),
        }
    }

    /// An ID's bytes, and whether it is marked.
    #[inline]
    pub fn get(&self, id: u32) -> Option<(&[u8], bool)> {
        match self.dense.get(id as usize).or_else(|| self.sparse.get(&id))? {
            &[a, b, c, d, mark, .., 0] => {
                let row = u32::from_le_bytes([a, b, c, d]).checked_sub(1)?;
                Some((self.rows.get(row as usize), mark != 0))
            }
            [bytes @ .., len] => Some((&bytes[..usize::from(*len)], false)),
        }
    }

    /// Appends the bytes of each ID. `other` gives them for all but the short, unmarked ones.
    #[inline]
    pub fn join<'a>(&self, ids: &[u32], out: &mut Vec<u8>, other: impl Fn(u32) -> Result<&'a [u8]>) -> Result<()> {
        let dense = &*self.dense;
        let mut len = out.len();
        memory::reserve(out, ids.len() * 5 + ids.len().min(BATCH) * WIDTH)?;
        ids.iter().take(AHEAD).for_each(|&id| memory::prefetch(dense, id as usize));
        for (start, batch) in (0..).step_by(BATCH).zip(ids.chunks(BATCH)) {
            let mut room = grown(out, len + batch.len() * WIDTH)?;
            for (index, &id) in batch.iter().enumerate() {
                if let Some(&later) = ids.get(start + index + AHEAD) {
                    memory::prefetch(dense, later as usize);
                }
                match dense.get(id as usize) {
                    Some(slot @ [.., size @ 1..=255]) => {
                        room[len..len + WIDTH].copy_from_slice(slot);
                        len += usize::from(*size);
                    }
                    _ => {
                        let bytes = other(id)?;
                        room = grown(out, len + bytes.len() + (batch.len() - index) * WIDTH)?;
                        room[len..len + bytes.len()].copy_from_slice(bytes);
                        len += bytes.len();
                    }
                }
            }
        }
        out.truncate(len);
        Ok(())
    }
}

#[inline]
fn grown(bytes: &mut Vec<u8>, len: usize) -> Result<&mut [u8]> {
    if bytes.len() < len {
        memory::reserve(bytes, len - bytes.len())?;
        bytes.resize(len, 0);
    }
    Ok(bytes)
}
