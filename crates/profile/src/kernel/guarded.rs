//! A buffer with a margin on either side, which shows a stray store and takes the harm out of it.

use warpwright_runtime::device::{Buffer, DeviceResult};

use super::bench::Bench;

/// A multiple of any device's alignment.
pub(super) const MARGIN: usize = 64 << 10;

/// What the margins are filled with. As floats or as integers, one is large and the other is
/// negative and small, so that a stray load shows in a sum, a minimum or a maximum.
pub(super) const FILLINGS: [u8; 2] = [0x5a, 0xa5];

pub(super) struct Guarded {
    /// What the kernel gets.
    pub inner: Buffer,
    whole: Buffer,
}

impl Guarded {
    pub fn new(bench: &mut Bench, bytes: usize) -> DeviceResult<Guarded> {
        let whole = bench.zeros(bytes + 2 * MARGIN)?;
        Ok(Guarded { inner: bench.device.part_of(&whole, MARGIN, bytes)?, whole })
    }

    pub fn fill_margins(&self, bench: &mut Bench, filling: u8) -> DeviceResult<()> {
        let margin = vec![filling; MARGIN];
        self.margins().into_iter().try_for_each(|start| bench.write_at(&self.whole, start, &margin))
    }

    /// Whether something has stored before the start, and whether after the end.
    pub fn stray_stores(&self, bench: &mut Bench, filling: u8) -> DeviceResult<[bool; 2]> {
        let (intact, mut found) = (vec![filling; MARGIN], vec![0; MARGIN]);
        let [before, after] = self
            .margins()
            .map(|start| bench.read_at(&self.whole, start, &mut found).map(|()| found != intact));
        Ok([before?, after?])
    }

    pub fn upload(&self, bench: &mut Bench, contents: &[u8]) -> DeviceResult<()> {
        bench.write_at(&self.whole, MARGIN, contents)
    }

    pub fn download(&self, bench: &mut Bench, contents: &mut [u8]) -> DeviceResult<()> {
        bench.read_at(&self.whole, MARGIN, contents)
    }

    fn margins(&self) -> [usize; 2] {
        [0, MARGIN + self.inner.bytes()]
    }
}
