//! Which pieces become one token: the content of a model's index. All of it comes from the vocabulary.

use super::marker::{MARKER_BYTES, unmark};
use super::{Kind, Model, Work};
use crate::tables::index::Index;
use crate::tables::rows::Rows;
use crate::{Result, spec};

/// Trying a longer token would take time, and few pieces are so long.
const TRIED_BYTES: usize = 48;

/// Fills the model's index. It must be settled by then what a space stands for.
pub fn build_index(model: &mut Model) -> Result<()> {
    let mut index = Index::with_capacity(model.spec.vocab.len())?;
    let mut add = |tokens: &mut dyn Iterator<Item = (&[u8], u32)>| match model.spaces_are_markers {
        true => index.extend(tokens.filter_map(|(token, id)| Some((unmark(token)?, id)))),
        false => index.extend(tokens),
    };
    match &model.kind {
        // The search for the live merges has shown which tokens merging reaches.
        Kind::Bpe(_, Some(fast)) => add(&mut fast.whole_tokens(model.allowed_vocab()))?,
        _ => add(&mut tried(model))?,
    }
    model.index = index;
    Ok(())
}

/// The words of the vocabulary that become one token, found by running the model on each.
fn tried(model: &Model) -> impl Iterator<Item = (&[u8], u32)> {
    let (mut work, mut ids) = (Work::default(), Rows::default());
    let suffix = if let spec::Model::Bpe(bpe) = &model.spec.model { bpe.suffix.as_bytes() } else { &[] };
    let prefix = if model.spaces_are_markers { MARKER_BYTES } else { &[] };
    let words = model.allowed_vocab().iter().filter_map(move |(_, token)| token.strip_suffix(suffix));
    let is_piece = |word: &[u8]| (1..=TRIED_BYTES).contains(&word.len()) && str::from_utf8(word).is_ok();
    words.filter(move |word| word.starts_with(prefix) && is_piece(word)).filter_map(move |word| {
        // A word that fails is left out, and the same piece in a text then reports why.
        model.encode_marked([word].into_iter(), &mut work, &mut ids).ok()?;
        if let [id] = ids.items[..] { Some((word, id)) } else { None }
    })
}
