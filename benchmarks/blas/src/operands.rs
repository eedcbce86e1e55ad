//! Random operands on the device, which stay in range while a call is repeated.

use std::collections::HashMap;

use warpwright_blas::Routine::*;
use warpwright_blas::{Address, Call, Extent, Precision, Slot, Uplo};
use warpwright_runtime::DeviceKind;
use warpwright_runtime::device::Buffer;

use crate::Result;
use crate::place::Place;

/// The random numbers repeat after so many. It is a prime, so that no two columns are alike.
const PERIOD: usize = 65_521;
/// So many bytes at each end of an output are compared with the peer's.
const SAMPLE_BYTES: usize = 1 << 15;

/// What a buffer holds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Contents {
    /// Random numbers, which nothing overwrites.
    Random,
    /// An output, which starts as a copy of those.
    Output(u8),
    /// An input of its own, so that two operands never share a cache line.
    Input(u8),
    /// A matrix near the identity. Its diagonal starts here, and takes steps that change by `growth`.
    Triangle { order: i64, first: i64, step: i64, growth: i64 },
    /// The numbers of a modified rotation.
    Rotation,
}

/// The buffers for the cases of one precision.
pub struct Operands<'a> {
    place: &'a Place,
    precision: Precision,
    buffers: HashMap<Contents, Buffer>,
}

impl<'a> Operands<'a> {
    pub fn new(place: &'a Place, precision: Precision) -> Self {
        Operands { place, precision, buffers: HashMap::new() }
    }

    /// `call` with memory, which always starts with the same contents.
    pub fn lend(&mut self, call: &Call) -> Result<Call> {
        let mut lent = Call { narrow_index: call.routine == Iamax, ..*call };
        for slot in Slot::ALL.into_iter().filter(|&slot| call.extent(slot) != Extent::Unused) {
            lent[slot].address = self.buffer(contents(call, slot), bytes(call, slot))?;
        }
        self.restore_outputs(&lent)?;
        self.place.finish()?;
        Ok(lent)
    }

    pub fn restore_outputs(&mut self, call: &Call) -> Result {
        for slot in outputs(call) {
            let (bytes, queue) = (bytes(call, slot), &mut self.place.queue());
            let random = self.buffer(Contents::Random, bytes)?;
            // SAFETY: both buffers have that size.
            unsafe { self.place.device().copy(queue, call[slot].address, random, bytes) }?;
        }
        Ok(())
    }

    /// On the CPU, a quick way to give each output its first 16 bytes back.
    pub fn renewal(&self, call: &Call) -> Option<impl FnMut() + use<>> {
        let random = self.buffers.get(&Contents::Random)?.address().handle() as *const u128;
        let places: Vec<_> =
            outputs(call).map(|it| call[it].address.handle() as *mut u128).collect();
        // SAFETY: on the CPU these are aligned pointers, and no buffer is smaller than a period.
        let renew = move || places.iter().for_each(|place| unsafe { place.write(*random) });
        (self.place.device().info().kind == DeviceKind::Cpu).then_some(renew)
    }

    /// The real numbers at both ends of each output. An index counts as the number with its bits.
    pub fn sample_outputs(&self, call: &Call) -> Result<Vec<f64>> {
        let mut numbers = Vec::new();
        for slot in outputs(call) {
            let mut sample = vec![0; bytes(call, slot).min(SAMPLE_BYTES)];
            for start in [0, bytes(call, slot) - sample.len()] {
                let from = call[slot].address.shifted(start as isize);
                // SAFETY: the sample lies in the operand.
                unsafe {
                    self.place.device().download(&mut self.place.queue(), &mut sample, from)
                }?;
                if self.precision.real() == Precision::Single || call.routine == Iamax {
                    numbers.extend(
                        sample.as_chunks().0.iter().map(|it| f32::from_ne_bytes(*it) as f64),
                    );
                } else {
                    numbers.extend(sample.as_chunks().0.iter().map(|it| f64::from_ne_bytes(*it)));
                }
            }
        }
        Ok(numbers)
    }

    fn buffer(&mut self, contents: Contents, bytes: usize) -> Result<Address> {
        if let Some(buffer) = self.buffers.get(&contents).filter(|it| it.bytes() >= bytes) {
            return Ok(buffer.address());
        }
        self.place.finish()?;
        self.buffers.remove(&contents);
        let bytes = bytes.max(PERIOD * self.precision.real().bytes());
        let buffer = self.place.device().allocate(&mut self.place.queue(), bytes)?;
        match contents {
            Contents::Output(_) => {}
            Contents::Random => self.fill(&buffer, 0, 1.0)?,
            Contents::Input(slot) => self.fill(&buffer, 1 + u64::from(slot), 1.0)?,
            Contents::Rotation => self.write(&buffer, 0, &[-1.0, 0.6, -0.8, 0.8, 0.6])?,
            Contents::Triangle { order, first, step, growth } => {
                self.fill(&buffer, 9, 0.03 / order as f64)?;
                let one = &[1.0, 0.0][..1 + usize::from(self.precision.is_complex())];
                for i in 0..order {
                    self.write(
                        &buffer,
                        (first + i * step + i * (i - 1) / 2 * growth) as usize,
                        one,
                    )?;
                }
            }
        }
        Ok(self.buffers.entry(contents).or_insert(buffer).address())
    }

    /// The first number is positive, as `rotmg` needs it.
    fn fill(&self, buffer: &Buffer, seed: u64, scale: f64) -> Result {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut numbers: Vec<f64> =
            (0..PERIOD).map(|_| (2.0 * random.f64() - 1.0) * scale).collect();
        numbers[0] = numbers[0].abs();
        self.write(buffer, 0, &numbers)?;
        let (start, mut done) = (buffer.address(), PERIOD * self.precision.real().bytes());
        while done < buffer.bytes() {
            let (more, queue) = (done.min(buffer.bytes() - done), &mut self.place.queue());
            // SAFETY: both ranges lie in the buffer, one after the other.
            unsafe { self.place.device().copy(queue, start.shifted(done as isize), start, more) }?;
            done += more;
        }
        Ok(())
    }

    fn write(&self, buffer: &Buffer, element: usize, numbers: &[f64]) -> Result {
        let bytes: Vec<u8> = match self.precision.real() {
            Precision::Single => numbers.iter().flat_map(|&it| (it as f32).to_ne_bytes()).collect(),
            _ => numbers.iter().flat_map(|it| it.to_ne_bytes()).collect(),
        };
        let to = buffer.address().shifted((element * self.precision.bytes()) as isize);
        // SAFETY: the callers stay inside the buffer.
        Ok(unsafe { self.place.device().upload(&mut self.place.queue(), to, &bytes) }?)
    }
}

fn contents(call: &Call, slot: Slot) -> Contents {
    let (order, lda, is_upper) =
        (call.extent(slot).runs().1, call.a.stride, call.uplo == Uplo::Upper);
    let triangle = |order, first, step, growth| Contents::Triangle { order, first, step, growth };
    match (call.routine, slot) {
        _ if call.writes(slot) => Contents::Output(slot as u8),
        (Rotm, Slot::A) => Contents::Rotation,
        (Trmv | Trsv | Trmm | Trsm, Slot::A) => triangle(order, 0, lda + 1, 0),
        (Tbmv | Tbsv, Slot::A) => triangle(order, if is_upper { call.k } else { 0 }, lda, 0),
        (Tpmv | Tpsv, Slot::A) if is_upper => triangle(call.n, 0, 2, 1),
        (Tpmv | Tpsv, Slot::A) => triangle(call.n, 0, call.n, -1),
        _ => Contents::Input(slot as u8),
    }
}

fn outputs(call: &Call) -> impl Iterator<Item = Slot> {
    Slot::ALL.into_iter().filter(|&slot| call.writes(slot))
}

fn bytes(call: &Call, slot: Slot) -> usize {
    call.span(slot) as usize * call.element_type(slot).size()
}
