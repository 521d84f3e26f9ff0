//! The one place that starts threads. They end with the call, so a `fork` finds no pool or lock to strand.

use std::collections::VecDeque;
use std::panic::resume_unwind;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use crate::Result;
use crate::tables::memory;

/// How far, in jobs for each thread, the work may run ahead of the consumer. This bounds the memory in results.
const LEAD: usize = 4;
/// A thread's stack, and room for its first allocations. The C library aborts if it cannot make those.
const THREAD_BYTES: usize = 8 << 20;

/// The cores that this process may use.
pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// Runs `work` on each job, and hands the results to `consume` in the order of the jobs.
///
/// The calling thread is one of the `threads`, and the only one that runs `consume`. Each thread makes one `state`.
/// The first error in that order ends the run, so `consume` can stop it by returning one.
pub(crate) fn in_order<Job, State, Done: Send>(
    jobs: impl Iterator<Item = Job> + Send,
    threads: usize,
    state: impl Fn() -> State + Sync,
    work: impl Fn(&mut State, Job) -> Result<Done> + Sync,
    consume: impl FnMut(Done) -> Result<()>,
) -> Result<()> {
    in_order_with_lead(LEAD, jobs, threads, state, work, consume)
}

/// As [`in_order`]. Small jobs need a longer `lead`, or one thread's pause would soon stop the others.
pub(crate) fn in_order_with_lead<Job, State, Done: Send>(
    lead: usize,
    jobs: impl Iterator<Item = Job> + Send,
    threads: usize,
    state: impl Fn() -> State + Sync,
    work: impl Fn(&mut State, Job) -> Result<Done> + Sync,
    mut consume: impl FnMut(Done) -> Result<()>,
) -> Result<()> {
    let mut threads = threads.min(jobs.size_hint().1.unwrap_or(usize::MAX));
    while threads > 1 && memory::expect((threads - 1).saturating_mul(THREAD_BYTES)).is_err() {
        threads /= 2;
    }
    let work = |state: &mut State, job| memory::check().and_then(|()| work(state, job));
    if threads <= 1 {
        let mut state = state();
        return jobs.into_iter().try_for_each(|job| consume(work(&mut state, job)?));
    }
    let (jobs, queue) = (Mutex::new(jobs.fuse().enumerate()), Queue::new(lead * threads));
    let run_one = |state: &mut State| {
        let next = lock(&jobs).next();
        queue.finish(next.map(|(index, job)| (index, work(state, job))));
    };
    thread::scope(|scope| {
        for _ in 1..threads {
            let worker = || {
                let (_alarm, mut state) = (CloseOnDrop(&queue, true), state());
                while let Turn::Work = queue.turn(false) {
                    run_one(&mut state);
                }
            };
            // Where the system has no thread to give, the others do its share.
            let _ = thread::Builder::new().spawn_scoped(scope, worker);
        }
        let (_closer, mut state) = (CloseOnDrop(&queue, false), state());
        loop {
            match queue.turn(true) {
                Turn::Consume(result) => consume(result?)?,
                Turn::Work => run_one(&mut state),
                Turn::Leave => return Ok(()),
            }
        }
    })
}

/// Runs two jobs, side by side if that is `wanted` and the system has a thread to give.
pub(crate) fn join<A, B: Send>(wanted: bool, first: impl FnOnce() -> A, second: impl Fn() -> B + Sync) -> (A, B) {
    thread::scope(|scope| {
        let may_spawn = wanted && memory::expect(THREAD_BYTES).is_ok();
        let other = may_spawn.then(|| thread::Builder::new().spawn_scoped(scope, &second).ok()).flatten();
        let first = first();
        (first, other.map_or_else(&second, |other| other.join().unwrap_or_else(|panic| resume_unwind(panic))))
    })
}

/// A panic elsewhere is reported by its own thread, so a poisoned lock is just a lock.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

enum Turn<T> {
    Consume(T),
    Work,
    Leave,
}

struct Queue<T> {
    progress: Mutex<Progress<T>>,
    changed: Condvar,
    lead: usize,
}

struct Progress<T> {
    /// One place for each job that was begun and is not yet consumed.
    results: VecDeque<Option<T>>,
    consumed: usize,
    exhausted: bool,
    closed: bool,
}

impl<T> Queue<T> {
    fn new(lead: usize) -> Self {
        let progress = Progress { results: VecDeque::new(), consumed: 0, exhausted: false, closed: false };
        Self { progress: Mutex::new(progress), changed: Condvar::new(), lead }
    }

    /// Waits until this thread has something to do.
    fn turn(&self, is_consumer: bool) -> Turn<T> {
        let mut progress = lock(&self.progress);
        loop {
            if progress.closed || (progress.exhausted && (!is_consumer || progress.results.is_empty())) {
                return Turn::Leave;
            }
            if is_consumer && let Some(result) = progress.results.front_mut().and_then(Option::take) {
                progress.results.pop_front();
                progress.consumed += 1;
                self.changed.notify_all();
                return Turn::Consume(result);
            }
            if !progress.exhausted && progress.results.len() < self.lead {
                progress.results.push_back(None);
                return Turn::Work;
            }
            progress = self.changed.wait(progress).unwrap_or_else(PoisonError::into_inner);
        }
    }

    /// Ends a turn of work with a job's index and result, or with `None` if no job was left.
    fn finish(&self, done: Option<(usize, T)>) {
        let mut progress = lock(&self.progress);
        match done {
            Some((index, result)) => {
                let place = index - progress.consumed;
                progress.results[place] = Some(result);
            }
            None => {
                progress.results.pop_back();
                progress.exhausted = true;
            }
        }
        self.changed.notify_all();
    }
}

/// Releases every waiting thread: always, or with the flag only in a panic.
struct CloseOnDrop<'a, T>(&'a Queue<T>, bool);

impl<T> Drop for CloseOnDrop<'_, T> {
    fn drop(&mut self) {
        if !self.1 || thread::panicking() {
            lock(&self.0.progress).closed = true;
            self.0.changed.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    #[test]
    fn results_come_in_order_on_any_number_of_threads() {
        for threads in [1, 2, 7] {
            let mut squares = Vec::new();
            let keep = |square| {
                squares.push(square);
                Ok(())
            };
            in_order((0..1000).filter(|_| true), threads, || (), |(), n| Ok(n * n), keep).unwrap();
            assert_eq!(squares, (0..1000).map(|n| n * n).collect::<Vec<_>>());
        }
    }

    #[test]
    fn the_first_error_ends_an_endless_run() {
        let work = |(): &mut (), n| if n < 50 { Ok(n) } else { Err(Error::UnassignedId(n)) };
        assert_eq!(in_order(0.., 3, || (), work, |_| Ok(())), Err(Error::UnassignedId(50)));
    }
}
