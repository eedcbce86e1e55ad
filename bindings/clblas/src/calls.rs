//! Checks a call of a BLAS routine in clBLAS's order, and puts it on the caller's first queue.

use cl3::command_queue::enqueue_marker_with_wait_list;
use cl3::event::release_event;
use cl3::memory::{
    CL_MEM_CONTEXT, CL_MEM_OBJECT_BUFFER, CL_MEM_SIZE, CL_MEM_TYPE, get_mem_object_info,
};
use cl3::types::{cl_command_queue, cl_context, cl_event, cl_mem, cl_uint};
use warpwright_blas::{Call, Extent, Queue, Room, Routine, Slot};

use crate::library::{engine_for, is_set_up};
use crate::status::{Result, Status};
use crate::values::WaitList;

/// The arguments that end every routine's.
pub struct Queues {
    pub count: cl_uint,
    pub queues: *const cl_command_queue,
    pub wait: WaitList,
    pub events: *mut cl_event,
}

/// Does `call`, once `describe` has filled in its arguments.
///
/// # Safety
/// Each handle must be null or an OpenCL object, and each list must have its length.
pub unsafe fn run(mut call: Call, describe: &dyn Fn(&mut Call) -> Result, on: Queues) -> Status {
    Status::of(|| {
        // clBLAS's GEMM works without set-up, and programs rely on it.
        if !is_set_up() && call.routine != Routine::Gemm {
            return Err(Status::NOT_INITIALIZED);
        }
        describe(&mut call)?;
        call.narrow_index = call.routine == Routine::Iamax;
        let contexts = measure_buffers(&mut call);
        call.check().map_err(|bad| Status::of_argument(call.routine, bad))?;
        // SAFETY: the caller vouches for the handles and lists, and the buffers hold what the call names.
        unsafe { enqueue(&call, &contexts, on) }
    })
}

/// Notes the size of each operand's buffer, and returns their contexts.
fn measure_buffers(call: &mut Call) -> [Option<cl_context>; 6] {
    Slot::ALL.map(|slot| {
        if call.extent(slot) == Extent::Unused {
            return None;
        }
        let found = size_and_context(call[slot].address.handle() as cl_mem);
        call[slot].room = found.map_or(Room::Missing, |(bytes, _)| Room::Bytes(bytes));
        found.map(|(_, context)| context)
    })
}

fn size_and_context(buffer: cl_mem) -> Option<(u64, cl_context)> {
    let ask = |what| get_mem_object_info(buffer, what).ok();
    if buffer.is_null() || ask(CL_MEM_TYPE)?.to_uint() != CL_MEM_OBJECT_BUFFER {
        return None;
    }
    Some((ask(CL_MEM_SIZE)?.to_size() as u64, ask(CL_MEM_CONTEXT)?.to_ptr() as cl_context))
}

unsafe fn enqueue(call: &Call, contexts: &[Option<cl_context>], on: Queues) -> Result {
    if on.count == 0 || on.queues.is_null() {
        return Err(Status::INVALID_VALUE);
    }
    // SAFETY: the caller vouches for the handles, the lists and the operands.
    unsafe {
        let first = *on.queues;
        if first.is_null() {
            return Err(Status::INVALID_COMMAND_QUEUE);
        }
        let (engine, queue) = (engine_for(first)?, &mut Queue::foreign(first));
        let awaited = on.wait.retain()?;
        if contexts.iter().flatten().any(|&context| context != engine.device.place().0) {
            return Err(Status::INVALID_CONTEXT);
        }
        let only_awaited = awaited.first().map(|event| event.raw());
        awaited.into_iter().for_each(|event| queue.wait_for(event));
        engine.blas.enqueue(call, queue).map_err(|error| Status::of_error(call.routine, error))?;
        if on.events.is_null() && only_awaited.is_none() {
            return Ok(());
        }
        let last = engine.device.completion(queue)?;
        // A call without work also takes its place in the queue, and has an event of its own.
        let event = match Some(last.raw()) == only_awaited {
            true => enqueue_marker_with_wait_list(first, 1, &last.raw())?,
            false => last.into_raw(),
        };
        hand_over(event, on.events)
    }
}

/// Gives the caller our reference to `event`, unless `place` is null.
///
/// # Safety
/// `place` must be null, or be writable.
pub unsafe fn hand_over(event: cl_event, place: *mut cl_event) -> Result {
    // SAFETY: the reference is ours, and the caller vouches for the place.
    unsafe {
        match place.is_null() {
            true => release_event(event)?,
            false => place.write(event),
        }
    }
    Ok(())
}
