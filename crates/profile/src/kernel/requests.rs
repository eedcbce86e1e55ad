//! What the parent of a profile asks of its worker process, and what that replies.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use warpwright_instrument::{Instrumented, Signature, Source};
use warpwright_ir::{Diagnostic, ErrorKind, Result};
use warpwright_runtime::device::opencl::NdRange;

use super::{ArgumentInfo, Sampling, Setting};
use crate::DeviceChoice;

/// The kinds of error that keep their kind on the way to the parent.
const KINDS: [ErrorKind; 5] =
    [ErrorKind::Value, ErrorKind::Index, ErrorKind::Limit, ErrorKind::Build, ErrorKind::Device];

/// A reply, or an error's position in [`KINDS`] and its text.
pub(super) type Reply<T> = Result<T, (Option<usize>, String)>;

#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    /// Replies with a [`Signature`].
    Describe { device: DeviceChoice, source: Source, kernel: Option<String> },
    /// Builds the kernels and allocates their buffers. Replies with [`Opened`].
    Open(Box<Job>),
    /// Makes this sample's arguments. Replies with the values of those that are no pointers.
    Draw(u64),
    /// Runs the instrumented kernel. Replies with [`Counted`], unless the kernel overran.
    Count,
    /// Replies with an error that says where the kernel overran.
    Locate,
    /// Runs the original kernel. Replies with [`Times`](super::Times).
    Time,
    /// Replies with the [`Bytes`](super::Bytes) of the last run.
    Directions,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Job {
    pub sampling: Sampling,
    pub signature: Signature,
    pub range: NdRange,
    pub settings: BTreeMap<String, Setting>,
    /// The original kernel, if it is to run.
    pub original: Option<Source>,
    /// The instrumented kernel's manifest and code, if there is one.
    pub instrumented: Option<(Instrumented, String)>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Opened {
    pub device: String,
    pub arguments: Vec<ArgumentInfo>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Counted {
    pub counters: Vec<u128>,
    pub milliseconds: f64,
}

pub(super) fn sent<T>(outcome: Result<T>) -> Reply<T> {
    outcome.map_err(|error| (KINDS.iter().position(|kind| kind == error.kind()), error.to_string()))
}

pub(super) fn received<T>(reply: Reply<T>) -> Result<T> {
    reply.map_err(|(position, text)| {
        let kind = position.and_then(|at| KINDS.get(at).cloned());
        Diagnostic::new(kind.unwrap_or(ErrorKind::General), text)
    })
}
