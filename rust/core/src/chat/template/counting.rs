//! Counts one output after another, and encodes only what has changed.
//!
//! Each request of a conversation is rendered in full, since a template may rewrite earlier turns. Its text is then
//! compared with the one before, and counting goes on from the last seam in the part that they share.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use super::rendered::{Rendered, common_start};
use super::shield::{Shield, Sightings, check_refused};
use crate::spec::AddedToken;
use crate::{Input, Policy, Result, Tokenizer};

/// About how many bytes lie between two seams at which the count is kept.
const STRIDE: usize = 512;

pub struct Recounter<'a> {
    tokenizer: &'a Tokenizer,
    shield: &'a Shield,
    latest: Option<Rendered>,
    /// Seams of the latest output, each with the number of tokens before it.
    seams: Vec<(usize, usize)>,
    sightings: RefCell<Sightings>,
}

impl<'a> Recounter<'a> {
    pub fn new(tokenizer: &'a Tokenizer, shield: &'a Shield) -> Self {
        Self { tokenizer, shield, latest: None, seams: Vec::new(), sightings: RefCell::default() }
    }

    pub fn count(&mut self, rendered: Rendered) -> Result<usize> {
        let (tokenizer, text, policy) = (self.tokenizer, rendered.text.as_str(), Policy::allow_all());
        let next_seam = |within| tokenizer.seams(text.into(), &policy, within).next();
        let shared = self.latest.as_ref().map_or(0, |latest| shared_start(latest, &rendered));
        while self.seams.pop_if(|&mut (at, _)| at > shared || next_seam(at..at + 1).is_none()).is_some() {}
        let (mut start, mut total) = self.seams.last().copied().unwrap_or_default();
        let gate = |token: &AddedToken, range: Range<usize>| {
            self.shield.admits(token, rendered.guard(range), &BTreeSet::new(), &mut self.sightings.borrow_mut())
        };
        let mut encoder = tokenizer.encoder();
        loop {
            let seam = next_seam(start + STRIDE..text.len());
            total += encoder.count(Input::shielded(text, &gate).slice(start..seam.unwrap_or(text.len())), &policy)?;
            let Some(seam) = seam else { break };
            start = seam;
            self.seams.push((seam, total));
        }
        if self.sightings.borrow().show_a_leak() {
            total = self.shield.count(tokenizer, &rendered)?;
        }
        check_refused(tokenizer, &self.sightings.borrow())?;
        self.latest = Some(rendered);
        Ok(total)
    }
}

/// The length of the start in which both have the same text from the same sources.
fn shared_start(left: &Rendered, right: &Rendered) -> usize {
    if !Rc::ptr_eq(&left.sources, &right.sources) {
        return 0;
    }
    let same = left.runs.iter().zip(&right.runs).take_while(|(left, right)| left == right).count();
    let end = match (left.runs.get(same), right.runs.get(same)) {
        (Some(left), Some(right)) if left.origin == right.origin => left.end.min(right.end),
        _ => same.checked_sub(1).map_or(0, |last| left.runs[last].end),
    };
    common_start(&left.text, &right.text).min(end as usize)
}
