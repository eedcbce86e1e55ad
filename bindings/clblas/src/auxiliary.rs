//! The functions that size, create, copy and fill matrices. They need no set-up.

use std::ffi::{c_int, c_void};
use std::ptr;

use cl3::event::{release_event, wait_for_events};
use cl3::memory::{CL_MEM_READ_WRITE, create_buffer, release_mem_object};
use cl3::types::{cl_command_queue, cl_context, cl_event, cl_mem, cl_uint};

use crate::blocks::Memory::{Device, Host};
use crate::blocks::{Block, Command, Matrix, Memory};
use crate::calls::hand_over;
use crate::status::{Result, Status};
use crate::values::{Code, WaitList, give};

/// Exports a function that waits for its command, or one that returns the command's event, or both.
/// A parameter without a type is a `size_t`.
macro_rules! commands {
    (@type) => { usize };
    (@type $type:ty) => { $type };
    (@function $name:ident [$($event:ident)?] ($($parameter:ident $(: $type:ty)?),*) $command:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            $($parameter: commands!(@type $($type)?),)*
            queue: cl_command_queue,
            wait_count: cl_uint,
            wait_list: *const cl_event,
            $($event: *mut cl_event)?
        ) -> Status {
            // SAFETY: the caller passes what clBLAS asks for.
            Status::of(|| unsafe {
                let enqueued = $command.enqueue(queue, WaitList(wait_count, wait_list))?;
                commands!(@end enqueued $($event)?)
            })
        }
    };
    (@end $enqueued:ident) => { finish($enqueued) };
    (@end $enqueued:ident $event:ident) => { hand_over($enqueued, $event) };
    (@both [$($blocking:ident)?] [$($asynchronous:ident)?] $parameters:tt $command:expr) => {
        $(commands!(@function $blocking [] $parameters $command);)?
        $(commands!(@function $asynchronous [event] $parameters $command);)?
    };
    ($($blocking:tt $asynchronous:tt $parameters:tt => $command:expr;)*) => {
        $(commands!(@both $blocking $asynchronous $parameters $command);)*
    };
}

commands! {
    [clblasWriteVector] [clblasWriteVectorAsync] (n, bytes, a: *const c_void, offa, b: cl_mem, offb)
        => Command::Copy(column(n, bytes), vector(Host(a), offa, n), vector(Device(b), offb, n));
    [clblasReadVector] [clblasReadVectorAsync] (n, bytes, a: cl_mem, offa, b: *mut c_void, offb)
        => Command::Copy(column(n, bytes), vector(Device(a), offa, n), vector(Host(b), offb, n));
    [clblasCopyVector] [clblasCopyVectorAsync] (n, bytes, a: cl_mem, offa, b: cl_mem, offb)
        => Command::Copy(column(n, bytes), vector(Device(a), offa, n), vector(Device(b), offb, n));

    [clblasWriteMatrix] [clblasWriteMatrixAsync]
        (order: Code, m, n, bytes, a: *const c_void, offa, lda, b: cl_mem, offb, ldb)
        => Command::Copy(block(order, bytes, [m, n]),
            whole(Host(a), offa, lda, [m, n]), whole(Device(b), offb, ldb, [m, n]));
    [clblasReadMatrix] [clblasReadMatrixAsync]
        (order: Code, m, n, bytes, a: cl_mem, offa, lda, b: *mut c_void, offb, ldb)
        => Command::Copy(block(order, bytes, [m, n]),
            whole(Device(a), offa, lda, [m, n]), whole(Host(b), offb, ldb, [m, n]));
    [clblasCopyMatrix] [clblasCopyMatrixAsync]
        (order: Code, m, n, bytes, a: cl_mem, offa, lda, b: cl_mem, offb, ldb)
        => Command::Copy(block(order, bytes, [m, n]),
            whole(Device(a), offa, lda, [m, n]), whole(Device(b), offb, ldb, [m, n]));

    [clblasWriteSubMatrix] [clblasWriteSubMatrixAsync] (order: Code, bytes,
        a: *const c_void, offa, lda, ma, na, ia, ja, b: cl_mem, offb, ldb, mb, nb, ib, jb, m, n)
        => Command::Copy(block(order, bytes, [m, n]),
            part(Host(a), offa, lda, [ma, na], [ia, ja]), part(Device(b), offb, ldb, [mb, nb], [ib, jb]));
    [clblasReadSubMatrix] [clblasReadSubMatrixAsync] (order: Code, bytes,
        a: cl_mem, offa, lda, ma, na, ia, ja, b: *mut c_void, offb, ldb, mb, nb, ib, jb, m, n)
        => Command::Copy(block(order, bytes, [m, n]),
            part(Device(a), offa, lda, [ma, na], [ia, ja]), part(Host(b), offb, ldb, [mb, nb], [ib, jb]));
    [clblasCopySubMatrix] [clblasCopySubMatrixAsync] (order: Code, bytes,
        a: cl_mem, offa, lda, ma, na, ia, ja, b: cl_mem, offb, ldb, mb, nb, ib, jb, m, n)
        => Command::Copy(block(order, bytes, [m, n]),
            part(Device(a), offa, lda, [ma, na], [ia, ja]), part(Device(b), offb, ldb, [mb, nb], [ib, jb]));

    [clblasFillVector] [clblasFillVectorAsync] (n, bytes, a: cl_mem, offa, value: *const c_void)
        => Command::Fill(column(n, bytes), vector(Device(a), offa, n), value);
    [clblasFillMatrix] [clblasFillMatrixAsync]
        (order: Code, bytes, a: cl_mem, offa, lda, m, n, value: *const c_void)
        => Command::Fill(block(order, bytes, [m, n]), whole(Device(a), offa, lda, [m, n]), value);
    [clblasFillSubMatrix] []
        (order: Code, bytes, a: cl_mem, offa, lda, ma, na, i, j, m, n, value: *const c_void)
        => Command::Fill(block(order, bytes, [m, n]), part(Device(a), offa, lda, [ma, na], [i, j]), value);
    // A negative place becomes one that lies outside the matrix.
    [] [clblasFillSubMatrixAsync]
        (order: Code, bytes, a: cl_mem, offa, lda, ma, na, i: c_int, j: c_int, m, n, value: *const c_void)
        => Command::Fill(block(order, bytes, [m, n]),
            part(Device(a), offa, lda, [ma, na], [i as usize, j as usize]), value);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clblasMatrixSizeInfo(
    order: Code,
    rows: usize,
    columns: usize,
    element_bytes: usize,
    padding: usize,
    ld: *mut usize,
    bytes: *mut usize,
) -> Status {
    let matrix = block(order, element_bytes, [rows, columns]);
    // SAFETY: the caller passes places for the results, or null.
    Status::of(|| unsafe { measure(matrix, padded(matrix, padding, ld)?, bytes).map(drop) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clblasCreateMatrix(
    context: cl_context,
    order: Code,
    rows: usize,
    columns: usize,
    element_bytes: usize,
    padding: usize,
    ld: *mut usize,
    bytes: *mut usize,
    status: *mut Status,
) -> cl_mem {
    let matrix = block(order, element_bytes, [rows, columns]);
    // SAFETY: the caller passes a context, and places for the results or null.
    unsafe { created(status, || create(context, matrix, padded(matrix, padding, ld)?, bytes)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clblasCreateMatrixWithLd(
    context: cl_context,
    order: Code,
    rows: usize,
    columns: usize,
    element_bytes: usize,
    ld: usize,
    bytes: *mut usize,
    status: *mut Status,
) -> cl_mem {
    let matrix = block(order, element_bytes, [rows, columns]);
    // SAFETY: the caller passes a context, and places for the results or null.
    unsafe { created(status, || create(context, matrix, ld, bytes)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clblasCreateMatrixFromHost(
    context: cl_context,
    order: Code,
    rows: usize,
    columns: usize,
    element_bytes: usize,
    ld: usize,
    host: *const c_void,
    host_offset: usize,
    host_ld: usize,
    queue: cl_command_queue,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    status: *mut Status,
) -> cl_mem {
    let matrix = block(order, element_bytes, [rows, columns]);
    let from = whole(Host(host), host_offset, host_ld, matrix.shape);
    // SAFETY: the caller passes what clBLAS asks for.
    unsafe {
        created(status, || {
            let buffer = create(context, matrix, ld, ptr::null_mut())?;
            let upload = Command::Copy(matrix, from, whole(Device(buffer), 0, ld, matrix.shape));
            let done =
                upload.enqueue(queue, WaitList(wait_count, wait_list)).and_then(|it| finish(it));
            done.map(|()| buffer).inspect_err(|_| _ = release_mem_object(buffer))
        })
    }
}

/// The leading dimension with this padding, which also goes to `ld`.
unsafe fn padded(matrix: Block, padding: usize, ld: *mut usize) -> Result<usize> {
    let [length, _] = matrix.along_and_across(matrix.shape)?;
    let padded = length.checked_add(padding).ok_or(Status::INVALID_VALUE)?;
    // SAFETY: the caller vouches for the place.
    unsafe { give(ld, padded) };
    Ok(padded)
}

/// The size of the matrix, which also goes to `bytes`.
unsafe fn measure(matrix: Block, ld: usize, bytes: *mut usize) -> Result<usize> {
    let [length, runs] = matrix.along_and_across(matrix.shape)?;
    let size = matrix.bytes(ld.checked_mul(runs).filter(|_| ld >= length))?;
    // SAFETY: the caller vouches for the place.
    unsafe { give(bytes, size) };
    Ok(size)
}

unsafe fn create(
    context: cl_context,
    matrix: Block,
    ld: usize,
    bytes: *mut usize,
) -> Result<cl_mem> {
    // SAFETY: the caller vouches for the context and the place.
    unsafe {
        let size = measure(matrix, ld, bytes)?;
        Ok(create_buffer(context, CL_MEM_READ_WRITE, size, ptr::null_mut())?)
    }
}

/// The buffer that `make` returns, or else null. Its status goes to `status`.
unsafe fn created(status: *mut Status, make: impl FnOnce() -> Result<cl_mem>) -> cl_mem {
    let mut buffer = ptr::null_mut();
    let outcome = Status::of(|| make().map(|made| buffer = made));
    // SAFETY: the caller vouches for the place.
    unsafe { give(status, outcome) };
    buffer
}

/// Waits for an event, and gives up our reference to it.
unsafe fn finish(event: cl_event) -> Result {
    let waited = wait_for_events(&[event]);
    // SAFETY: the caller has the reference.
    Ok(waited.and(unsafe { release_event(event) })?)
}

fn block(order: Code, element_bytes: usize, shape: [usize; 2]) -> Block {
    Block { order, element_bytes, shape }
}

fn column(length: usize, element_bytes: usize) -> Block {
    block(Code::COLUMN_MAJOR, element_bytes, [length, 1])
}

fn part(memory: Memory, offset: usize, ld: usize, shape: [usize; 2], corner: [usize; 2]) -> Matrix {
    Matrix { memory, offset, ld, shape, corner }
}

fn whole(memory: Memory, offset: usize, ld: usize, shape: [usize; 2]) -> Matrix {
    part(memory, offset, ld, shape, [0, 0])
}

fn vector(memory: Memory, offset: usize, length: usize) -> Matrix {
    whole(memory, offset, length, [length, 1])
}
