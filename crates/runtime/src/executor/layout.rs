//! Strided memory: its extent, overlaps, and copies between layouts.

use std::ops::Range;
use std::ptr;

use smallvec::SmallVec;

/// Where an array's elements lie, relative to element zero.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The length of each axis.
    pub shape: SmallVec<[usize; 4]>,
    /// The step of each axis, in bytes.
    pub strides: SmallVec<[isize; 4]>,
    /// The size of an element.
    pub item_bytes: usize,
}

impl Layout {
    /// The dense layout in C order.
    pub fn dense(shape: &[usize], item_bytes: usize) -> Self {
        let mut layout =
            Self { shape: shape.into(), strides: SmallVec::from_elem(0, shape.len()), item_bytes };
        Self::write_dense_strides(shape, item_bytes, &mut layout.strides);
        layout
    }

    /// Gives `strides` those of the dense layout in C order.
    #[inline]
    pub fn write_dense_strides(shape: &[usize], item_bytes: usize, strides: &mut [isize]) {
        let mut step = item_bytes as isize;
        for (stride, &length) in strides.iter_mut().zip(shape).rev() {
            *stride = step;
            step = step.saturating_mul(length.max(1) as isize);
        }
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// Whether both have the same shape, and put every element in the same place.
    pub fn agrees_with(&self, other: &Self) -> bool {
        self.shape == other.shape && (self.is_empty() || self.steps().eq(other.steps()))
    }

    /// The bytes from the lowest element to the end of the highest. The ends saturate.
    pub fn extent(&self) -> Range<isize> {
        if self.is_empty() {
            return 0..0;
        }
        self.steps().fold(0..self.item_bytes as isize, |Range { start, end }, (length, stride)| {
            let reach = stride.saturating_mul(length as isize - 1);
            start.saturating_add(reach.min(0))..end.saturating_add(reach.max(0))
        })
    }

    /// Whether its elements fill their extent, each once.
    pub(super) fn is_dense(&self) -> bool {
        self.is_empty() || self.nests(|stride, covered| stride == covered)
    }

    /// Whether two of its elements may share memory.
    pub(super) fn may_overlap_itself(&self) -> bool {
        !self.is_empty() && !self.nests(|stride, covered| stride >= covered)
    }

    /// Whether it may share memory with `other`, whose element zero lies `distance` bytes further on.
    ///
    /// Their extents are taken to meet. Interleaved arrays, and blocks side by side in a matrix, are
    /// told apart by where they fall modulo one of their strides.
    pub(super) fn may_overlap(&self, other: &Self, distance: isize) -> bool {
        let separates = |period: isize| {
            let (own, others) = (self.extent_modulo(period), other.extent_modulo(period));
            let gap = (distance + others.start - own.start).rem_euclid(period);
            gap >= own.len() as isize && gap + others.len() as isize <= period
        };
        !self.steps().chain(other.steps()).any(|(_, stride)| stride != 0 && separates(stride.abs()))
    }

    /// Copies each element at `from`, which has this layout, to its place in `target` at `to`.
    ///
    /// # Safety
    /// Both must be valid host memory that does not overlap, and the layouts must have one shape and item size.
    pub(super) unsafe fn copy(&self, from: usize, target: &Self, to: usize) {
        let mut index = vec![0; self.shape.len()];
        for _ in 0..self.shape.iter().product() {
            let at = |layout: &Self| {
                index
                    .iter()
                    .zip(&layout.strides)
                    .map(|(&index, stride)| index as isize * stride)
                    .sum()
            };
            let (from, to) =
                (from.wrapping_add_signed(at(self)), to.wrapping_add_signed(at(target)));
            // SAFETY: the index lies within the shape.
            unsafe { ptr::copy_nonoverlapping(from as *const u8, to as *mut u8, self.item_bytes) };
            for (index, &length) in index.iter_mut().zip(&self.shape).rev() {
                *index = (*index + 1) % length;
                if *index > 0 {
                    break;
                }
            }
        }
    }

    /// The length and stride of each axis whose stride matters.
    fn steps(&self) -> impl Iterator<Item = (usize, isize)> {
        self.shape
            .iter()
            .copied()
            .zip(self.strides.iter().copied())
            .filter(|&(length, _)| length > 1)
    }

    /// Whether `fits` accepts each stride, from the shortest, with the bytes that the axes before it cover.
    fn nests(&self, fits: impl Fn(usize, usize) -> bool) -> bool {
        let mut steps: SmallVec<[_; 4]> =
            self.steps().map(|(length, stride)| (stride.unsigned_abs(), length)).collect();
        steps.sort_unstable();
        let cover = |covered: usize, (stride, length): (usize, usize)| {
            fits(stride, covered).then(|| covered.saturating_add(stride.saturating_mul(length - 1)))
        };
        steps.into_iter().try_fold(self.item_bytes, cover).is_some()
    }

    /// The extent without the axes that step by multiples of `period`.
    fn extent_modulo(&self, period: isize) -> Range<isize> {
        let (shape, strides) = self.steps().filter(|(_, stride)| stride % period != 0).unzip();
        Self { shape, strides, item_bytes: self.item_bytes }.extent()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_layout(random: &mut fastrand::Rng) -> Layout {
        let (shape, strides) =
            (0..random.usize(0..3)).map(|_| (random.usize(1..4), random.isize(-12..13))).unzip();
        Layout { shape, strides, item_bytes: random.usize(1..3) }
    }

    fn bytes(layout: &Layout, origin: isize) -> Vec<isize> {
        layout.steps().fold(
            (origin..origin + layout.item_bytes as isize).collect(),
            |bytes, (length, stride)| {
                (0..length as isize)
                    .flat_map(|index| bytes.iter().map(move |byte| byte + index * stride))
                    .collect()
            },
        )
    }

    #[test]
    fn no_overlap_is_missed() {
        let random = &mut fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let (a, b, distance) =
                (random_layout(random), random_layout(random), random.isize(-9..10));
            let (mut own, others) = (bytes(&a, 0), bytes(&b, distance));
            assert!(
                a.may_overlap(&b, distance) || !own.iter().any(|byte| others.contains(byte)),
                "{a:?} {b:?} {distance}"
            );
            own.sort_unstable();
            assert_eq!(a.extent(), own[0]..own[own.len() - 1] + 1);
            assert!(a.may_overlap_itself() || own.is_sorted_by(|a, b| a < b), "{a:?}");
            assert_eq!(a.is_dense(), own.iter().copied().eq(a.extent()), "{a:?}");
        }
    }

    #[test]
    fn blocks_side_by_side_do_not_overlap() {
        let block = Layout { shape: [5, 3][..].into(), strides: [48, 8][..].into(), item_bytes: 8 };
        assert!(!block.may_overlap(&block, 24));
        assert!(block.may_overlap(&block, 16));
    }
}
