//! From the bytes that a token decodes to, back to its ID.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::table::BytesById;
use crate::Result;
use crate::spec::Spec;
use crate::tables::byte_notation::fallback_byte;
use crate::tables::memory;

pub struct ByBytes {
    ids: HashTable<u32>,
    hasher: RandomState,
}

impl ByBytes {
    /// Of tokens with equal bytes, an ordinary one counts, else an added one, else a hidden one or one like `<0x20>`.
    pub fn new(spec: &Spec, table: &BytesById) -> Result<Self> {
        let (mut ids, hasher) = (HashTable::new(), RandomState::default());
        let bytes_of = |id: u32| table.get(id).map(|(bytes, _)| bytes);
        let hash = |&id: &u32| hasher.hash_one(bytes_of(id));
        memory::attempt(|| ids.try_reserve(spec.vocab.len() + spec.added.len(), hash))?;
        let ordinary =
            spec.vocab.visible().filter(|(_, token)| str::from_utf8(token).ok().and_then(fallback_byte).is_none());
        let added = spec.added.iter().map(|token| token.id);
        for id in ordinary.map(|(id, _)| id).chain(added).chain(spec.vocab.ids().iter().copied()) {
            ids.entry(hash(&id), |&other| bytes_of(other) == bytes_of(id), hash).or_insert(id);
        }
        Ok(Self { ids, hasher })
    }

    pub fn find(&self, table: &BytesById, bytes: &[u8]) -> Option<u32> {
        let is_match = |&id: &u32| table.get(id).is_some_and(|(found, _)| found == bytes);
        self.ids.find(self.hasher.hash_one(Some(bytes)), is_match).copied()
    }
}
