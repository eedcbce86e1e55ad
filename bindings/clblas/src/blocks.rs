//! Copies and fills blocks of matrices, in buffers and on the host.

use std::ffi::c_void;
use std::ptr;

use cl3::command_queue::{
    CL_QUEUE_CONTEXT, enqueue_copy_buffer, enqueue_copy_buffer_rect, enqueue_fill_buffer,
    enqueue_marker_with_wait_list, enqueue_read_buffer, enqueue_read_buffer_rect,
    enqueue_write_buffer, enqueue_write_buffer_rect, get_command_queue_info,
};
use cl3::event::release_event;
use cl3::memory::{CL_MEM_READ_WRITE, create_buffer, release_mem_object};
use cl3::types::{CL_NON_BLOCKING, cl_command_queue, cl_context, cl_event, cl_mem};
use warpwright_blas::Order;

use crate::status::{Result, Status};
use crate::values::{Code, WaitList};

#[derive(Clone, Copy)]
pub enum Memory {
    Host(*const c_void),
    Device(cl_mem),
}

/// A matrix, and the place of a block in it. All counts are in elements.
#[derive(Clone, Copy)]
pub struct Matrix {
    pub memory: Memory,
    pub offset: usize,
    pub ld: usize,
    /// Its rows and columns.
    pub shape: [usize; 2],
    /// The block's first row and column.
    pub corner: [usize; 2],
}

/// The rows and columns of a block, and how they are stored.
#[derive(Clone, Copy)]
pub struct Block {
    pub order: Code,
    pub element_bytes: usize,
    pub shape: [usize; 2],
}

/// The command that a function enqueues.
pub enum Command {
    Copy(Block, Matrix, Matrix),
    /// With the address of one element's value.
    Fill(Block, Matrix, *const c_void),
}

/// A block in bytes: `runs` of `length` each, which lie `pitch` apart.
#[derive(Clone, Copy)]
struct Runs {
    memory: Memory,
    start: usize,
    pitch: usize,
    length: usize,
    runs: usize,
}

impl Command {
    /// Returns its event, which a command without work has too.
    ///
    /// # Safety
    /// The handles must be null or OpenCL objects, and host memory must hold the block.
    pub unsafe fn enqueue(self, queue: cl_command_queue, wait: WaitList) -> Result<cl_event> {
        let (Command::Copy(block, first, _) | Command::Fill(block, first, _)) = self;
        let first = block.within(first)?;
        let second = match self {
            Command::Copy(_, _, to) => block.within(to)?,
            Command::Fill(..) => first,
        };
        if queue.is_null() {
            return Err(Status::INVALID_COMMAND_QUEUE);
        }
        let wait = wait.checked()?;
        // SAFETY: the caller vouches for the handles and the memory.
        unsafe {
            match self {
                _ if block.shape.contains(&0) => {
                    Ok(enqueue_marker_with_wait_list(queue, wait.0, wait.1)?)
                }
                Command::Copy(..) => copy(queue, first, second, wait),
                Command::Fill(.., value) => fill(queue, first, value, block.element_bytes, wait),
            }
        }
    }
}

impl Block {
    /// Of a pair for rows and columns, the number along the stored runs and that across them.
    pub fn along_and_across(self, [rows, columns]: [usize; 2]) -> Result<[usize; 2]> {
        Ok(if self.order.order()? == Order::ColumnMajor {
            [rows, columns]
        } else {
            [columns, rows]
        })
    }

    /// The bytes of so many elements.
    pub fn bytes(self, elements: Option<usize>) -> Result<usize> {
        elements.and_then(|it| it.checked_mul(self.element_bytes)).ok_or(Status::INVALID_VALUE)
    }

    /// The driver checks the runs against the size of a buffer.
    fn within(self, Matrix { memory, offset, ld, shape, corner }: Matrix) -> Result<Runs> {
        let fits = |axis: usize| {
            corner[axis] <= shape[axis] && self.shape[axis] <= shape[axis] - corner[axis]
        };
        let ([length, runs], [along, across]) =
            (self.along_and_across(self.shape)?, self.along_and_across(corner)?);
        let is_null =
            matches!(memory, Memory::Host(it) if it.is_null()) && !self.shape.contains(&0);
        let is_short = ld < self.along_and_across(shape)?[0];
        if !fits(0) || !fits(1) || is_short || is_null || self.element_bytes == 0 {
            return Err(Status::INVALID_VALUE);
        }
        let place = |run: usize| run.checked_mul(ld)?.checked_add(along)?.checked_add(offset);
        self.bytes(place(across + runs))?;
        let (start, pitch) = (self.bytes(place(across))?, self.bytes(Some(ld))?);
        Ok(Runs { memory, start, pitch, length: self.bytes(Some(length))?, runs })
    }
}

/// NVIDIA's driver wants a whole pitch for the last run of a rectangle too, so that run goes by itself.
/// It goes first: if it lies past a buffer's end, nothing is touched.
unsafe fn copy(queue: cl_command_queue, from: Runs, to: Runs, wait: WaitList) -> Result<cl_event> {
    let (length, others) = (from.length, from.runs - 1);
    // SAFETY: the caller vouches for the handles and the memory.
    unsafe {
        if from.is_dense() && to.is_dense() {
            return copy_run(queue, from, to, length * from.runs, wait);
        }
        let last = |runs: Runs| Runs { start: runs.start + others * runs.pitch, ..runs };
        let first = copy_run(queue, last(from), last(to), length, wait)?;
        after(first, |wait| copy_rectangle(queue, from, to, [length, others, 1], wait))
    }
}

#[rustfmt::skip]
unsafe fn copy_run(
    queue: cl_command_queue, from: Runs, to: Runs, bytes: usize, WaitList(count, events): WaitList,
) -> Result<cl_event> {
    // SAFETY: the caller vouches for the handles and the memory.
    Ok(unsafe {
        match (from.memory, to.memory) {
            (Memory::Host(host), Memory::Device(buffer)) => enqueue_write_buffer(
                queue, buffer, CL_NON_BLOCKING, to.start, bytes, host.add(from.start), count, events,
            ),
            (Memory::Device(buffer), Memory::Host(host)) => enqueue_read_buffer(
                queue, buffer, CL_NON_BLOCKING, from.start, bytes, host.add(to.start) as _, count, events,
            ),
            (Memory::Device(source), Memory::Device(target)) => enqueue_copy_buffer(
                queue, source, target, from.start, to.start, bytes, count, events,
            ),
            (Memory::Host(_), Memory::Host(_)) => return Err(Status::INVALID_VALUE),
        }
    }?)
}

#[rustfmt::skip]
unsafe fn copy_rectangle(
    queue: cl_command_queue, from: Runs, to: Runs, region: [usize; 3], WaitList(count, events): WaitList,
) -> Result<cl_event> {
    let origins = [from, to].map(|runs| [runs.start % runs.pitch, runs.start / runs.pitch, 0]);
    let (read, written, region) = (origins[0].as_ptr(), origins[1].as_ptr(), region.as_ptr());
    // SAFETY: the caller vouches for the handles and the memory.
    Ok(unsafe {
        match (from.memory, to.memory) {
            (Memory::Host(host), Memory::Device(buffer)) => enqueue_write_buffer_rect(
                queue, buffer, CL_NON_BLOCKING, written, read, region,
                to.pitch, 0, from.pitch, 0, host, count, events,
            ),
            (Memory::Device(buffer), Memory::Host(host)) => enqueue_read_buffer_rect(
                queue, buffer, CL_NON_BLOCKING, read, written, region,
                from.pitch, 0, to.pitch, 0, host as _, count, events,
            ),
            (Memory::Device(source), Memory::Device(target)) => enqueue_copy_buffer_rect(
                queue, source, target, read, written, region, from.pitch, 0, to.pitch, 0, count, events,
            ),
            (Memory::Host(_), Memory::Host(_)) => return Err(Status::INVALID_VALUE),
        }
    }?)
}

/// Enqueues `next` behind `event`, and gives up our reference to that.
unsafe fn after(
    event: cl_event,
    next: impl FnOnce(WaitList) -> Result<cl_event>,
) -> Result<cl_event> {
    let enqueued = next(WaitList(1, &event));
    // SAFETY: the caller has the reference.
    _ = unsafe { release_event(event) };
    enqueued
}

/// OpenCL fills no rectangles, so one with gaps is copied from a dense one.
unsafe fn fill(
    queue: cl_command_queue,
    to: Runs,
    value: *const c_void,
    value_bytes: usize,
    WaitList(count, events): WaitList,
) -> Result<cl_event> {
    let bytes = to.length * to.runs;
    // SAFETY: the caller vouches for the handles and the value. A buffer outlives the commands that use it.
    unsafe {
        let fill_dense = |buffer, start| {
            enqueue_fill_buffer(queue, buffer, value, value_bytes, start, bytes, count, events)
        };
        if let (Memory::Device(buffer), true) = (to.memory, to.is_dense()) {
            return Ok(fill_dense(buffer, to.start)?);
        }
        let context = get_command_queue_info(queue, CL_QUEUE_CONTEXT)?.to_ptr() as cl_context;
        let dense = create_buffer(context, CL_MEM_READ_WRITE, bytes, ptr::null_mut())?;
        let from = Runs { memory: Memory::Device(dense), start: 0, pitch: to.length, ..to };
        let filled = fill_dense(dense, 0).map_err(Status);
        let copied = filled.and_then(|filled| after(filled, |wait| copy(queue, from, to, wait)));
        _ = release_mem_object(dense);
        copied
    }
}

impl Runs {
    fn is_dense(self) -> bool {
        self.runs == 1 || self.pitch == self.length
    }
}
