//! A tool in a shared library.

use std::ffi::{OsString, c_char, c_int, c_void};

use libloading::os::unix::{self, RTLD_GLOBAL, RTLD_NOW};

use crate::abi::{Greeting, Interface, Kind, Settings, Space, Span, Text};
use crate::{Error, Event, Result, Tool, settings};

/// Declares the table of callbacks. Each is found by its name with `kokkosp_` before it.
macro_rules! callbacks {
    ($($name:ident($($parameter:ty),*);)*) => {
        struct Callbacks {
            $($name: Option<unsafe extern "C" fn($($parameter),*)>,)*
        }

        impl Callbacks {
            fn find(library: &unix::Library) -> Self {
                // SAFETY: these are the types that the interface gives the names.
                unsafe { Self { $($name: find(library, concat!("kokkosp_", stringify!($name))),)* } }
            }

            fn is_empty(&self) -> bool {
                $(self.$name.is_none())&&*
            }
        }
    };
}

callbacks! {
    init_library(c_int, u64, u32, *mut c_void);
    finalize_library();
    parse_args(c_int, *mut *mut c_char);
    print_help(Text<'_>);
    request_tool_settings(u32, &mut Settings);
    provide_tool_programming_interface(u32, Interface);
    begin_parallel_for(Text<'_>, u32, &mut u64);
    begin_parallel_reduce(Text<'_>, u32, &mut u64);
    begin_parallel_scan(Text<'_>, u32, &mut u64);
    begin_fence(Text<'_>, u32, &mut u64);
    end_parallel_for(u64);
    end_parallel_reduce(u64);
    end_parallel_scan(u64);
    end_fence(u64);
    push_profile_region(Text<'_>);
    pop_profile_region();
    allocate_data(Space, Text<'_>, usize, u64);
    deallocate_data(Space, Text<'_>, usize, u64);
    begin_deep_copy(Space, Text<'_>, usize, Space, Text<'_>, usize, u64);
    end_deep_copy();
    create_profile_section(Text<'_>, *mut u32);
    start_profile_section(u32);
    stop_profile_section(u32);
    destroy_profile_section(u32);
    profile_event(Text<'_>);
    declare_metadata(Text<'_>, Text<'_>);
    dual_view_sync(Text<'_>, usize, bool);
    dual_view_modify(Text<'_>, usize, bool);
}

/// Calls a callback, if the library has it.
macro_rules! call {
    ($callback:expr $(, $argument:expr)*) => {
        if let Some(callback) = $callback {
            // SAFETY: the library stays loaded, and the arguments are those that the interface asks for.
            unsafe { callback($($argument),*) }
        }
    };
}

/// A library that is loaded and initialized. It is never unloaded.
pub(crate) struct Library {
    pub(crate) path: OsString,
    callbacks: Callbacks,
    /// What only our own tools have.
    begin_span: Option<unsafe extern "C" fn(&Span<'_>) -> u64>,
    count_calls: Option<unsafe extern "C" fn(&Span<'_>, u64)>,
    needs_fences: bool,
}

impl Library {
    /// The library at the greeting's position in `KOKKOS_TOOLS_LIBS`, if the list is that long.
    pub(crate) fn listed(greeting: Greeting) -> Result<Option<Self>> {
        let path = settings::libraries()?.into_iter().nth(greeting.position as usize);
        path.map(|path| Self::load(path, greeting)).transpose()
    }

    fn load(path: OsString, greeting: Greeting) -> Result<Self> {
        let refusal = |reason: &dyn std::fmt::Display| {
            Error(format!("cannot load the tool `{}`: {reason}", path.display()))
        };
        // SAFETY: the user named this library as a tool.
        let library = unsafe { unix::Library::open(Some(&path), RTLD_NOW | RTLD_GLOBAL) }
            .map_err(|error| refusal(&std::error::Error::source(&error).unwrap_or(&error)))?;
        let callbacks = Callbacks::find(&library);
        if callbacks.is_empty() {
            return Err(refusal(&"it defines no `kokkosp_` function"));
        }
        // SAFETY: `export_tool!` defines these with the types of the fields.
        let (begin_span, count_calls) = unsafe {
            (find(&library, "warpwright_begin_v1"), find(&library, "warpwright_calls_v1"))
        };
        std::mem::forget(library);

        let Greeting { position, version, device_count, devices } = greeting;
        call!(callbacks.init_library, position, version, device_count, devices);
        let mut settings = Settings::default();
        call!(callbacks.request_tool_settings, 1, &mut settings);
        let needs_fences = settings.requires_global_fencing != 0;
        Ok(Self { path, callbacks, begin_span, count_calls, needs_fences })
    }

    /// Whether it has the begin and the end of this kind.
    pub(crate) fn has(&self, kind: Kind) -> (bool, bool) {
        (self.begin_of(kind).is_some(), self.end_of(kind).is_some())
    }

    fn begin_of(&self, kind: Kind) -> Option<unsafe extern "C" fn(Text<'_>, u32, &mut u64)> {
        match kind {
            Kind::ParallelFor => self.callbacks.begin_parallel_for,
            Kind::ParallelReduce => self.callbacks.begin_parallel_reduce,
            Kind::ParallelScan => self.callbacks.begin_parallel_scan,
            Kind::Fence => self.callbacks.begin_fence,
        }
    }

    fn end_of(&self, kind: Kind) -> Option<unsafe extern "C" fn(u64)> {
        match kind {
            Kind::ParallelFor => self.callbacks.end_parallel_for,
            Kind::ParallelReduce => self.callbacks.end_parallel_reduce,
            Kind::ParallelScan => self.callbacks.end_parallel_scan,
            Kind::Fence => self.callbacks.end_fence,
        }
    }
}

impl Tool for Library {
    fn needs_fences(&self) -> bool {
        self.needs_fences
    }

    fn watches(&self, kind: Kind) -> bool {
        self.has(kind) != (false, false)
    }

    fn begin(&self, span: &Span<'_>) -> u64 {
        if let Some(begin_span) = self.begin_span {
            // SAFETY: the version in the function's name is that of the span's layout.
            return unsafe { begin_span(span) };
        }
        let mut id = 0;
        call!(self.begin_of(span.kind), span.name, span.device, &mut id);
        id
    }

    fn end(&self, kind: Kind, id: u64) {
        call!(self.end_of(kind), id);
    }

    fn notice(&self, event: &Event<'_>) {
        let it = &self.callbacks;
        match *event {
            Event::Interface(count, interface) => {
                call!(it.provide_tool_programming_interface, count, *interface)
            }
            Event::Arguments(count, words) => call!(it.parse_args, count, words),
            Event::Help(program) => call!(it.print_help, program),
            Event::PushRegion(name) => call!(it.push_profile_region, name),
            Event::PopRegion => call!(it.pop_profile_region),
            Event::Allocate(at, bytes) => {
                call!(it.allocate_data, at.space, at.label, at.address, bytes)
            }
            Event::Deallocate(at, bytes) => {
                call!(it.deallocate_data, at.space, at.label, at.address, bytes)
            }
            Event::BeginCopy { to, from, bytes } => call!(
                it.begin_deep_copy,
                to.space,
                to.label,
                to.address,
                from.space,
                from.label,
                from.address,
                bytes
            ),
            Event::EndCopy => call!(it.end_deep_copy),
            Event::CreateSection(name, id) => call!(it.create_profile_section, name, id.as_ptr()),
            Event::StartSection(id) => call!(it.start_profile_section, id),
            Event::StopSection(id) => call!(it.stop_profile_section, id),
            Event::DestroySection(id) => call!(it.destroy_profile_section, id),
            Event::Mark(name) => call!(it.profile_event, name),
            Event::Metadata(key, value) => call!(it.declare_metadata, key, value),
            Event::SyncDualView(label, at, side) => call!(it.dual_view_sync, label, at, side),
            Event::ModifyDualView(label, at, side) => call!(it.dual_view_modify, label, at, side),
            Event::Calls(span, calls) => call!(self.count_calls, span, calls),
            Event::Finalize => call!(it.finalize_library),
        }
    }
}

/// # Safety
/// `F` must be the type of the function called `name`.
unsafe fn find<F: Copy>(library: &unix::Library, name: &str) -> Option<F> {
    // SAFETY: the caller vouches for the type.
    unsafe { library.get::<F>(name) }.ok().map(|symbol| *symbol)
}
