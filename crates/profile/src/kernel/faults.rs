//! Words for a kernel that overran, crashed or hung, and for what to do about it.

use warpwright_instrument::launch::{Note, Overrun};
use warpwright_instrument::{Instrumented, Object, Space};
use warpwright_ir::{Diagnostic, ErrorKind};

use super::arguments::Argument;

pub(super) const HOW_TO_SET_ARGUMENTS: &str = "arguments are random unless you set them: use \
    `--set NAME=VALUE`, `--length NAME=N`, `--range NAME=LOW:HIGH` or `--input NAME=FILE.npy`; in \
    Python, `arguments={\"n\": 100, \"x\": {\"length\": 4096, \"range\": (0, 100)}}`";

/// An overrun, of which `details` has a line for each buffer.
pub(super) fn overrun(kernel: &str, details: &[String]) -> Diagnostic {
    let details: String = details.iter().map(|detail| format!("\n  {detail}")).collect();
    Diagnostic::new(
        ErrorKind::Index,
        format!("`{kernel}` overruns a buffer, out of bounds:{details}"),
    )
}

/// Only part of a group went on to a barrier.
pub(super) fn divergence(kernel: &str) -> Diagnostic {
    let message = format!("in `{kernel}`, only some work-items of a group reach a barrier");
    Diagnostic::error(message).note(
        "OpenCL leaves that undefined, and this device runs the others on regardless; \
         sizes that fill whole groups may avoid it",
    )
}

/// A line for each object that the instrumented kernel went outside of.
pub(super) fn noted(
    kernel: &Instrumented,
    notes: &[Note<'_>],
    arguments: &[Argument],
) -> Vec<String> {
    let line = |note: &Note<'_>| {
        let Overrun { place, writes, is_before, needed_bytes } = note.overrun.clone()?;
        let side = side(is_before);
        let what = match note.object {
            Object::Null | Object::Unknown => "through a null pointer".into(),
            Object::Variable(name, bytes) => format!("{side} `{name}`, which has {bytes} bytes"),
            Object::Parameter(position) => {
                let Argument { parameter, length, .. } = arguments.get(*position)?;
                let needed =
                    needed_bytes.filter(|_| !is_before && parameter.space != Space::Private);
                let needed = needed.map(|bytes| bytes.div_ceil(parameter.element.bytes as u64));
                let needed =
                    needed.map(|it| format!(" and needs at least {it}")).unwrap_or_default();
                format!("{side} `{}`, which has {length} elements{needed}", parameter.name)
            }
        };
        let code = kernel.original.file(&place.file).and_then(|file| file.line(place.line));
        let code = code.map(|code| format!("\n    {:.160}", code.trim())).unwrap_or_default();
        Some(format!("{place}: {} {what}{code}", if writes { "writes" } else { "reads" }))
    };
    notes.iter().filter_map(line).collect()
}

/// A store that a margin caught.
pub(super) fn stray_store(argument: &Argument, is_before: bool) -> String {
    let side = side(is_before);
    let Argument { parameter, length, .. } = argument;
    format!("it writes {side} `{}`, which has {length} elements", parameter.name)
}

fn side(is_before: bool) -> &'static str {
    if is_before { "before the start of" } else { "past the end of" }
}
