//! The one pool of threads that runs groups.
//!
//! The caller takes part, so a launch never waits for a worker to wake. Each thread starts on its own
//! share of the groups, which keeps repeated launches in the same caches, and then helps with the others.
//! Idle workers spin briefly before they sleep.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};
use std::sync::{Condvar, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};
use std::{hint, ptr, thread};

use smallvec::SmallVec;

use super::scratch::with_scratch;
use crate::device::DeviceResult;
use crate::device::fork::Process;
use crate::device::source::setting;

/// The operations that make one more thread worth its coordination.
const WORK_PER_THREAD: u64 = 30_000;
const CHUNKS_PER_THREAD: u64 = 16;
const SPIN: Duration = Duration::from_micros(100);
const STACK_BYTES: usize = 8 << 20;
const MAX_THREADS: usize = 1024;

/// Runs a range of groups with the thread's scratch memory.
type Task<'a> = dyn Fn(Range<u64>, *mut c_void) + Sync + 'a;

/// The threads that a launch may use: `WARPWRIGHT_NUM_THREADS`, or else those that the process may use.
pub fn thread_count() -> usize {
    static COUNT: OnceLock<usize> = OnceLock::new();
    *COUNT.get_or_init(|| {
        let chosen = setting("WARPWRIGHT_NUM_THREADS").and_then(|count| count.trim().parse().ok());
        chosen
            .or_else(|| thread::available_parallelism().ok())
            .map_or(1, usize::from)
            .min(MAX_THREADS)
    })
}

/// Runs `task` once for each of the groups, which together do about `work` operations.
#[inline]
pub(super) fn run(
    groups: u64,
    work: u64,
    scratch_bytes: usize,
    task: &Task<'_>,
) -> DeviceResult<()> {
    let threads = groups.min(work / WORK_PER_THREAD).min(thread_count() as u64);
    with_scratch(scratch_bytes, |scratch| match threads {
        0 | 1 => task(0..groups, scratch),
        _ => Pool::of_this_process().run(&Job::new(task, groups, threads, scratch_bytes), scratch),
    })
}

struct Job<'a> {
    task: &'a Task<'a>,
    shares: SmallVec<[Share; 8]>,
    chunk: u64,
    scratch_bytes: usize,
}

/// Groups that nobody has started, on a cache line of their own.
#[repr(align(64))]
struct Share {
    next: AtomicU64,
    end: u64,
}

impl<'a> Job<'a> {
    fn new(task: &'a Task<'a>, groups: u64, threads: u64, scratch_bytes: usize) -> Self {
        let start = |thread: u64| thread * (groups / threads) + thread.min(groups % threads);
        let shares = (0..threads)
            .map(|thread| Share { next: start(thread).into(), end: start(thread + 1) })
            .collect();
        Self { task, shares, chunk: groups.div_ceil(threads * CHUNKS_PER_THREAD), scratch_bytes }
    }

    /// Takes chunks until there are none, beginning with the share of `thread`.
    fn chunks(&self, thread: usize) -> impl Iterator<Item = Range<u64>> {
        let (before, from) = self.shares.split_at(thread);
        from.iter().chain(before).flat_map(|share| {
            std::iter::from_fn(|| {
                let first = share.next.fetch_add(self.chunk, Relaxed);
                (first < share.end).then(|| first..share.end.min(first + self.chunk))
            })
        })
    }
}

struct Pool {
    process: Process,
    /// The job on offer, or null. Its owner does not return while a worker is `inside`.
    job: AtomicPtr<Job<'static>>,
    /// Held by the job's owner.
    turn: Mutex<()>,
    /// Counts the jobs offered.
    offers: AtomicUsize,
    inside: AtomicUsize,
    offered: Signal,
    emptied: Signal,
}

impl Pool {
    /// A forked child has none of its parent's workers, so it starts a pool of its own.
    fn of_this_process() -> &'static Self {
        static POOL: AtomicPtr<Pool> = AtomicPtr::new(ptr::null_mut());
        loop {
            let known = POOL.load(SeqCst);
            // SAFETY: pools are never freed.
            if let Some(pool) = unsafe { known.as_ref() }.filter(|pool| pool.process.is_current()) {
                return pool;
            }
            let pool: &'static Self = Box::leak(Box::new(Self::new()));
            if POOL.compare_exchange(known, ptr::from_ref(pool).cast_mut(), SeqCst, SeqCst).is_ok()
            {
                pool.start_workers();
            }
        }
    }

    fn new() -> Self {
        Self {
            process: Process::current(),
            job: AtomicPtr::default(),
            turn: Mutex::default(),
            offers: AtomicUsize::default(),
            inside: AtomicUsize::default(),
            offered: Signal::default(),
            emptied: Signal::default(),
        }
    }

    fn start_workers(&'static self) {
        for number in 1..thread_count() {
            let worker =
                thread::Builder::new().name(format!("warpwright-{number}")).stack_size(STACK_BYTES);
            // The share of a worker that cannot start is done by the others.
            let _ = worker.spawn(move || self.serve(number));
        }
    }

    /// While another caller has the workers, works alone and asks again after each chunk.
    fn run(&self, job: &Job<'_>, scratch: *mut c_void) {
        let mut turn = None;
        for groups in job.chunks(0) {
            if turn.is_none() {
                turn = self.turn.try_lock().ok().inspect(|_| self.offer(job));
            }
            (job.task)(groups, scratch);
        }
        if turn.is_some() {
            self.job.store(ptr::null_mut(), SeqCst);
            self.emptied.wait_until(|| self.inside.load(SeqCst) == 0);
        }
    }

    fn offer(&self, job: &Job<'_>) {
        self.job.store(ptr::from_ref(job).cast_mut().cast(), SeqCst);
        self.offers.fetch_add(1, SeqCst);
        self.offered.notify();
    }

    fn serve(&self, number: usize) {
        let mut seen = 0;
        loop {
            self.offered.wait_until(|| self.offers.load(SeqCst) != seen);
            seen = self.offers.load(SeqCst);
            self.inside.fetch_add(1, SeqCst);
            // SAFETY: the owner withdraws its job and then waits until nobody is inside.
            let job = unsafe { self.job.load(SeqCst).as_ref() };
            if let Some(job) = job.filter(|job| number < job.shares.len()) {
                // Without scratch memory, this worker leaves its share to the others.
                let _ = with_scratch(job.scratch_bytes, |scratch| {
                    job.chunks(number).for_each(|groups| (job.task)(groups, scratch));
                });
            }
            if self.inside.fetch_sub(1, SeqCst) == 1 {
                self.emptied.notify();
            }
        }
    }
}

/// A condition variable that costs no system call while its waiters still spin.
#[derive(Default)]
struct Signal {
    sleepers: AtomicUsize,
    lock: Mutex<()>,
    wake: Condvar,
}

impl Signal {
    fn wait_until(&self, ready: impl Fn() -> bool) {
        let start = Instant::now();
        while start.elapsed() < SPIN {
            for _ in 0..32 {
                if ready() {
                    return;
                }
                hint::spin_loop();
            }
        }
        let guard = self.lock.lock().unwrap_or_else(PoisonError::into_inner);
        self.sleepers.fetch_add(1, SeqCst);
        drop(self.wake.wait_while(guard, |()| !ready()));
        self.sleepers.fetch_sub(1, SeqCst);
    }

    /// Call after making the condition true.
    fn notify(&self) {
        if self.sleepers.load(SeqCst) > 0 {
            drop(self.lock.lock());
            self.wake.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_group_runs_once_whoever_else_uses_the_pool() {
        let launch = |groups: u64| {
            let runs: Vec<_> = (0..groups).map(|_| AtomicU64::new(0)).collect();
            let task = |range: Range<u64>, scratch: *mut c_void| {
                assert!(!scratch.is_null() && (scratch as usize).is_multiple_of(64));
                range.for_each(|group| _ = runs[group as usize].fetch_add(1, Relaxed));
            };
            run(groups, u64::MAX, 100, &task).unwrap();
            assert!(runs.iter().all(|count| count.load(Relaxed) == 1));
        };
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (1..300).for_each(launch));
            }
        });
    }

    #[test]
    fn a_small_launch_stays_on_the_calling_thread() {
        let caller = thread::current().id();
        run(1000, 1000, 0, &|groups, _| {
            assert_eq!((groups, thread::current().id()), (0..1000, caller))
        })
        .unwrap();
    }
}
