//! Runs an instrumented kernel, and adds up its counters.

use warpwright_instrument::Instrumented;
use warpwright_instrument::launch::{
    FAULT_ROWS, GROUP_MACRO, KERNEL, SLOTS_IN_A_SUM, SUM_CODE, SUM_KERNEL, WITH_NOTES, WITH_SLOTS,
};
use warpwright_runtime::Device;
use warpwright_runtime::device::opencl::NdRange;
use warpwright_runtime::device::{Buffer, DeviceResult, Function, Source};

use super::bench::{Bench, Passed};

/// The most memory for work-items' own slots. Larger launches add to shared totals.
const SLOT_BYTES: usize = 256 << 20;

/// A GPU can run a group of this many work-items however many registers each takes.
const SAFE_GROUP: usize = 256;

/// One size for all sums, since some drivers compile a kernel again for each.
const SUM_GROUP: usize = 32;

/// An instrumented kernel that is built for one range, with the buffers that it counts in.
pub(super) struct Counter {
    function: Box<dyn Function>,
    range: NdRange,
    totals: Buffer,
    notes: Buffer,
    faults: Buffer,
    slots: Option<Slots>,
}

struct Slots {
    buffer: Buffer,
    stride: usize,
    sum: Box<dyn Function>,
    sums: Buffer,
}

/// What one run left.
pub(super) struct Tally {
    /// The sum of each counter.
    pub counters: Vec<u128>,
    pub notes: Vec<u8>,
    /// The bits of all faults, any of which makes the counters meaningless.
    pub faults: u8,
    /// The device's time for the kernel and for the sum.
    pub milliseconds: f64,
}

impl Counter {
    /// With `notes`, the kernel also records what it does with each object.
    pub fn new(
        bench: &mut Bench,
        kernel: &Instrumented,
        range: &NdRange,
        notes: bool,
    ) -> DeviceResult<Counter> {
        // The extra piece keeps the rows from falling on the same lines of a cache.
        let stride = range.items().next_multiple_of(SLOTS_IN_A_SUM) + SLOTS_IN_A_SUM;
        let room = SLOT_BYTES.min(bench.device.info().limits.allocation_bytes as usize);
        let count = stride.saturating_mul(kernel.counters);
        let slots = (1..=room).contains(&count).then(|| Slots::new(bench, stride, count));

        let mut source = Source::new(format!("{}_counted", kernel.signature.kernel), &kernel.code);
        let options = [("-w", true), (WITH_SLOTS, slots.is_some()), (WITH_NOTES, notes)];
        source.options = options.iter().filter(|it| it.1).map(|it| it.0.to_owned()).collect();
        source.reason = "instrumented for a profile".into();
        if let Some(local) =
            range.local.as_ref().filter(|it| it.iter().product::<usize>() > SAFE_GROUP)
        {
            let [x, y, z] = [0, 1, 2].map(|axis| local.get(axis).unwrap_or(&1));
            source.text.insert_str(0, &format!("#define {GROUP_MACRO} {x}, {y}, {z}\n"));
        }
        Ok(Counter {
            function: bench.device.build(&source)?.function(KERNEL)?,
            range: range.clone(),
            totals: bench.zeros(kernel.totals_bytes())?,
            notes: bench.zeros(kernel.notes_bytes())?,
            faults: bench.zeros(FAULT_ROWS * bench.device.info().limits.lanes[0] as usize)?,
            slots: slots.transpose()?,
        })
    }

    /// `sizes` has the bytes behind each pointer in `passed`.
    ///
    /// # Safety
    /// `passed` must match the original's parameters, and `kernel` be what this was built from.
    pub unsafe fn run(
        &self,
        bench: &mut Bench,
        kernel: &Instrumented,
        mut passed: Passed,
        sizes: &[u64],
    ) -> DeviceResult<Tally> {
        let [totals, notes, faults] = [&self.totals, &self.notes, &self.faults];
        [totals, notes, faults].into_iter().try_for_each(|buffer| bench.clear(buffer))?;
        let slots = self.slots.as_ref().map_or(&self.totals, |slots| &slots.buffer);
        let handles = [totals, notes, faults, slots].map(|buffer| buffer.address().handle());
        let stride = self.slots.as_ref().map_or(0, |slots| slots.stride as u64);
        sizes.iter().for_each(|size| passed.push(size));
        handles.iter().for_each(|handle| passed.push(handle));
        passed.push(&stride);
        // SAFETY: these are the parameters that instrumenting adds.
        let times = unsafe { bench.run(KERNEL, &*self.function, &passed, &self.range) }?;
        let (sums, more) =
            self.slots.as_ref().map(|it| it.add_up(bench)).transpose()?.unwrap_or_default();
        Ok(Tally {
            counters: kernel.read_counters(&bench.read(&self.totals)?, &sums),
            notes: bench.read(notes)?,
            faults: bench.read(faults)?.iter().fold(0, |all, one| all | one),
            milliseconds: times.device + more,
        })
    }
}

impl Slots {
    fn new(bench: &mut Bench, stride: usize, count: usize) -> DeviceResult<Slots> {
        Ok(Slots {
            buffer: bench.zeros(count)?,
            stride,
            sum: bench.device.build(&Source::new(SUM_KERNEL, SUM_CODE))?.function(SUM_KERNEL)?,
            sums: bench.zeros(count / SLOTS_IN_A_SUM * size_of::<u32>())?,
        })
    }

    /// The partial sums, and the device's milliseconds.
    fn add_up(&self, bench: &mut Bench) -> DeviceResult<(Vec<u8>, f64)> {
        let handles = [&self.buffer, &self.sums].map(|buffer| buffer.address().handle());
        let count = (self.buffer.bytes() / SLOTS_IN_A_SUM) as u64;
        let mut passed = Passed::default();
        handles.iter().for_each(|handle| passed.push(handle));
        passed.push(&count);
        let group = SUM_GROUP.min(bench.device.info().limits.lane_count as usize);
        let global = vec![(count as usize).next_multiple_of(group)];
        // SAFETY: these are the kernel's parameters, and both buffers hold `count` pieces.
        let times = unsafe {
            bench.run(
                SUM_KERNEL,
                &*self.sum,
                &passed,
                &NdRange { global, local: Some(vec![group]) },
            )
        }?;
        Ok((bench.read(&self.sums)?, times.device))
    }
}
