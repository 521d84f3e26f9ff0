//! Finding the break at which a budget runs out, in few counts.

use std::ops::Range;

use crate::Result;

/// Positions at which a text may be cut.
pub trait Places {
    fn first(&self, within: Range<usize>) -> Option<usize>;
    fn last(&self, within: Range<usize>) -> Option<usize>;
}

/// A cut, and the tokens of the text that it keeps.
#[derive(Debug, Clone, Copy)]
pub struct Cut {
    pub at: usize,
    pub tokens: usize,
}

/// A cut that is within the budget and one that is out of the question, in either order.
#[derive(Debug, Clone, Copy)]
pub struct Bracket {
    pub fits: Cut,
    pub over: Cut,
}

impl Bracket {
    /// Moves the two cuts together until none of `places` lies between them.
    ///
    /// Counts grow about evenly, so each guess is interpolated. A side that stays put loses weight, which keeps an
    /// uneven text from making the steps small (the Illinois rule).
    pub fn narrow(
        &mut self,
        places: &impl Places,
        budget: usize,
        mut count: impl FnMut(usize) -> Result<usize>,
    ) -> Result<()> {
        let distance = |cut: Cut| (cut.tokens as f64 - budget as f64 - 0.5).abs();
        let (mut spare, mut excess, mut fitted) = (distance(self.fits), distance(self.over), None);
        let forwards = self.fits.at < self.over.at;
        // The positions between the cuts that have not been searched.
        let (mut low, mut high) = (self.fits.at.min(self.over.at) + 1, self.fits.at.max(self.over.at));
        while low < high {
            let step = (self.over.at as f64 - self.fits.at as f64) * spare / (spare + excess);
            let guess = self.fits.at.saturating_add_signed(step as isize).clamp(low, high - 1);
            // A place, and the span around it that has no other.
            let found = if forwards {
                let earlier = places.last(low..guess + 1).map(|at| (at, at..guess + 1));
                earlier.or_else(|| places.first(guess + 1..high).map(|at| (at, low..at + 1)))
            } else {
                let later = places.first(guess..high).map(|at| (at, guess..at + 1));
                later.or_else(|| places.last(low..guess).map(|at| (at, at..high)))
            };
            let Some((at, searched)) = found else { break };
            let cut = Cut { at, tokens: count(at)? };
            let fits = cut.tokens <= budget;
            (low, high) = if fits == forwards { (searched.end, high) } else { (low, searched.start) };
            let fade = if fitted.replace(fits) == Some(fits) { 0.5 } else { 1.0 };
            if fits {
                (self.fits, spare, excess) = (cut, distance(cut), excess * fade);
            } else {
                (self.over, spare, excess) = (cut, spare * fade, distance(cut));
            }
        }
        Ok(())
    }
}
