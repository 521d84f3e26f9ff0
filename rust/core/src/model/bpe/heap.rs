//! The textbook merge: again and again, join the pair of neighbours that has the first priority.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::Result;
use crate::model::Span;
use crate::tables::memory;

const NONE: u32 = u32::MAX;

/// What two neighbours would become. A lower `priority` goes first.
#[derive(Clone, Copy)]
pub struct Offer {
    pub priority: u32,
    pub id: u32,
}

struct Link {
    previous: u32,
    next: u32,
    /// For this span and the next.
    offer: Option<Offer>,
}

#[derive(Default)]
pub struct Heap {
    links: Vec<Link>,
    /// Priority, then position, so that ties go to the left.
    queue: BinaryHeap<Reverse<u64>>,
    passed_over: Vec<Reverse<u64>>,
}

impl Heap {
    /// Merges `spans` in place, in O(n log n). A merge that `accept` refuses is offered again after the next one.
    pub fn merge(
        &mut self,
        spans: &mut Vec<Span>,
        offer: impl Fn(Span, Span) -> Option<Offer>,
        mut accept: impl FnMut(Span, Span) -> bool,
    ) -> Result<()> {
        let Self { links, queue, passed_over } = self;
        let entry = |offer: Offer, at: u32| Reverse(u64::from(offer.priority) << 32 | u64::from(at));
        let len = spans.len() as u32;
        links.clear();
        passed_over.clear();
        memory::reserve(links, spans.len())?;
        queue.try_reserve(2 * spans.len()).map_err(|_| crate::Error::OutOfMemory)?;
        links.extend((0..len).map(|at| Link {
            previous: at.wrapping_sub(1),
            next: at + 1,
            offer: spans.get(at as usize + 1).and_then(|&right| offer(spans[at as usize], right)),
        }));
        queue.extend((0..).zip(&*links).filter_map(|(at, link)| Some(entry(link.offer?, at))));

        while let Some(first) = queue.pop() {
            let at = first.0 as u32;
            let Link { previous, next: right, offer: current } = links[at as usize];
            let Some(taken) = current.filter(|&current| entry(current, at) == first) else { continue };
            if !accept(spans[at as usize], spans[right as usize]) {
                passed_over.push(first);
                continue;
            }
            queue.extend(passed_over.drain(..));
            let next = links[right as usize].next;
            spans[at as usize] = Span { id: taken.id, end: spans[right as usize].end, ..spans[at as usize] };
            links[right as usize].offer = None;
            links[at as usize] = Link { previous, next, offer: None };
            if next < len {
                links[next as usize].previous = at;
            }
            for (left, right) in [(previous, at), (at, next)] {
                if left != NONE && right < len {
                    links[left as usize].offer = offer(spans[left as usize], spans[right as usize]);
                    queue.extend(links[left as usize].offer.map(|offer| entry(offer, left)));
                }
            }
        }

        let (mut at, mut kept) = (0, 0);
        while at < spans.len() {
            spans[kept] = spans[at];
            (at, kept) = (links[at].next as usize, kept + 1);
        }
        spans.truncate(kept);
        Ok(())
    }
}
