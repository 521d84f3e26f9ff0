//! From a batch of pieces to their IDs: the vocabulary's index, then the call's cache, and the model for what is left.

use fearless_simd::{Level, dispatch};

use super::output::Output;
use crate::cache::{Cache, Entry, Hold, Key, MAX_IDS, Recent, View};
use crate::model::{Model, Words, Work};
use crate::tables::index::Found;
use crate::tables::memory::{self, prefetch_address};
use crate::tables::pieces::Pieces;
use crate::tables::rows::Rows;
use crate::{Error, Result};

/// How many pieces ahead of its lookup an entry of the cache is prefetched.
const AHEAD: usize = 16;

/// Where a piece's IDs are in [`Resolver::ids`].
#[derive(Clone, Copy, Default)]
struct IdRange {
    start: u32,
    len: u32,
}

/// A piece that has a number among the recent ones, and no IDs yet.
#[derive(Clone, Copy, Default)]
struct Job {
    piece: u16,
    number: u16,
}

pub struct Resolver {
    /// Too large to pass through a small thread's stack.
    found: Box<Found>,
    recent: Recent,
    /// The cache of a call that is known or has proved to be long. With one, the recent pieces are those of one batch.
    hold: Option<Hold>,
    /// The IDs of the recent pieces, and of those that the cache had for this batch.
    ids: Vec<u32>,
    places_by_number: Vec<IdRange>,
    places_by_miss: Vec<IdRange>,
    /// The misses that the cache lacks too, each with its number among the recent pieces.
    unknown: Vec<[u16; 2]>,
    jobs: Vec<Job>,
    pub results: Rows<u32>,
    pub work: Work,
    /// The running sum, for a model that takes [`Words`].
    pub sum: f64,
    /// How many pieces have had to be worked out, because neither the index nor a cache knew them.
    pub new_pieces: usize,
}

impl Resolver {
    /// With a `lasting` cache, what it learns outlives each call.
    pub fn new(lasting: Option<Cache>) -> Result<Self> {
        let (ids, places_by_number, places_by_miss, unknown, jobs, results, work) = Default::default();
        let found = bytemuck::try_zeroed_box().map_err(|()| Error::OutOfMemory)?;
        let (recent, hold, sum) = (Recent::new()?, lasting.map(Hold::new), 0.0);
        Ok(Self {
            found,
            recent,
            hold,
            ids,
            places_by_number,
            places_by_miss,
            unknown,
            jobs,
            results,
            work,
            sum,
            new_pieces: 0,
        })
    }

    /// Takes the cache of a long call, unless a lasting one is in use.
    pub fn share(&mut self, cache: &Cache) {
        self.hold.get_or_insert_with(|| Hold::new(cache.clone()));
    }

    /// Ends a call. This takes the same short time however much the call has learned, apart from freeing its table.
    #[inline]
    pub fn forget(&mut self, keeps_cache: bool) {
        self.forget_recent();
        if !keeps_cache {
            self.hold = None;
        }
    }

    #[inline]
    fn forget_recent(&mut self) {
        self.recent.forget();
        self.ids.clear();
    }

    pub fn resolve(&mut self, level: Level, model: &Model, pieces: &Pieces, out: &mut impl Output) -> Result<()> {
        let misses = dispatch!(level, simd => model.index().look_up(simd, pieces, &mut self.found));
        if misses > 0 {
            // After an error, some recent pieces have no IDs.
            self.resolve_misses(level, model, pieces, misses).inspect_err(|_| self.forget_recent())?;
        }
        if let Some(words) = model.words() {
            return self.put_words(model, words, pieces, misses, out);
        }
        let (hits, places) = (&self.found.ids, &self.places_by_miss[..misses]);
        out.reserve(pieces.count - misses + places.iter().map(|place| place.len as usize).sum::<usize>())?;
        let mut done = 0;
        for (&miss, place) in self.found.misses.iter().zip(places) {
            out.put(&hits[done..], usize::from(miss) - done);
            out.put(&self.ids[place.start as usize..], place.len as usize);
            done = usize::from(miss) + 1;
        }
        out.put(&hits[done..], pieces.count - done);
        Ok(())
    }

    /// Gives each piece that the index missed a place.
    fn resolve_misses(&mut self, level: Level, model: &Model, pieces: &Pieces, misses: usize) -> Result<()> {
        if self.hold.is_none() && self.recent.is_full() {
            self.hold = Some(Hold::new(Cache::default()));
        }
        if self.hold.is_some() {
            self.forget_recent();
        }
        let Self { found, recent, hold, ids, places_by_number, places_by_miss, unknown, jobs, results, work, .. } =
            self;
        let table = hold.as_mut().map(Hold::table).transpose()?.flatten();
        let misses = &found.misses[..misses];
        let places_by_miss = at_least(places_by_miss, misses.len())?;
        let mut unknown = at_least(unknown, misses.len())?;
        match table {
            Some(table) => {
                at_least(ids, MAX_IDS * misses.len())?;
                let (taken, left) = dispatch!(level, _ => look_up(table, pieces, misses, ids, places_by_miss, unknown));
                ids.truncate(taken);
                unknown = &mut unknown[..left];
            }
            None => unknown.iter_mut().zip(0..).for_each(|(entry, miss)| entry[0] = miss),
        }

        let (jobs, known) = (at_least(jobs, unknown.len())?, recent.len());
        dispatch!(level, _ => {
            for [miss, number] in &mut *unknown {
                let (piece, next) = (misses[usize::from(*miss)], recent.len());
                // The next piece writes over this job, unless this piece is new.
                jobs[next - known] = Job { piece, number: next as u16 };
                *number = recent.number(pieces, piece) as u16;
            }
        });
        let jobs = &mut jobs[..recent.len() - known];
        self.new_pieces += jobs.len();
        let places_by_number = at_least(places_by_number, recent.len())?;
        work_out(model, pieces, jobs, (work, results), ids, places_by_number)?;
        for &[miss, number] in &*unknown {
            places_by_miss[usize::from(miss)] = places_by_number[usize::from(number)];
        }

        if let Some(table) = table {
            // Merging has pushed the entries out of the nearest cache, and claiming one waits for it.
            jobs.iter().for_each(|job| prefetch_address(table.entry(Key::of(pieces, job.piece))));
            let mut taken = 0;
            for job in &*jobs {
                let (key, place) = (Key::of(pieces, job.piece), places_by_number[usize::from(job.number)]);
                taken += usize::from(table.insert(key, &ids[place.start as usize..][..place.len as usize]));
            }
            hold.iter_mut().for_each(|hold| hold.report(jobs.len(), taken));
        }
        Ok(())
    }

    /// Puts out the pieces one by one, and searches from the running sum where a word's tokens could depend on it.
    fn put_words(
        &mut self,
        model: &Model,
        words: &Words,
        pieces: &Pieces,
        misses: usize,
        out: &mut impl Output,
    ) -> Result<()> {
        let Self { found, ids, places_by_miss, work, .. } = self;
        let mut misses = found.misses[..misses].iter().zip(&*places_by_miss).peekable();
        let (mut sum, mut marked) = (self.sum as f32, Vec::new());
        for piece in 0..pieces.count {
            let (source, len) = match misses.next_if(|&(&miss, _)| usize::from(miss) == piece) {
                Some((_, place)) => (&ids[place.start as usize..], place.len as usize),
                None => (&found.ids[piece..], 1),
            };
            if let Some(next) = words.sum_after(sum, &source[..len]) {
                out.reserve(len)?;
                out.put(source, len);
                sum = next;
            } else {
                let (mut exact, word) = (sum.into(), model.marked(pieces.get(piece), &mut marked)?);
                let spans = model.spans_from(model.allowed_vocab(), word, &mut exact, work)?;
                out.reserve(spans.len())?;
                spans.iter().for_each(|span| out.put(&[span.id], 1));
                sum = exact as f32;
            }
        }
        self.sum = sum.into();
        Ok(())
    }
}

/// The first `len` items of a buffer, which hold anything.
#[inline]
fn at_least<T: Clone + Default>(buffer: &mut Vec<T>, len: usize) -> Result<&mut [T]> {
    if buffer.len() < len {
        memory::reserve(buffer, len - buffer.len())?;
        buffer.resize(len, T::default());
    }
    Ok(&mut buffer[..len])
}

/// Copies what the cache has to `ids`, and lists the rest in `unknown`. Says how many IDs and unknown pieces those are.
#[inline(always)]
fn look_up(
    table: View,
    pieces: &Pieces,
    misses: &[u16],
    ids: &mut [u32],
    places: &mut [IdRange],
    unknown: &mut [[u16; 2]],
) -> (usize, usize) {
    #[inline(always)]
    fn ask<'a>(table: View<'a>, pieces: &Pieces, piece: u16) -> &'a Entry {
        let entry = table.entry(Key::of(pieces, piece));
        prefetch_address(entry);
        entry
    }
    let mut asked = [ask(table, pieces, misses[0]); AHEAD];
    asked.iter_mut().zip(misses).skip(1).for_each(|(entry, &piece)| *entry = ask(table, pieces, piece));
    let (mut taken, mut left) = (0, 0);
    for (miss, (&piece, place)) in misses.iter().zip(places).enumerate() {
        let later = ask(table, pieces, misses[(miss + AHEAD).min(misses.len() - 1)]);
        let entry = std::mem::replace(&mut asked[miss % AHEAD], later);
        let (found, count) = entry.read(Key::of(pieces, piece));
        ids[taken..taken + MAX_IDS].copy_from_slice(&found);
        *place = IdRange { start: taken as u32, len: count as u32 };
        unknown[left][0] = miss as u16;
        (taken, left) = (taken + count, left + usize::from(count == 0));
    }
    (taken, left)
}

/// Appends the IDs of the new pieces to `ids`, and notes their places. Changes the order of the jobs.
fn work_out(
    model: &Model,
    pieces: &Pieces,
    jobs: &mut [Job],
    (work, results): (&mut Work, &mut Rows<u32>),
    ids: &mut Vec<u32>,
    places: &mut [IdRange],
) -> Result<()> {
    memory::reserve(ids, jobs.len())?;
    let mut left = 0;
    for index in 0..jobs.len() {
        let job = jobs[index];
        if let Some(id) = model.index().get_long(pieces.get(job.piece.into())) {
            places[usize::from(job.number)] = IdRange { start: ids.len() as u32, len: 1 };
            ids.push(id);
        } else {
            jobs.swap(left, index);
            left += 1;
        }
    }
    if left > 0 {
        model.encode(jobs[..left].iter().map(|job| pieces.get(job.piece.into())), work, results)?;
        for (job, bounds) in jobs.iter().zip(results.bounds().windows(2)) {
            let (start, len) = ((ids.len() + bounds[0]) as u32, (bounds[1] - bounds[0]) as u32);
            places[usize::from(job.number)] = IdRange { start, len };
        }
        memory::reserve(ids, results.items.len())?;
        ids.extend_from_slice(&results.items);
    }
    Ok(())
}
