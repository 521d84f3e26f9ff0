//! BPE on numbered symbols, for the vocabularies where that is proved to equal the plain merge.

use fearless_simd::Level;
use foldhash::HashMap;

use super::cuts::Cuts;
use super::live::{Live, PARALLEL_TOKENS};
use super::merger::Merger;
use super::order::Order;
use super::pairs::Pairs;
use super::units::Units;
use super::whole_chars::WholeChars;
use crate::model::AllowedVocab;
use crate::spec::{Bpe, Model, Spec};
use crate::tables::memory;
use crate::tables::rows::Rows;
use crate::{Result, parallel};

pub struct Fast {
    level: Level,
    units: Units,
    pairs: Pairs,
    ids: Vec<u32>,
    /// The symbols before this one are units.
    first_merged: usize,
    /// Some if each merged symbol has itself plus this as its ID, which saves reading a large table.
    id_shift: Option<u32>,
    /// Tokens that only a whole piece can become. Merging gives all the others by itself.
    whole_only: HashMap<Box<[u8]>, u32>,
    pub cuts: Option<Cuts>,
}

fn analyse<'a>(level: Level, bpe: &Bpe, allowed: AllowedVocab<'a>) -> Result<Option<(Units, Live<'a>)>> {
    let is_bare = bpe.prefix.is_empty() && bpe.suffix.is_empty();
    let Some(order) = is_bare.then(|| Order::new(bpe, allowed)).flatten() else { return Ok(None) };
    let (units, ids) = Units::new(bpe, allowed);
    Ok(Live::find(level, allowed, &order, &units, ids)?.map(|live| (units, live)))
}

/// Whether what stands in for unknown units is the same before and after merging, and never merges.
fn unknowns_stay_apart(units: &Units, bpe: &Bpe, allowed: AllowedVocab) -> bool {
    let bytes = (0..=255).filter(|_| bpe.byte_fallback).filter_map(|byte| allowed.fallback(&[byte])).flatten();
    units.unknowns_never_merge(bpe, allowed, &bytes.chain(bpe.unknown).collect::<Vec<_>>())
}

/// The live merges as the engine finds them for its own tables. Tests compare them with the fingerprint's.
pub fn tuned_live_merges(spec: &Spec) -> Result<Option<Vec<[u32; 3]>>> {
    let Model::Bpe(bpe) = &spec.model else { return Ok(None) };
    let (level, allowed) = (Level::new(), AllowedVocab { vocab: &spec.vocab, banned: &[] });
    let Some((units, mut live)) = analyse(level, bpe, allowed)? else { return Ok(None) };
    live.merges.sort_unstable_by_key(|merge| merge.merged);
    let ids = live
        .merges
        .iter()
        .map(|merge| [merge.parts[0], merge.parts[1], merge.merged].map(|symbol| live.ids[symbol as usize]));
    Ok(unknowns_stay_apart(&units, bpe, allowed).then(|| ids.collect()))
}

impl Fast {
    pub fn new(level: Level, bpe: &Bpe, allowed: AllowedVocab) -> Result<Option<Self>> {
        let Some((mut units, live)) = analyse(level, bpe, allowed)? else { return Ok(None) };
        let find_whole_chars = || matches!(units, Units::Bytes { .. }).then(|| WholeChars::new(&live.merges)).flatten();
        // Merges would cross a unit that is dropped, and unknown ones may be fused.
        let find_cuts = || match units {
            Units::Bytes { known: None, .. } => Some(Cuts::new(level, &live, bpe.whole_piece, false)),
            Units::Chars { fallback: true, .. } => Some(Cuts::new(level, &live, bpe.whole_piece, true)),
            _ => None,
        };
        let (found, cuts) = parallel::join(live.merges.len() >= PARALLEL_TOKENS, find_whole_chars, find_cuts);
        if let Units::Bytes { whole_chars, .. } = &mut units {
            *whole_chars = found;
        }
        let mut shifts = (0..)
            .zip(&live.ids)
            .skip(live.first_merged)
            .filter(|&(_, &id)| id != 0)
            .map(|(symbol, id)| id.wrapping_sub(symbol));
        // An ID of 0 marks a place with no merge, unless a merge makes that token.
        let zero = allowed.vocab.token(0).unwrap_or_default();
        let has_zero = live.merges.iter().any(|merge| merge.token == zero);
        let id_shift = shifts.next().filter(|&first| !has_zero && shifts.all(|shift| shift == first));
        let whole_only = live.unreachable.into_iter().filter(|_| bpe.whole_piece).map(|(token, id)| (token.into(), id));
        Ok(Some(Self {
            level,
            units,
            pairs: live.pairs,
            id_shift,
            ids: live.ids,
            first_merged: live.first_merged,
            whole_only: whole_only.collect(),
            cuts,
        }))
    }

    /// The characters that some token has before `marker`, if no merge can cross between it and any other.
    pub fn joined_to(&self, marker: char, bpe: &Bpe, allowed: AllowedVocab) -> Option<Vec<char>> {
        let Units::Chars { fallback, .. } = self.units else { return None };
        // Merges would cross a character that is dropped.
        let keeps_unknowns = fallback || (bpe.unknown.is_some() && unknowns_stay_apart(&self.units, bpe, allowed));
        if bpe.whole_piece || !keeps_unknowns || !self.units.knows_all(marker.to_string().as_bytes()) {
            return None;
        }
        let tokens = allowed.vocab.visible().filter_map(|(_, token)| str::from_utf8(token).ok());
        let before =
            tokens.flat_map(|token| token.match_indices(marker).filter_map(|(at, _)| token[..at].chars().next_back()));
        Some(before.collect::<std::collections::BTreeSet<_>>()).filter(|joined| joined.len() <= 32).map(Vec::from_iter)
    }

    /// Replaces `ids` by a row for each piece. A row is empty where the plain path must do the work.
    pub fn encode<'p>(
        &self,
        pieces: impl Iterator<Item = &'p [u8]>,
        merger: &mut Merger,
        ids: &mut Rows<u32>,
    ) -> Result<()> {
        merger.input.clear();
        for piece in pieces {
            memory::reserve(&mut merger.input.items, piece.len() + 16)?;
            let is_whole = !self.whole_only.is_empty() && self.whole_only.contains_key(piece);
            self.units.push(if is_whole { &[] } else { piece }, &mut merger.input);
        }
        ids.clear();
        merger.run(self.level, &self.pairs, ids)?;
        let last_unit = self.first_merged as u32 - 1;
        match self.id_shift {
            Some(shift) => ids.items.iter_mut().for_each(|symbol| {
                let of_unit = self.ids[last_unit.min(*symbol) as usize];
                *symbol = std::hint::select_unpredictable(*symbol > last_unit, symbol.wrapping_add(shift), of_unit);
            }),
            None => ids.items.iter_mut().for_each(|symbol| *symbol = self.ids[*symbol as usize]),
        }
        Ok(())
    }

    /// The tokens that a piece becomes if it equals them: the units, and then from the first merge to the last.
    pub fn whole_tokens<'a>(&self, allowed: AllowedVocab<'a>) -> impl Iterator<Item = (&'a [u8], u32)> {
        let units = self.units.symbols(self.first_merged).filter_map(move |symbol| {
            let id = self.ids[symbol as usize];
            Some((id, allowed.vocab.token(id)?))
        });
        // A place with no live merge has the ID 0.
        let made = self.ids[self.first_merged..].iter().filter(|&&id| id != 0).chain(self.whole_only.values());
        let made = made.filter_map(move |&id| Some((id, allowed.vocab.token(id)?)));
        let is_overruled = |id, token| self.whole_only(token).is_some_and(|whole| whole != id);
        let tokens =
            units.chain(made).filter(move |&(id, token)| self.whole_only.is_empty() || !is_overruled(id, token));
        tokens.map(|(id, token)| (token, id))
    }

    /// Whether the tokens of any piece are its bytes, end to end.
    pub fn is_lossless(&self) -> bool {
        matches!(self.units, Units::Bytes { known: None, .. })
    }

    pub fn whole_only(&self, piece: &[u8]) -> Option<u32> {
        self.whole_only.get(piece).copied()
    }
}
