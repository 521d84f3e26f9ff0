//! The stored form of a spec, which pickles hold: a version line, then JSON with its large arrays in base64.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Vocab, VocabBuilder};

pub(super) const HEADER: &[u8] = b"tokenwerk spec 1\n";

/// An array of numbers as the base64 of its little-endian bytes, which keeps every bit of a float.
pub(super) mod packed {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use bytemuck::Pod;

    use super::*;

    const _: () = assert!(cfg!(target_endian = "little"), "stored arrays are little-endian");

    pub fn serialize<T: Pod, S: Serializer>(items: &[T], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(bytemuck::cast_slice(items)))
    }

    pub fn deserialize<'de, T: Pod, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
        let bytes = BASE64_STANDARD.decode(<&str>::deserialize(deserializer)?).map_err(D::Error::custom)?;
        if bytes.len() % size_of::<T>() != 0 {
            return Err(D::Error::custom("an array is cut short"));
        }
        Ok(bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect())
    }
}

pub(super) mod vocab {
    use super::*;

    #[derive(Serialize, Deserialize)]
    struct Stored {
        #[serde(with = "packed")]
        ids: Vec<u32>,
        #[serde(with = "packed")]
        lengths: Vec<u16>,
        #[serde(with = "packed")]
        bytes: Vec<u8>,
        hidden: Vec<u32>,
    }

    pub fn serialize<S: Serializer>(vocab: &Vocab, serializer: S) -> Result<S::Ok, S::Error> {
        let lengths = vocab.iter().map(|(_, token)| token.len() as u16).collect();
        let bytes = vocab.iter().flat_map(|(_, token)| token).copied().collect();
        Stored { ids: vocab.ids().to_vec(), lengths, bytes, hidden: vocab.hidden().to_vec() }.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vocab, D::Error> {
        let stored = Stored::deserialize(deserializer)?;
        if stored.ids.len() != stored.lengths.len() {
            return Err(D::Error::custom("the IDs and the tokens differ in number"));
        }
        let (mut builder, mut rest) = (VocabBuilder::default(), &stored.bytes[..]);
        for (id, len) in stored.ids.into_iter().zip(stored.lengths) {
            let token = rest.split_off(..usize::from(len)).ok_or_else(|| D::Error::custom("a token is cut short"))?;
            builder.push(id, token).map_err(D::Error::custom)?;
        }
        stored.hidden.into_iter().for_each(|id| builder.hide(id));
        builder.build().map_err(D::Error::custom)
    }
}
