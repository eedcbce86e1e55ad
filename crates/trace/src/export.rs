//! Turns a [`Tool`] into a shared library for Kokkos.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

use crate::abi::{Greeting, Kind, Settings, Span, Text};
use crate::console::give_up;
use crate::tool::UNNUMBERED;
use crate::{Event, Result, Tool};

/// Makes a tool as the environment asks.
pub type Open = fn(Greeting) -> Result<Box<dyn Tool>>;

/// The one tool of a library. Several hosts in a process, such as Kokkos and our BLAS, share it: the
/// first to come opens it, and the last to go finalizes it.
pub struct Exported {
    open: Open,
    /// Null, or a tool that is never freed, so that no event has to take a lock.
    tool: AtomicPtr<Box<dyn Tool>>,
    hosts: AtomicUsize,
}

#[allow(missing_docs)]
impl Exported {
    pub const fn new(open: Open) -> Self {
        Self { open, tool: AtomicPtr::new(ptr::null_mut()), hosts: AtomicUsize::new(0) }
    }

    pub fn init(&self, position: c_int, version: u64, device_count: u32, devices: *mut c_void) {
        if self.hosts.fetch_add(1, Ordering::AcqRel) == 0 {
            let tool = (self.open)(Greeting { position, version, device_count, devices });
            let tool = Box::new(tool.unwrap_or_else(|error| give_up(error)));
            self.tool.store(Box::into_raw(tool), Ordering::Release);
        } else if position > 0 && self.tool().is_none() {
            give_up(format_args!("tool {} of KOKKOS_TOOLS_LIBS is listed twice", position + 1));
        }
    }

    pub fn finalize(&self) {
        let leave = |hosts: usize| hosts.checked_sub(1);
        if self.hosts.try_update(Ordering::AcqRel, Ordering::Acquire, leave) == Ok(1) {
            self.notice(&Event::Finalize);
            self.tool.store(ptr::null_mut(), Ordering::Release);
        }
    }

    pub fn request(&self, settings: &mut Settings) {
        settings.requires_global_fencing = self.tool().is_some_and(Tool::needs_fences).into();
    }

    /// Out of line and unable to unwind, so that a callback needs no stack frame to jump here.
    #[cold]
    #[inline(never)]
    pub extern "C" fn begin(name: Text<'_>, device: u32, id: &mut u64, kind: Kind, this: &Self) {
        *id = this.begin_span(&Span::new(kind, name, device));
    }

    pub fn begin_span(&self, span: &Span<'_>) -> u64 {
        self.tool().map_or(0, |tool| tool.begin(span))
    }

    /// Out of line for the same reason as [`Exported::begin`].
    #[cold]
    #[inline(never)]
    pub extern "C" fn end(id: u64, kind: Kind, this: &Self) {
        this.tool().inspect(|tool| tool.end(kind, id));
    }

    pub fn create_section(&self, name: Text<'_>, id: &mut u32) {
        let number = Cell::new(UNNUMBERED);
        self.notice(&Event::CreateSection(name, &number));
        if number.get() != UNNUMBERED {
            *id = number.get();
        }
    }

    pub fn notice(&self, event: &Event<'_>) {
        self.tool().inspect(|tool| tool.notice(event));
    }

    fn tool(&self) -> Option<&dyn Tool> {
        // SAFETY: the pointer is null or leaked.
        unsafe { self.tool.load(Ordering::Acquire).as_ref() }.map(|tool| &**tool)
    }
}

/// Defines every `kokkosp_` function for the tool that an [`Open`] makes.
///
/// `skips`, and then `skips_by_name`, may pass over a kernel before the tool hears of it. Such a kernel
/// gets the id 0, which the tool must not give to any kernel whose end it wants.
#[macro_export]
macro_rules! export_tool {
    ($open:expr) => {
        $crate::export_tool!($open, skips = |_| false, skips_by_name = |_, _, _| false);
    };
    ($open:expr, skips = $skips:expr, skips_by_name = $by_name:expr) => {
        #[allow(unsafe_code)]
        const _: () = {
            use std::ffi::{c_char, c_int, c_void};

            use $crate::abi::{Interface, Kind, Settings, Space, Span, Text};
            use $crate::export::Exported;
            use $crate::{Event, Memory};

            static TOOL: Exported = Exported::new($open);

            #[inline(always)]
            fn begin(kind: Kind, name: Text<'_>, device: u32, id: &mut u64) {
                let skips: fn(Kind) -> bool = $skips;
                if skips(kind) { *id = 0 } else { begin_by_name(name, device, id, kind) }
            }

            // Out of line, so that `begin` needs no stack frame.
            #[inline(never)]
            extern "C" fn begin_by_name(name: Text<'_>, device: u32, id: &mut u64, kind: Kind) {
                let skips: fn(Kind, Text<'_>, u32) -> bool = $by_name;
                match skips(kind, name, device) {
                    true => *id = 0,
                    false => Exported::begin(name, device, id, kind, &TOOL),
                }
            }

            #[inline(always)]
            fn end(kind: Kind, id: u64) {
                if id != 0 {
                    Exported::end(id, kind, &TOOL);
                }
            }

            $crate::export_tool! { @functions
                kokkosp_init_library(position: c_int, version: u64, count: u32, devices: *mut c_void)
                    => TOOL.init(position, version, count, devices);
                kokkosp_finalize_library() => TOOL.finalize();
                kokkosp_request_tool_settings(_count: u32, settings: &mut Settings)
                    => TOOL.request(settings);
                kokkosp_provide_tool_programming_interface(count: u32, interface: Interface)
                    => TOOL.notice(&Event::Interface(count, &interface));
                kokkosp_parse_args(count: c_int, words: *mut *mut c_char)
                    => TOOL.notice(&Event::Arguments(count, words));
                kokkosp_print_help(program: Text<'_>) => TOOL.notice(&Event::Help(program));

                kokkosp_begin_parallel_for(name: Text<'_>, device: u32, id: &mut u64)
                    => begin(Kind::ParallelFor, name, device, id);
                kokkosp_begin_parallel_reduce(name: Text<'_>, device: u32, id: &mut u64)
                    => begin(Kind::ParallelReduce, name, device, id);
                kokkosp_begin_parallel_scan(name: Text<'_>, device: u32, id: &mut u64)
                    => begin(Kind::ParallelScan, name, device, id);
                kokkosp_begin_fence(name: Text<'_>, device: u32, id: &mut u64)
                    => Exported::begin(name, device, id, Kind::Fence, &TOOL);
                kokkosp_end_parallel_for(id: u64) => end(Kind::ParallelFor, id);
                kokkosp_end_parallel_reduce(id: u64) => end(Kind::ParallelReduce, id);
                kokkosp_end_parallel_scan(id: u64) => end(Kind::ParallelScan, id);
                kokkosp_end_fence(id: u64) => Exported::end(id, Kind::Fence, &TOOL);

                kokkosp_allocate_data(space: Space, label: Text<'_>, address: usize, bytes: u64)
                    => TOOL.notice(&Event::Allocate(Memory { space, label, address }, bytes));
                kokkosp_deallocate_data(space: Space, label: Text<'_>, address: usize, bytes: u64)
                    => TOOL.notice(&Event::Deallocate(Memory { space, label, address }, bytes));
                kokkosp_begin_deep_copy(
                    to_space: Space, to_label: Text<'_>, to: usize,
                    from_space: Space, from_label: Text<'_>, from: usize, bytes: u64
                ) => TOOL.notice(&Event::BeginCopy {
                    to: Memory { space: to_space, label: to_label, address: to },
                    from: Memory { space: from_space, label: from_label, address: from },
                    bytes,
                });
                kokkosp_end_deep_copy() => TOOL.notice(&Event::EndCopy);

                kokkosp_push_profile_region(name: Text<'_>) => TOOL.notice(&Event::PushRegion(name));
                kokkosp_pop_profile_region() => TOOL.notice(&Event::PopRegion);
                kokkosp_create_profile_section(name: Text<'_>, id: &mut u32)
                    => TOOL.create_section(name, id);
                kokkosp_start_profile_section(id: u32) => TOOL.notice(&Event::StartSection(id));
                kokkosp_stop_profile_section(id: u32) => TOOL.notice(&Event::StopSection(id));
                kokkosp_destroy_profile_section(id: u32) => TOOL.notice(&Event::DestroySection(id));
                kokkosp_profile_event(name: Text<'_>) => TOOL.notice(&Event::Mark(name));
                kokkosp_declare_metadata(key: Text<'_>, value: Text<'_>)
                    => TOOL.notice(&Event::Metadata(key, value));
                kokkosp_dual_view_sync(label: Text<'_>, address: usize, on_device: bool)
                    => TOOL.notice(&Event::SyncDualView(label, address, on_device));
                kokkosp_dual_view_modify(label: Text<'_>, address: usize, on_device: bool)
                    => TOOL.notice(&Event::ModifyDualView(label, address, on_device));

                warpwright_begin_v1(span: &Span<'_>) -> u64 => TOOL.begin_span(span);
                warpwright_calls_v1(span: &Span<'_>, calls: u64)
                    => TOOL.notice(&Event::Calls(span, calls));
            }
        };
    };
    (@functions $($name:ident($($parameter:ident: $type:ty),*) $(-> $result:ty)? => $body:expr;)*) => {
        $(
            #[unsafe(no_mangle)]
            extern "C" fn $name($($parameter: $type),*) $(-> $result)? {
                $body
            }
        )*
    };
}
