//! Shows kernels, allocations and copies to Kokkos tools and to traces.
//!
//! Each function here costs one branch while no tool is loaded.

use std::cell::Cell;

use warpwright_ir::Name;
pub use warpwright_trace::Work;
use warpwright_trace::abi::Space;
pub use warpwright_trace::host::is_on;
use warpwright_trace::host::{self, with_text};
use warpwright_trace::{Event, Memory};

use crate::device::{Address, Buffer, Device, DeviceKind, Queue};

thread_local! {
    /// The array that this thread is allocating or copying.
    static LABEL: Cell<Option<Name>> = const { Cell::new(None) };
}

/// Runs `body` as one call of the kernel `name` on `queue`. The kernels that it runs are its parts,
/// and are not shown again. `work` is asked only if the call is recorded.
#[inline(always)]
pub fn kernel<T>(
    name: &str,
    device: &dyn Device,
    queue: &mut Queue,
    work: impl Fn() -> Work,
    body: impl FnOnce(&mut Queue) -> T,
) -> T {
    if !is_on() {
        return body(queue);
    }
    let (id, handle) = (device.queue_id(queue), queue.handle());
    // A fault of the device comes back from the program's own next wait.
    // SAFETY: the handle is that of `queue`, which outlives this closure.
    let finish = || _ = device.finish(&mut unsafe { Queue::foreign(handle) });
    shown(name, id, &finish, &work, || body(queue))
}

#[cold]
#[inline(never)]
fn shown<T>(
    name: &str,
    queue: u32,
    finish: &dyn Fn(),
    work: &dyn Fn() -> Work,
    body: impl FnOnce() -> T,
) -> T {
    host::kernel(name, queue, finish, work, body)
}

/// Names the memory of the allocations and copies in `body`.
#[inline]
pub(crate) fn labelled<T>(array: Name, body: impl FnOnce() -> T) -> T {
    let outer = is_on().then(|| LABEL.replace(Some(array)));
    let result = body();
    outer.inspect(|&outer| LABEL.set(outer));
    result
}

/// Shows a new buffer now, and its release when it is dropped.
#[inline]
pub(crate) fn allocated(kind: DeviceKind, buffer: Buffer) -> Buffer {
    if !is_on() {
        return buffer;
    }
    let (label, address, bytes) = (label(), buffer.address(), buffer.bytes());
    let show = move |is_new: bool| {
        with_text(label, |label| {
            let (memory, bytes) =
                (Memory { space: space(kind), label, address: address.handle() }, bytes as u64);
            host::notify(&if is_new {
                Event::Allocate(memory, bytes)
            } else {
                Event::Deallocate(memory, bytes)
            });
        });
    };
    show(true);
    Buffer::new(address, bytes, move || {
        if is_on() {
            show(false);
        }
        drop(buffer);
    })
}

/// One side of a copy: whose memory it is in, and where.
pub(crate) type Side = (DeviceKind, Address);

/// The side of a copy that is the host's `bytes`.
pub(crate) fn host_side(bytes: &[u8]) -> Side {
    (DeviceKind::Cpu, Address::Pointer(bytes.as_ptr() as usize))
}

/// A copy that tools see from its start until this is dropped.
pub(crate) struct Copying(());

impl Copying {
    #[inline]
    pub(crate) fn start(to: Side, from: Side, bytes: usize) -> Option<Self> {
        is_on().then(|| {
            with_text(label(), |label| {
                let [to, from] = [to, from].map(|(kind, address)| Memory {
                    space: space(kind),
                    label,
                    address: address.handle(),
                });
                host::notify(&Event::BeginCopy { to, from, bytes: bytes as u64 });
            });
            Self(())
        })
    }
}

impl Drop for Copying {
    fn drop(&mut self) {
        host::notify(&Event::EndCopy);
    }
}

fn label() -> &'static str {
    LABEL.get().map_or("warpwright", Name::as_str)
}

fn space(kind: DeviceKind) -> Space {
    Space::named(match kind {
        DeviceKind::Cpu => "Host",
        DeviceKind::OpenCl => "OpenCL",
        DeviceKind::Cuda => "Cuda",
    })
}
