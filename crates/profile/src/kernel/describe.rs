//! Gets a kernel's signature from the driver, for when clang cannot tell it.

use std::fs::File;
use std::os::fd::IntoRawFd;
use std::path::Path;

use warpwright_instrument::{Element, Parameter, Signature, Source, Space, choose_kernel, probe};
use warpwright_ir::{Diagnostic, Result};
use warpwright_runtime::Device;
use warpwright_runtime::device::opencl::{NdRange, ParameterInfo};
use warpwright_runtime::device::{self, recall, remember};

use super::bench::{Bench, Passed};
use super::{to_diagnostic, wrong_value};

/// The size of type that the first probe can describe, and the largest that any is made for.
const FIRST_CAPACITY: usize = 256;
const LARGEST_TYPE: usize = 1 << 20;

/// The original kernel, as the runtime builds it.
pub(super) fn for_driver(source: &Source) -> device::Source {
    let mut built = device::Source::new(source.name(), &source.text);
    built.reason = "the user's file, for a profile".into();
    built.options = source.open_includes.iter().map(|it| include_option(it)).collect();
    if !source.open_includes.is_empty() {
        // Some drivers cache by the text alone, and would miss an edit to the header.
        built.text += &format!("\n__constant ulong ww_unique = {}UL;\n", fastrand::u64(..));
    }
    built
}

/// A driver cuts its options at spaces, and PoCL does so within quotes too. So such a folder goes by
/// a descriptor, which stays open for the rest of the worker's life.
fn include_option(folder: &Path) -> String {
    let name = folder.display().to_string();
    match name.contains(char::is_whitespace).then(|| File::open(folder)) {
        Some(Ok(open)) => format!("-I/proc/{}/fd/{}", std::process::id(), open.into_raw_fd()),
        _ => format!("-I{name}"),
    }
}

pub(super) fn signature(
    bench: &mut Bench,
    source: &Source,
    kernel: Option<&str>,
) -> Result<Signature> {
    let (built, version) = (for_driver(source), env!("CARGO_PKG_VERSION"));
    let key = format!("signature {version} {} {kernel:?}\n{}", bench.device.info(), built.text);
    if let Some(known) = recall(&key).and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
        return Ok(known);
    }
    let mut kernels = bench.device.describe_kernels(&built)?;
    let names: Vec<String> = kernels.iter().map(|kernel| kernel.name.clone()).collect();
    let found =
        kernels.swap_remove(choose_kernel(source.name(), &names, kernel).map_err(to_diagnostic)?);
    let parameters = found.parameters.into_iter().map(|info| parameter(bench, &built, info));
    let signature = Signature {
        kernel: found.name,
        parameters: parameters.collect::<Result<_>>()?,
        required_group: found.required_group,
    };
    remember(&key, &serde_json::to_vec(&signature).map_err(Diagnostic::bug)?);
    Ok(signature)
}

fn parameter(bench: &mut Bench, source: &device::Source, info: ParameterInfo) -> Result<Parameter> {
    let ParameterInfo { name, type_name, space, is_const } = info;
    let target = type_name.trim_end_matches(['*', ' ']);
    if target == "sampler_t"
        || target.starts_with("image") && !type_name.ends_with('*') && space != "private"
    {
        let what = format!("images and samplers, such as `{name}`");
        return Err(to_diagnostic(warpwright_instrument::Error::Unsupported(what)));
    }
    let element = Element::built_in(target).map_or_else(|| layout(bench, source, target), Ok)?;
    let spaces = [Space::Global, Space::Constant, Space::Local];
    let space = spaces.into_iter().find(|it| it.to_string() == space).unwrap_or(Space::Private);
    Ok(Parameter { name, type_name, space, is_const, element })
}

fn layout(bench: &mut Bench, source: &device::Source, type_name: &str) -> Result<Element> {
    let (mut capacity, one_item) = (FIRST_CAPACITY, NdRange { global: vec![1], local: None });
    while capacity <= LARGEST_TYPE {
        let mut probing = source.clone();
        probing.text += &probe::text(type_name, capacity);
        probing.options.push("-w".into());
        let module = bench.device.build(&probing).map_err(|error| {
            Diagnostic::from(error)
                .help(format!("with clang installed, `{type_name}` needs no probe"))
        })?;
        let (function, result) =
            (module.function(probe::KERNEL)?, bench.zeros(probe::result_bytes(capacity))?);
        let (mut passed, handle) = (Passed::default(), result.address().handle());
        passed.push(&handle);
        // SAFETY: the probe takes one buffer of this size.
        unsafe { bench.run(probe::KERNEL, &*function, &passed, &one_item) }?;
        match probe::decode(&bench.read(&result)?) {
            Ok(element) => return Ok(element),
            Err(needed) => capacity = needed,
        }
    }
    Err(wrong_value(format!("without clang, `{type_name}` may have at most {LARGEST_TYPE} bytes")))
}
