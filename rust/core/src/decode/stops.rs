//! Ends a text that arrives in parts at the first of some strings.

use std::sync::Arc;

use crate::Result;
use crate::error::argument;

/// A string to stop at, with the table by which Knuth, Morris and Pratt search for it.
struct Stop {
    text: String,
    /// For each of its starts, the length of the longest shorter one that this start ends with.
    fallbacks: Vec<usize>,
}

impl Stop {
    fn new(text: String) -> Self {
        let mut stop = Self { fallbacks: vec![0; text.len()], text };
        for at in 1..stop.text.len() {
            stop.fallbacks[at] = stop.advance(stop.fallbacks[at - 1], stop.text.as_bytes()[at]);
        }
        stop
    }

    /// How much of the string a text ends with, if it had `matched` bytes of it before it got one more.
    #[inline]
    fn advance(&self, mut matched: usize, byte: u8) -> usize {
        let bytes = self.text.as_bytes();
        while matched > 0 && bytes[matched] != byte {
            matched = self.fallbacks[matched - 1];
        }
        matched + usize::from(bytes[matched] == byte)
    }
}

/// Passes text on until it holds a stop string, and holds back only what could begin one.
#[derive(Clone, Default)]
pub struct Stopper {
    stops: Arc<[Stop]>,
    /// For each string, how many of its bytes the text ends with.
    matched: Vec<usize>,
    held: String,
    found: Option<usize>,
}

impl Stopper {
    /// With no strings, it passes everything on at once.
    pub fn new(stops: Vec<String>) -> Result<Self> {
        if stops.iter().any(String::is_empty) {
            return Err(argument!(["stop"] " holds an empty string, which would end every text at its start"));
        }
        Ok(Self { matched: vec![0; stops.len()], stops: stops.into_iter().map(Stop::new).collect(), ..Self::default() })
    }

    /// The string that has ended the text, if one has.
    pub fn stopped_at(&self) -> Option<&str> {
        self.found.map(|index| self.stops[index].text.as_str())
    }

    /// The text that is now known to come before any stop. Of the strings that `text` completes, the first to start wins.
    pub fn push(&mut self, mut text: String) -> String {
        if self.found.is_some() {
            return String::new();
        }
        let mut first: Option<(usize, usize)> = None;
        for (index, (stop, matched)) in self.stops.iter().zip(&mut self.matched).enumerate() {
            let end = text.bytes().position(|byte| {
                *matched = stop.advance(*matched, byte);
                *matched == stop.text.len()
            });
            let found = end.map(|end| (self.held.len() + end + 1 - stop.text.len(), index));
            first = first.into_iter().chain(found).min();
        }
        let pending = self.matched.iter().copied().max().unwrap_or(0);
        if self.held.is_empty() && pending == 0 {
            return text;
        }
        self.held.push_str(&text);
        self.found = first.map(|(_, index)| index);
        // A string starts with a whole character, so neither cut falls inside one.
        let settled = first.map_or(self.held.len() - pending, |(start, _)| start);
        text.clear();
        text.push_str(self.held.drain(..settled).as_str());
        text
    }

    /// The text that was held back, now that no more will follow.
    pub fn finish(&mut self) -> String {
        let held = std::mem::take(&mut self.held);
        if self.found.is_some() { String::new() } else { held }
    }

    /// Makes ready for a new text.
    pub fn restart(&mut self) {
        self.matched.fill(0);
        self.held.clear();
        self.found = None;
    }
}
