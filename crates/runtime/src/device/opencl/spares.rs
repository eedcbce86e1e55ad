//! Large temporaries that are kept for the next call. A driver takes longer to make one than a
//! kernel takes to fill it.

use std::ptr;
use std::sync::{Arc, Mutex};

use cl3::command_queue::{
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROPERTIES, enqueue_marker_with_wait_list,
    get_command_queue_info,
};
use cl3::event::{CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS, get_event_info};

use super::handles::{Event, Memory};
use super::starter;
use crate::device::{Address, Buffer, Queue};

/// Smaller buffers cost little to make.
pub(super) const SMALLEST_SPARE: usize = 1 << 12;

const MOST_BYTES: usize = 1 << 30;
const MOST_SPARES: usize = 8;

/// The spare buffers of one context, the oldest first. A thread that finds them in use goes without.
#[derive(Clone, Default)]
pub(super) struct Spares(Arc<Mutex<Vec<Spare>>>);

struct Spare {
    memory: Memory,
    bytes: usize,
    /// The command queue that used it last, and the end of that use.
    queue: usize,
    idle: Event,
}

impl Spare {
    /// On a queue without an order, its last use may be waiting for the very call that would take it.
    fn delays_nothing(&self) -> bool {
        let is_in_order = get_command_queue_info(self.queue as _, CL_QUEUE_PROPERTIES)
            .is_ok_and(|it| it.to_ulong() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0);
        is_in_order
            || get_event_info(self.idle.raw(), CL_EVENT_COMMAND_EXECUTION_STATUS)
                .is_ok_and(|status| status.to_int() == CL_COMPLETE)
    }
}

impl Spares {
    /// A buffer of at least `bytes` from the command queue `on`, with its size. `queue` waits for it.
    pub fn take(&self, queue: &mut Queue, on: usize, bytes: usize) -> Option<(Memory, usize)> {
        let mut spares = self.0.try_lock().ok()?;
        let sizes = bytes..=bytes.saturating_mul(2);
        let fits = |it: &Spare| it.queue == on && sizes.contains(&it.bytes) && it.delays_nothing();
        let position =
            (0..spares.len()).filter(|&at| fits(&spares[at])).min_by_key(|&at| spares[at].bytes)?;
        let Spare { memory, bytes, idle, .. } = spares.remove(position);
        queue.wait_for(idle);
        Some((memory, bytes))
    }

    /// `memory` as a buffer that becomes a spare when it is dropped.
    pub fn lend(&self, (memory, size): (Memory, usize), on: usize, bytes: usize) -> Buffer {
        let (spares, handle) = (self.clone(), memory.raw() as usize);
        Buffer::new(Address::Object { handle, offset: 0 }, bytes, move || {
            _ = spares.keep(memory, size, on)
        })
    }

    fn keep(&self, memory: Memory, bytes: usize, queue: usize) -> Option<()> {
        let mut spares = self.0.try_lock().ok().filter(|_| starter().is_current())?;
        // SAFETY: a queue outlives its buffers, and a command's event comes with one reference.
        let idle = unsafe {
            Event::owning(enqueue_marker_with_wait_list(queue as _, 0, ptr::null()).ok()?)
        };
        spares.push(Spare { memory, bytes, queue, idle });
        while spares.len() > MOST_SPARES
            || spares.iter().map(|it| it.bytes).sum::<usize>() > MOST_BYTES
        {
            spares.remove(0);
        }
        Some(())
    }
}
