//! A fetch as boxes of an array, which the bulk copy engine cuts out and pads with zeros.

use warpwright_ir::typed::Scope;
use warpwright_ir::{AxisLayout, Expr, Result, Scalar, Swizzle, Target};
use warpwright_poly::{Aff, Conj, Constraint, Set};

use super::bulk::{BulkCopy, Fetch};
use crate::cube::is_multiple;
use crate::index::is_fixed_integer;
use crate::{MappedAxis, TileMap};

const MOST_AXES: usize = 5;
const LONGEST_BOX: i64 = 256;

/// The rows of a swizzle's pattern, at whose start each box must lie.
const PATTERN_ROWS: i64 = 8;

/// One axis of the source.
struct Axis {
    length: Aff,
    stride: Aff,
    index: Aff,
    /// The least index in the tile, and how far each fetched element is from it.
    first: Aff,
    offsets: Vec<i64>,
}

/// How the boxes lie in the tile.
struct Cut {
    count: i64,
    /// The elements that are wanted of each row, and those that it takes with its padding.
    run: i64,
    pitch: i64,
    rows: i64,
    /// The distance between boxes.
    distance: i64,
}

impl Axis {
    fn span(&self) -> i64 {
        self.offsets.iter().max().map_or(1, |most| most + 1)
    }
}

impl Fetch<'_> {
    /// The boxes that fill the tile. Only a CUDA launch can pass the map that they need.
    pub fn as_boxes(&self) -> Result<Option<BulkCopy>> {
        let is_possible = self.at.target() == Target::Cuda
            && self.at.lowerer.counter == Scalar::Int32
            && self.source.as_temporary().is_none()
            && (1..=MOST_AXES).contains(&self.indices.len());
        let Some(points) = is_possible.then(|| self.points()) else { return Ok(None) };
        let Some(axes) = self.axes(&points)? else { return Ok(None) };
        let Some(cut) = self.cut(&axes, &points) else { return Ok(None) };
        if !self.suits_a_map(&axes)? || !self.is_zero_only_outside(&axes)? {
            return Ok(None);
        }
        let (words, scale) = (self.words(), |axis| if axis == 0 { self.words() } else { 1 });
        let operands = |number: i64| {
            let along = |position: usize| if position == 0 { number * cut.run } else { 0 };
            let corner = axes
                .iter()
                .enumerate()
                .map(|(at, it)| self.at.counter_value(&((&it.first + along(at)) * scale(at))));
            [Ok(self.place(number * cut.distance))].into_iter().chain(corner).collect()
        };
        let lengths = [cut.pitch, cut.rows].into_iter().chain(std::iter::repeat(1));
        let mapped = axes.iter().zip(lengths).enumerate().map(|(at, (axis, length))| MappedAxis {
            length: Expr::from_aff(&(&axis.length * scale(at))),
            stride: Expr::from_aff(&(&axis.stride * (words / scale(at)))),
            box_length: (length * scale(at)) as u32,
        });
        let map = TileMap {
            array: self.source.name,
            element_bytes: self.ty.size() / words as usize,
            axes: mapped.collect(),
            is_swizzled: self.swizzle().is_some(),
        };
        Ok(Some(BulkCopy::Boxes {
            map,
            boxes: (0..cut.count).map(operands).collect::<Result<_>>()?,
        }))
    }

    /// As how many elements the engine takes each of ours. Its widest have 8 bytes.
    fn words(&self) -> i64 {
        self.ty.size().div_ceil(size_of::<u64>()) as i64
    }

    fn swizzle(&self) -> Option<Swizzle> {
        self.tile.as_temporary()?.swizzle
    }

    /// The numbers of the points at which a whole tile is fetched.
    fn points(&self) -> Vec<usize> {
        let limits: Conj = self.guards.iter().filter(|it| self.is_of_tile(it)).cloned().collect();
        let is_inside = |&point: &usize| {
            limits.contains(&|name| self.cube.coordinate(point as i64, name)) == Some(true)
        };
        (0..self.cube.len() as usize).filter(is_inside).collect()
    }

    /// The source's axes: the contiguous one, then the other along which the tile extends.
    fn axes(&self, points: &[usize]) -> Result<Option<Vec<Axis>>> {
        let is_argument =
            |name| self.at.kernel().args.contains(name) && is_fixed_integer(self.at.kernel(), name);
        let mut axes = Vec::new();
        for (position, (index, layout)) in
            self.indices.iter().zip(self.source.layout()?).enumerate()
        {
            let (Some(index), AxisLayout::Stride(stride)) = (self.at.affine(index)?, layout) else {
                return Ok(None);
            };
            let length =
                self.source.stored_length(position).and_then(|it| it.to_aff_over(&is_argument));
            let (own, rest) = self.cube.separate(&index);
            let (Some(length), Some(stride), Some(values)) =
                (length, stride.to_aff_over(&is_argument), self.cube.values(&own))
            else {
                return Ok(None);
            };
            let least = points.iter().map(|&point| values[point]).min().unwrap_or(0);
            let offsets = points.iter().map(|&point| values[point] - least).collect();
            axes.push(Axis { length, stride, index, first: rest + least, offsets });
        }
        axes.sort_by_key(|axis| (axis.stride.as_constant() != Some(1), axis.span() == 1));
        let is_flat = axes.iter().skip(2).all(|axis| axis.span() == 1);
        Ok((is_flat && axes[0].stride.as_constant() == Some(1)).then_some(axes))
    }

    fn cut(&self, axes: &[Axis], points: &[usize]) -> Option<Cut> {
        let targets = self.cube.values(&self.target)?;
        let offsets = |at: usize| (axes[0].offsets[at], axes.get(1).map_or(0, |it| it.offsets[at]));
        let target_of = |wanted| {
            (0..points.len()).find(|&at| offsets(at) == wanted).map(|at| targets[points[at]])
        };
        let (width, rows) = (axes[0].span(), axes.get(1).map_or(1, Axis::span));
        let run = match self.swizzle() {
            Some(swizzle) => {
                (swizzle == Swizzle::of_hardware(self.ty.size())).then_some(swizzle.period)?
            }
            None => width,
        };
        let (count, pitch) = ((width + run - 1) / run, target_of((0, 1)).unwrap_or(run));
        let distance = target_of((run, 0)).unwrap_or(rows * pitch);
        let is_right = |(at, &point): (usize, &usize)| {
            let (along, row) = offsets(at);
            targets[point] == along / run * distance + row * pitch + along % run
        };
        let fits = (run..=LONGEST_BOX / self.words()).contains(&pitch)
            && rows <= LONGEST_BOX
            && pitch % self.grain() == 0
            && distance >= rows * pitch
            && (self.swizzle().is_none() || pitch == run && distance % (PATTERN_ROWS * run) == 0)
            && (count - 1) * distance + rows * pitch <= self.tile.storage_size().ok()?.as_int()?;
        (fits && !points.is_empty() && points.iter().enumerate().all(is_right)).then_some(Cut {
            count,
            run,
            pitch,
            rows,
            distance,
        })
    }

    /// Whether the array has elements, and each row of a box starts on a grain.
    fn suits_a_map(&self, axes: &[Axis]) -> Result<bool> {
        let lengths = axes.iter().map(|axis| Constraint::ge(&axis.length, 1));
        let strides = axes[1..].iter().flat_map(|axis| {
            [
                Constraint::ge(&axis.stride, 1),
                Constraint::equal(axis.stride.modulo(self.grain()), 0),
            ]
        });
        let is_possible = self.at.place.known.is_subset(&lengths.chain(strides).collect())?;
        Ok(is_possible && is_multiple(&axes[0].first, self.grain()))
    }

    fn is_zero_only_outside(&self, axes: &[Axis]) -> Result<bool> {
        let Some(mask) = self.mask else { return Ok(true) };
        let Some(mask) = mask.to_set_over(&|name| is_fixed_integer(self.at.kernel(), name)) else {
            return Ok(false);
        };
        let bounds =
            |it: &Axis| [Constraint::ge(&it.index, 0), Constraint::lt(&it.index, &it.length)];
        let mut inside = self.at.place.known.clone();
        inside.extend(axes.iter().flat_map(bounds).chain(self.guards.iter().cloned()));
        Ok(Set::from(inside).is_subset(&mask.substitute(&|name| self.at.place.value_of(name)))?)
    }
}
