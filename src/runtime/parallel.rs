//! Parallel loops that can be cancelled, survive `fork`, and give the same answer on any number of
//! threads.
//!
//! Kernels use these functions, never rayon's global pool, which deadlocks in a forked child. Work
//! is cut into tasks by the size of the data alone, and results come back in task order. A loop of
//! one task runs on the calling thread, so small calls never start the pool.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::time::{Duration, Instant};

use rayon::prelude::*;

use crate::runtime::error::{Error, Result};

/// How often the calling thread asks whether it should stop.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// How long it stays awake for the last tasks of a loop.
const AWAKE: Duration = Duration::from_micros(200);

/// Steps in a task: enough to dwarf the scheduling, and few enough to share the work evenly and to
/// stop soon when cancelled.
pub const TASK_STEPS: usize = 1 << 17;

/// Worker threads, started on first use. The caller is one of the `threads`.
pub struct Pool {
    threads: usize,
    process: u32,
    workers: OnceLock<Option<rayon::ThreadPool>>,
    /// The workers that have been given a caller's loop.
    busy: AtomicUsize,
}

/// A worker's promise to help with one loop.
struct Shift<'a>(&'a Pool);

impl Drop for Shift<'_> {
    fn drop(&mut self) {
        self.0.busy.fetch_sub(1, Relaxed);
    }
}

impl Pool {
    pub fn new(threads: usize) -> Self {
        Self { threads, process: std::process::id(), workers: OnceLock::new(), busy: 0.into() }
    }

    /// Engages a worker if one is free. A loop would have to wait for any other.
    fn shift(&self) -> Option<Shift<'_>> {
        let is_free = self.busy.fetch_add(1, Relaxed) + 1 < self.threads;
        Some(Shift(self)).filter(|_| is_free)
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Whether this is a forked child's copy, whose threads stayed behind in the parent.
    pub fn is_inherited(&self) -> bool {
        self.process != std::process::id()
    }

    /// `None` when there is one thread, or the system refuses more: the caller then does the work.
    fn workers(&self) -> Option<&rayon::ThreadPool> {
        let start = || {
            let builder = rayon::ThreadPoolBuilder::new().thread_name(|i| format!("rankmix-{i}"));
            (self.threads > 1).then(|| builder.num_threads(self.threads - 1).build().ok())?
        };
        self.workers.get_or_init(start).as_ref()
    }
}

struct Job {
    pool: Arc<Pool>,
    cancelled: AtomicBool,
}

/// What a thread is doing for a job. Only the thread that started the job has a `poll`.
struct Context {
    job: Arc<Job>,
    poll: Option<(fn() -> bool, Instant)>,
}

thread_local! {
    static CONTEXT: RefCell<Option<Context>> = const { RefCell::new(None) };
}

fn with_context<T>(context: Context, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<Context>);
    impl Drop for Restore {
        fn drop(&mut self) {
            CONTEXT.set(self.0.take());
        }
    }
    let _restore = Restore(CONTEXT.replace(Some(context)));
    work()
}

/// Runs `work` as a job on `pool`. `should_stop` is called now and then, on this thread only.
pub fn run_job<T>(pool: Arc<Pool>, should_stop: fn() -> bool, work: impl FnOnce() -> T) -> T {
    let job = Arc::new(Job { pool, cancelled: AtomicBool::new(false) });
    with_context(Context { job, poll: Some((should_stop, Instant::now())) }, work)
}

/// Fails once the job is cancelled. A loop that can outlast a tenth of a second calls this; it costs
/// about as much as reading the clock.
pub fn check() -> Result<()> {
    let due = CONTEXT.with_borrow_mut(|context| {
        let (should_stop, last) = context.as_mut()?.poll.as_mut()?;
        (last.elapsed() >= POLL_INTERVAL).then(|| {
            *last = Instant::now();
            *should_stop
        })
    });
    // Outside the borrow: a signal handler may itself call a kernel.
    let stop = due.is_some_and(|should_stop| should_stop());
    CONTEXT.with_borrow(|context| match context {
        Some(Context { job, .. }) if stop || job.cancelled.load(Relaxed) => {
            job.cancelled.store(true, Relaxed);
            Err(Error::Cancelled)
        }
        _ => Ok(()),
    })
}

/// `check`, at the last `step` of each `period`, for a loop whose steps are cheaper than that.
#[inline(always)]
pub fn check_every(period: usize, step: usize) -> Result<()> {
    if step % period == period - 1 { check() } else { Ok(()) }
}

/// Applies `work` to each task in parallel. Of several errors, the earliest task's is returned.
pub fn map<I: Send, T: Send>(
    tasks: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let slots: Vec<_> = tasks.into_iter().map(|task| Mutex::new((Some(task), None))).collect();
    each(slots.len(), &|index| {
        let mut slot = slots[index].lock().expect("a task runs once");
        slot.1 = slot.0.take().map(&work).transpose()?;
        Ok(())
    })?;
    let result = |slot: Mutex<(_, Option<T>)>| slot.into_inner().ok()?.1;
    Ok(slots.into_iter().map(|slot| result(slot).expect("every task has run")).collect())
}

/// Runs `work` on each of `0..count`. It is not generic, because a copy of rayon's scheduler for
/// every loop takes most of the crate's compile time.
fn each(count: usize, work: &(dyn Fn(usize) -> Result<()> + Sync)) -> Result<()> {
    let checked = |index| check().and_then(|()| work(index));
    let job = CONTEXT.with_borrow(|context| Some(context.as_ref()?.job.clone()));
    let job = job.filter(|_| count > 1);
    let Some((job, workers)) = job.as_ref().and_then(|job| Some((job, job.pool.workers()?))) else {
        return (0..count).try_for_each(checked);
    };
    let on_worker =
        |index| with_context(Context { job: job.clone(), poll: None }, || checked(index));
    if workers.current_thread_index().is_some() {
        let all = (0..count).into_par_iter().with_max_len(1).map(on_worker);
        return all.collect::<Vec<_>>().into_iter().collect();
    }
    // The caller works too. To sleep and be woken would take as long as many a loop does.
    let (next, (sender, receiver)) = (AtomicUsize::new(0), mpsc::channel());
    let take = |work: &dyn Fn(usize) -> Result<()>| {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        let failures =
            indices.take_while(|&at| at < count).filter_map(|at| Some((at, work(at).err()?)));
        failures.min_by_key(|failure| failure.0)
    };
    let mut failures = Vec::new();
    workers.in_place_scope(|scope| {
        for shift in (1..count).map_while(|_| job.pool.shift()) {
            let (take, on_worker, sender) = (&take, &on_worker, sender.clone());
            scope.spawn(move |_| {
                let failure = take(on_worker);
                drop(shift);
                sender.send(failure).ok();
            });
        }
        drop(sender);
        failures.extend(take(&checked));
        let start = Instant::now();
        loop {
            let is_soon = start.elapsed() < AWAKE;
            match receiver.recv_timeout(if is_soon { Duration::ZERO } else { POLL_INTERVAL }) {
                Ok(failure) => failures.extend(failure),
                Err(mpsc::RecvTimeoutError::Disconnected) => break,
                Err(_) if is_soon => std::thread::yield_now(),
                Err(_) => drop(check()),
            }
        }
    });
    check()?;
    failures.into_iter().min_by_key(|failure| failure.0).map_or(Ok(()), |failure| Err(failure.1))
}

/// The threads of the job that is running.
pub fn threads() -> usize {
    CONTEXT.with_borrow(|context| context.as_ref().map_or(1, |own| own.job.pool.threads()))
}

/// Cuts `0..len` into ranges of `size`.
pub fn ranges(len: usize, size: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    let size = size.max(1);
    (0..len).step_by(size).map(move |start| start..len.min(start + size))
}

/// Cuts `0..len` into ranges of about equal work: each ends once its `cost` adds up to `share`.
pub fn ranges_by_cost(len: usize, share: f64, cost: impl Fn(usize) -> f64) -> Vec<Range<usize>> {
    let (mut ranges, mut start, mut work) = (Vec::new(), 0, 0.0);
    for index in 0..len {
        work += cost(index);
        if work >= share || index + 1 == len {
            ranges.push(start..index + 1);
            (start, work) = (index + 1, 0.0);
        }
    }
    ranges
}

/// Applies `work` to each range of `size` in `0..len`.
pub fn blocks<T: Send>(
    len: usize,
    size: usize,
    work: impl Fn(Range<usize>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    map(ranges(len, size), work)
}

/// Lets `work(offset, chunk)` write each chunk of `size` elements of `output`.
pub fn fill<T: Send>(
    output: &mut [T],
    size: usize,
    work: impl Fn(usize, &mut [T]) -> Result<()> + Sync,
) -> Result<()> {
    let size = size.max(1);
    map(output.chunks_mut(size).enumerate(), |(index, chunk)| work(index * size, chunk)).map(drop)
}

/// Cuts `output` into consecutive pieces of the given lengths, for tasks that write unequal amounts.
pub fn split<T>(mut output: &mut [T], lengths: impl IntoIterator<Item = usize>) -> Vec<&mut [T]> {
    let cut = |length| output.split_off_mut(..length).expect("the lengths fit the output");
    lengths.into_iter().map(cut).collect()
}

/// Rows in a task, when a row takes about `cost` steps.
pub fn rows_per_task(cost: usize) -> usize {
    (TASK_STEPS / cost.max(8)).max(1)
}
