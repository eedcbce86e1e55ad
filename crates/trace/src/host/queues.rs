//! The ids of queues, and the way from an id back to its queue.

use std::cell::Cell;
use std::collections::VecDeque;
use std::ptr;
use std::sync::{Arc, Mutex};

use crate::{Backend, lock};

/// The id of the host's threads, whose work has always ended.
pub const HOST_QUEUE: u32 = Backend::Threads.id(0, 1);

/// The id for which a fence drains every queue.
pub(super) const EVERYTHING: u32 = 0;

/// A program that keeps making queues has no more than this many remembered.
const MOST_QUEUES: usize = 256;

/// Waits for a queue. It must be safe to call after the program has destroyed that queue.
pub type Drain = Arc<dyn Fn() + Send + Sync>;

/// What tells a queue from all others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QueueKey {
    /// The family of its device.
    pub backend: Backend,
    /// The driver's name for its device.
    pub device: usize,
    /// The driver's name for the queue.
    pub handle: usize,
}

struct Queues {
    known: VecDeque<(QueueKey, u32, Drain)>,
    count: u32,
}

static QUEUES: Mutex<Queues> = Mutex::new(Queues { known: VecDeque::new(), count: 0 });

thread_local! {
    /// The queue that this thread is launching on, which is sure to exist. It points to a `Using`.
    static IN_USE: Cell<*const ()> = const { Cell::new(ptr::null()) };
}

struct Using<'a> {
    id: u32,
    finish: &'a dyn Fn(),
    outer: *const (),
}

/// The id that tools see for a queue. `describe` gives a new one's device number and drain.
pub fn queue_id(key: QueueKey, describe: impl FnOnce() -> (u32, Drain)) -> u32 {
    let mut queues = lock(&QUEUES);
    if let Some(&(_, id, _)) = queues.known.iter().find(|known| known.0 == key) {
        return id;
    }
    queues.count = queues.count.wrapping_add(1);
    let (number, drain) = describe();
    let id = key.backend.id(number, queues.count);
    queues.known.push_back((key, id, drain));
    let oldest = (queues.known.len() > MOST_QUEUES).then(|| queues.known.pop_front());
    drop(queues);
    // No later fence can reach its work.
    oldest.flatten().inspect(|(.., drain)| drain());
    id
}

/// While `body` runs, a fence of `id` on this thread calls `finish`.
pub(super) fn while_using<T>(id: u32, finish: &dyn Fn(), body: impl FnOnce() -> T) -> T {
    let using = Using { id, finish, outer: IN_USE.get() };
    IN_USE.set(ptr::from_ref(&using).cast());
    body()
}

impl Drop for Using<'_> {
    fn drop(&mut self) {
        IN_USE.set(self.outer);
    }
}

/// Waits for the queue `id`. For an id that names none of ours, it waits for all.
pub(super) fn drain(id: u32) {
    // SAFETY: the pointer is null, or set by a `while_using` further up this thread's stack.
    let using = unsafe { IN_USE.get().cast::<Using<'_>>().as_ref() };
    if let Some(using) = using.filter(|using| using.id == id) {
        return (using.finish)();
    }
    let drains: Vec<Drain> = {
        let known = &lock(&QUEUES).known;
        let is_ours = id == HOST_QUEUE || known.iter().any(|queue| queue.1 == id);
        known.iter().filter(|queue| !is_ours || queue.1 == id).map(|it| it.2.clone()).collect()
    };
    drains.iter().for_each(|drain| drain());
}

/// Lets go of the queues, and so of the contexts that they keep alive.
pub(super) fn forget_all() {
    lock(&QUEUES).known.clear();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fence_drains_only_the_queue_that_it_names() {
        static DRAINED: Mutex<Vec<usize>> = Mutex::new(Vec::new());
        let [first, second, again] = [1, 2, 1].map(|handle| {
            let key = QueueKey { backend: Backend::Cuda, device: 0, handle };
            queue_id(key, || (0, Arc::new(move || lock(&DRAINED).push(handle))))
        });
        assert!(first == again && first != second);
        let drained = |id| {
            drain(id);
            std::mem::take(&mut *lock(&DRAINED))
        };
        assert_eq!([second, HOST_QUEUE, EVERYTHING].map(drained), [vec![2], vec![], vec![1, 2]]);
        while_using(first, &|| lock(&DRAINED).push(7), || {
            assert_eq!([first, second].map(drained), [[7], [2]]);
        });
        assert_eq!(drained(first), [1]);
    }
}
