//! A value for each kernel, in bounded memory.

use rustc_hash::FxHashMap;

use crate::abi::{Kind, Span};
use crate::device::hardware;

/// Names past this many, as in a program that numbers its launches, count as one.
const MOST_NAMES: usize = 10_000;
const OTHERS: &[u8] = b"(other kernels)";

type KindAndHardware = (Kind, &'static str);

/// Values by name, kind and hardware.
pub(crate) struct ByKernel<T> {
    positions: FxHashMap<Box<[u8]>, Vec<(KindAndHardware, usize)>>,
    pub(crate) values: Vec<T>,
}

impl<T> ByKernel<T> {
    /// The position of the span's value. `new` makes a missing one from the name that it goes under.
    pub(crate) fn position(&mut self, span: &Span<'_>, new: impl FnOnce(&[u8]) -> T) -> usize {
        let (mut name, key) = (span.name.bytes(), (span.kind, hardware(span.device)));
        let mut known = self.positions.get(name);
        if known.is_none() && self.positions.len() >= MOST_NAMES {
            (name, known) = (OTHERS, self.positions.get(OTHERS));
        }
        if let Some(&(_, position)) = known.into_iter().flatten().find(|it| it.0 == key) {
            return position;
        }
        let position = self.values.len();
        self.positions.entry(name.into()).or_default().push((key, position));
        self.values.push(new(name));
        position
    }
}

impl<T> Default for ByKernel<T> {
    fn default() -> Self {
        Self { positions: FxHashMap::default(), values: Vec::new() }
    }
}

#[cfg(test)]
mod tests {
    use std::ffi::CString;

    use super::*;

    #[test]
    fn names_past_the_limit_share_one_value() {
        let mut table = ByKernel::default();
        for number in 0..2 * MOST_NAMES {
            let name = CString::new(number.to_string()).unwrap();
            let span = Span::new(Kind::ParallelFor, name.as_c_str().into(), 0);
            assert_eq!(table.position(&span, <[u8]>::to_vec), number.min(MOST_NAMES));
        }
        assert_eq!(table.values.last().unwrap(), OTHERS);
    }
}
