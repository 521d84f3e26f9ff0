//! A piece as four words, which compare and hash with no loop over its length.

use std::hash::BuildHasher;

use crate::tables::pieces::Pieces;

/// A longer piece seldom comes again.
const MAX_BYTES: usize = 31;

/// The piece's bytes, inverted and then filled up with zeros. UTF-8 has no 0xFF, so each piece has a key of its own,
/// except that all which are too long have the key of all zeros.
#[derive(Clone, Copy, Default, bytemuck::Zeroable)]
pub struct Key(pub [u64; 4]);

/// The bytes that count, by the piece's length.
static MASKS: [[u8; 32]; MAX_BYTES + 2] = {
    let (mut masks, mut len) = ([[0; 32]; _], 1);
    while len <= MAX_BYTES {
        masks[len] = masks[len - 1];
        masks[len][len - 1] = 0xFF;
        len += 1;
    }
    masks
};

impl Key {
    #[inline(always)]
    pub fn of(pieces: &Pieces, piece: u16) -> Self {
        let (bytes, len) = pieces.padded::<32>(piece.into());
        let [a, b, c, d]: [u64; 4] = bytemuck::cast(*bytes);
        let mask: [u64; 4] = bytemuck::cast(MASKS[len.min(MAX_BYTES + 1)]);
        Self([!a & mask[0], !b & mask[1], !c & mask[2], !d & mask[3]])
    }

    #[inline(always)]
    pub fn is_too_long(self) -> bool {
        self.0[0] == 0
    }

    /// Whether both are the key of the same piece.
    #[inline(always)]
    pub fn matches(self, other: Self) -> bool {
        ((0..4).fold(0, |differences, word| differences | (self.0[word] ^ other.0[word])) == 0) & !self.is_too_long()
    }
}

/// A random hash function, so that no text can be made to collide.
#[derive(Clone, Copy)]
pub struct Seed([u64; 4]);

impl Seed {
    pub fn random() -> Self {
        let random = foldhash::quality::RandomState::default();
        Self([0, 1, 2, 3].map(|word| random.hash_one(word)))
    }

    /// Turns into another function, which puts each piece in an unrelated place.
    #[inline]
    pub fn change(&mut self) {
        self.0[0] = fold(self.0[0], self.0[3]).wrapping_add(self.0[2]);
    }

    /// The first sixteen bytes, which are all that most pieces have, pass through both multiplications. After only
    /// one, words that differ in a few letters crowd into the same places under some seeds.
    #[inline(always)]
    pub fn hash(self, Key(key): Key) -> usize {
        let seed = self.0;
        let start = fold(key[0] ^ seed[0], key[1] ^ seed[1]);
        fold(start ^ key[2] ^ seed[2], key[3] ^ seed[3]) as usize
    }
}

#[inline(always)]
fn fold(left: u64, right: u64) -> u64 {
    let product = u128::from(left) * u128::from(right);
    (product >> 64) as u64 ^ product as u64
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn similar_words_spread_as_random_places_would_under_every_seed() {
        let word = |number: u64| (0..3).fold(0, |bytes, place| bytes << 8 | (97 + number / 26u64.pow(place) % 26));
        let mut seed = Seed::random();
        for round in 0..200 {
            if round % 2 == 0 {
                seed = Seed::random()
            } else {
                seed.change()
            }
            let place = |number| seed.hash(Key([!word(number) & 0xFF_FFFF, 0, 0, 0])) % (1 << 15);
            // Random places would leave 1,130 of the words without one of their own, give or take 30.
            let crowded_out = 9000 - HashSet::<_>::from_iter((0..9000).map(place)).len();
            assert!(crowded_out < 1500, "{crowded_out}");
        }
    }
}
