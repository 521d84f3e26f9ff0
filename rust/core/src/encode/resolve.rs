//! From a batch of pieces to their IDs: the short cache, then the long one, and the model for what is left.

use fearless_simd::{Level, dispatch};

use crate::Result;
use crate::cache::{self, Found, LongCache, Shared, ShortCache};
use crate::model::{Model, Work};
use crate::tables::memory;
use crate::tables::pieces::Pieces;
use crate::tables::rows::Rows;

/// Where IDs go: a list, or a count.
pub trait Output {
    fn reserve(&mut self, _more: usize) -> Result<()> {
        Ok(())
    }

    /// Adds the first `len` IDs of `source`, for which room must have been reserved.
    fn put(&mut self, source: &[u32], len: usize);

    fn append(&mut self, ids: &[u32]) -> Result<()> {
        self.reserve(ids.len())?;
        self.put(ids, ids.len());
        Ok(())
    }
}

/// A copy of this fixed size costs less than a call to `memcpy`.
const SHORT_COPY: usize = 16;

impl Output for &mut Vec<u32> {
    #[inline]
    fn reserve(&mut self, more: usize) -> Result<()> {
        memory::reserve(self, more + SHORT_COPY)
    }

    #[inline(always)]
    fn put(&mut self, source: &[u32], len: usize) {
        let end = self.len() + len;
        match source.first_chunk::<SHORT_COPY>() {
            Some(chunk) if len <= SHORT_COPY => self.extend_from_slice(chunk),
            _ => self.extend_from_slice(&source[..len]),
        }
        self.truncate(end);
    }
}

impl Output for &mut usize {
    #[inline(always)]
    fn put(&mut self, _: &[u32], len: usize) {
        **self += len;
    }
}

/// A piece that the short cache missed.
struct Probe {
    hash: u32,
    source: Source,
}

#[derive(Clone, Copy)]
enum Source {
    /// A place in the long cache.
    Cache(u32),
    Job(u32),
}

/// A piece for the model.
#[derive(Clone, Copy)]
struct Job {
    piece: usize,
    hash: u32,
}

pub struct Resolver {
    short: ShortCache,
    long: LongCache,
    revision: usize,
    /// Too large to pass through a small thread's stack.
    found: Box<Found>,
    probes: Vec<Probe>,
    jobs: Vec<Job>,
    /// The latest job with each hash, so that a word that is new but comes often is worked out once. May be stale.
    latest_jobs: [u16; 1024],
    pub results: Rows<u32>,
    pub work: Work,
}

impl Resolver {
    pub fn new(shared: &Shared) -> Result<Self> {
        let (probes, jobs, results, work) = Default::default();
        let found = bytemuck::try_zeroed_box().map_err(|()| crate::Error::OutOfMemory)?;
        let (revision, short, long) = (cache::revision(), ShortCache::new(shared)?, LongCache::new()?);
        Ok(Self { short, long, revision, found, probes, jobs, latest_jobs: [0; _], results, work })
    }

    pub fn resolve(&mut self, level: Level, model: &Model, pieces: &Pieces, out: &mut impl Output) -> Result<()> {
        if self.revision != cache::revision() {
            (self.revision, self.long) = (cache::revision(), LongCache::new()?);
        }
        self.short.refresh()?;
        let Self { short, long, found, probes, jobs, latest_jobs, results, work, .. } = self;
        let (hit_ids, misses) = dispatch!(level, _ => short.look_up(pieces, found));
        let (ids, misses) = (&found.ids, &found.misses[..misses]);
        if misses.is_empty() {
            return out.append(&ids[..hit_ids]);
        }

        probes.clear();
        probes.extend(
            misses
                .iter()
                .map(|miss| Probe { hash: long.hash(pieces.get(miss.piece.into())), source: Source::Cache(0) }),
        );
        probes.iter_mut().for_each(|probe| probe.source = Source::Cache(long.place(probe.hash)));
        jobs.clear();
        for (miss, Probe { hash, source }) in misses.iter().zip(&mut *probes) {
            let piece = pieces.get(miss.piece.into());
            if let Source::Cache(place) = *source
                && long.holds(place, piece)
            {
                continue;
            }
            let (hash, latest) = (*hash, &mut latest_jobs[*hash as usize % 1024]);
            if !jobs.get(usize::from(*latest)).is_some_and(|job| job.hash == hash && pieces.get(job.piece) == piece) {
                *latest = jobs.len() as u16;
                jobs.push(Job { piece: miss.piece.into(), hash });
            }
            *source = Source::Job((*latest).into());
        }
        if !jobs.is_empty() {
            model.encode(jobs.iter().map(|job| pieces.get(job.piece)), work, results)?;
        }

        let missed = probes.iter().map(|probe| match probe.source {
            Source::Cache(place) => long.ids(place),
            Source::Job(job) => {
                let span = results.span(job as usize);
                (&results.items[span.start..], span.len())
            }
        });
        out.reserve(hit_ids + missed.clone().map(|(_, len)| len).sum::<usize>())?;
        let mut done = 0;
        for (miss, (source, len)) in misses.iter().zip(missed) {
            out.put(&ids[done..], usize::from(miss.at) - done);
            out.put(source, len);
            done = miss.at.into();
        }
        out.put(&ids[done..], hit_ids - done);

        // A piece that found no room in the short cache may find some after that has grown.
        for (miss, probe) in misses.iter().zip(&*probes) {
            if let Source::Cache(place) = probe.source {
                let (source, len) = long.ids(place);
                short.insert(pieces, miss.piece.into(), &source[..len], false);
            }
        }
        for (job, ids) in jobs.iter().zip(results.iter()) {
            if !short.insert(pieces, job.piece, ids, true) {
                long.insert(job.hash, pieces.get(job.piece), ids);
            }
        }
        Ok(())
    }
}
