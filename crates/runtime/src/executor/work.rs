//! The exact counts of a call, which only a trace asks for.

use warpwright_analyze::Totals;
use warpwright_ir::{Unit, with_stack_room};

use super::{Plan, Variant};
use crate::trace::Work;

impl Plan {
    /// What one run computes and moves. It counts with no lock held, as building does.
    pub(super) fn work(&self) -> Work {
        if let Some(work) = self.work.get() {
            return *work;
        }
        let number = |count: Option<i128>| count.map_or(f64::NAN, |count| count as f64);
        let work = with_stack_room(|| {
            let (totals, sizes) = (self.variant.totals()?, &self.sizes);
            Some(Work::new(number(totals.float_operations(sizes)), number(totals.bytes(sizes))))
        });
        *self.work.get_or_init(|| work.unwrap_or(Work::UNKNOWN))
    }
}

impl Variant {
    fn totals(&self) -> Option<&Totals> {
        if self.totals.get().is_none() {
            let entry = self.kernel.name;
            let unit = Unit { callables: self.callables.clone(), entrypoints: [entry].into() };
            _ = self.totals.set(Totals::new(&unit.with_kernel(self.kernel.clone()), entry).ok());
        }
        self.totals.get()?.as_ref()
    }
}
