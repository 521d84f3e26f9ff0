//! Decoding one ID at a time.

use std::mem::take;

use super::filter::{Progress, Stretch};
use super::token_decoder::TokenPosition;
use super::{Decoder, Opening, Skip};
use crate::Result;

/// The state of a text that is being decoded. Every call takes the decoder that the stream was made with.
///
/// Its pieces join to [`Decoder::decode`], with U+FFFD for bytes that are not UTF-8.
#[derive(Clone)]
pub struct Stream {
    skip: Skip,
    first: bool,
    opening: Opening,
    /// The rest of the latest token if another follows, and if none does.
    if_followed: Vec<u8>,
    if_last: Vec<u8>,
    filters: Vec<Progress>,
    /// The start of a character that later bytes may complete.
    partial: Vec<u8>,
}

impl Stream {
    /// A stream at the start of a text.
    pub fn new(decoder: &Decoder, skip: Skip) -> Self {
        let (opening, filters) = (Opening::new(&decoder.plan), decoder.plan.start());
        let (if_followed, if_last, partial) = Default::default();
        Self { skip, first: true, opening, if_followed, if_last, filters, partial }
    }

    /// The text that this ID settles. After an unassigned ID is refused, the stream can go on.
    pub fn push(&mut self, decoder: &Decoder, id: u32) -> Result<String> {
        if decoder.kept(id, self.skip)?.is_none() {
            return Ok(String::new());
        }
        let mut token = decoder.placed(id, TokenPosition { first: self.first, last: false })?;
        let mut bytes = take(&mut self.if_followed);
        if decoder.plan.depends_on(TokenPosition { first: false, last: true }) {
            let mut as_last = decoder.placed(id, TokenPosition { first: self.first, last: true })?;
            let shared = token.iter().zip(&as_last).take_while(|(a, b)| a == b).count();
            (self.if_followed, self.if_last) = (token.split_off(shared), as_last.split_off(shared));
        }
        self.first &= decoder.plan.stays_first(&token);
        bytes.append(&mut token);
        let stretch = decoder.stretch_of(id, &mut self.opening)?;
        self.settle(decoder, bytes, stretch)
    }

    /// The text that was held back. The stream then starts a new text.
    pub fn finish(&mut self, decoder: &Decoder) -> Result<String> {
        let mut ended = std::mem::replace(self, Self::new(decoder, self.skip));
        let bytes = take(&mut ended.if_last);
        ended.settle(decoder, bytes, Stretch::End)
    }

    fn settle(&mut self, decoder: &Decoder, bytes: Vec<u8>, stretch: Stretch) -> Result<String> {
        self.partial.append(&mut decoder.plan.filter(bytes, &mut self.filters, stretch)?);
        let tail = self.partial.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let may_complete =
            stretch != Stretch::End && str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
        let settled = self.partial.len() - if may_complete { tail.len() } else { 0 };
        let text = String::from_utf8_lossy(&self.partial[..settled]).into_owned();
        self.partial.drain(..settled);
        Ok(text)
    }
}
