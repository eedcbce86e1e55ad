//! Finding the uses that may overlap a given one, without a look at all of them.

use std::collections::BTreeMap;

use smallvec::SmallVec;
use warpwright_ir::{Expr, Name, Space};
use warpwright_poly::{Aff, Atom, Constraint};

use super::{Memory, Use};

/// Comparing all pairs of this many uses is cheaper than describing them.
const FEW_USES: usize = 8;

type Numbers = SmallVec<[i64; 4]>;

/// What is cheap to tell of the elements that a use touches. By default, nothing.
#[derive(Clone, Debug, Default)]
pub struct Footprint(SmallVec<[Axis; 2]>);

#[derive(Clone, Copy, Debug)]
struct Axis {
    /// The index is `constant` plus a multiple of this, which may be zero.
    modulus: i64,
    constant: i64,
    range: Option<(i64, i64)>,
}

impl Footprint {
    /// The footprint of each use of `memory`.
    pub fn of_all(space: &Space, memory: &Memory) -> Vec<Footprint> {
        let uses = &memory.uses;
        if uses.len() <= FEW_USES || uses.iter().any(|other| other.name != uses[0].name) {
            return vec![Footprint::default(); uses.len()];
        }
        let affine = |index: &Expr| space.affine(index);
        let indices: Vec<SmallVec<[Option<Aff>; 2]>> =
            uses.iter().map(|access| access.indices.iter().map(affine).collect()).collect();
        let sizes =
            indices.iter().filter_map(|indices| indices.first()?.as_ref()).flat_map(Aff::terms);
        let size = sizes
            .filter_map(|(atom, _)| Aff::from(atom.clone()).as_var())
            .find(|&name| !space.kernel().is_loop(name));
        let footprint = |(access, indices): (&Use, &SmallVec<[Option<Aff>; 2]>)| {
            let row = size.zip(indices.first()).map(|(size, index)| {
                index.as_ref().and_then(|index| row_of(space, access, index, size))
            });
            Footprint(
                indices.iter().chain(&row).map(|index| Axis::of(space, index.as_ref())).collect(),
            )
        };
        uses.iter().zip(&indices).map(footprint).collect()
    }

    /// The remainders of its indices by `moduli`, if they are always the same.
    fn remainders(&self, moduli: &[i64]) -> Option<Numbers> {
        let remainder = |(position, &modulus): (usize, &i64)| match (self.0.get(position), modulus)
        {
            (_, 1) => Some(0),
            (axis, 0) => axis.filter(|axis| axis.modulus == 0).map(|axis| axis.constant),
            (axis, _) => axis
                .filter(|axis| axis.modulus % modulus == 0)
                .map(|axis| axis.constant.rem_euclid(modulus)),
        };
        moduli.iter().enumerate().map(remainder).collect()
    }

    fn range(&self, axis: Option<usize>) -> Option<(i64, i64)> {
        self.0.get(axis?)?.range
    }
}

impl Axis {
    fn of(space: &Space, index: Option<&Aff>) -> Axis {
        let Some(index) = index else { return Axis { modulus: 1, constant: 0, range: None } };
        Axis {
            modulus: index.content(),
            constant: index.constant_term(),
            range: interval(space, index),
        }
    }
}

/// `index // size`, if that is a constant: the row, where a flat array holds rows of that size.
fn row_of(space: &Space, access: &Use, index: &Aff, size: Name) -> Option<Aff> {
    let (column, points) = (index.without(size), space.points(&access.statement.within).ok()?);
    let holds = |limit| points.implies(&limit).unwrap_or(false);
    (holds(Constraint::ge(&column, 0)) && holds(Constraint::lt(&column, size)))
        .then(|| index.coefficient(size).into())
}

/// The least and greatest value that `aff` may take, if the extents of its loops are constant.
fn interval(space: &Space, aff: &Aff) -> Option<(i64, i64)> {
    aff.terms().iter().try_fold(
        (aff.constant_term(), aff.constant_term()),
        |(least, most), (atom, weight)| {
            let (low, high) = match atom {
                Atom::Var(name) => {
                    let extent =
                        space.kernel().is_loop(*name).then(|| space.extent(*name).ok())??;
                    let first = extent.first.as_constant()?;
                    (first, first.checked_add(extent.length.as_constant()? - 1)?)
                }
                Atom::Floor(floor) => {
                    let (low, high) = interval(space, &floor.numerator)?;
                    (low.div_euclid(floor.denominator), high.div_euclid(floor.denominator))
                }
            };
            let (low, high) = (low.checked_mul(*weight)?, high.checked_mul(*weight)?);
            Some((least.checked_add(low.min(high))?, most.checked_add(low.max(high))?))
        },
    )
}

/// Numbered footprints.
#[derive(Default)]
pub struct FootprintIndex {
    shelves: Vec<Shelf>,
}

/// Footprints with the same moduli, sorted by their remainders and by where they start on one axis.
struct Shelf {
    moduli: Numbers,
    sorted_axis: Option<usize>,
    widest: i64,
    entries: BTreeMap<(Numbers, i64), Vec<usize>>,
}

impl FootprintIndex {
    /// Adds `footprint` under `number`.
    pub fn insert(&mut self, footprint: &Footprint, number: usize) {
        let moduli: Numbers = footprint.0.iter().map(|axis| axis.modulus).collect();
        let bounded = footprint
            .0
            .iter()
            .enumerate()
            .filter(|(_, axis)| axis.modulus != 0 && axis.range.is_some());
        let sorted_axis =
            bounded.max_by_key(|(_, axis)| axis.constant.abs()).map(|(position, _)| position);
        let position = self
            .shelves
            .iter()
            .position(|shelf| shelf.moduli == moduli && shelf.sorted_axis == sorted_axis);
        let position = position.unwrap_or_else(|| {
            self.shelves.push(Shelf { moduli, sorted_axis, widest: 0, entries: BTreeMap::new() });
            self.shelves.len() - 1
        });
        let shelf = &mut self.shelves[position];
        let (low, high) = footprint.range(sorted_axis).unwrap_or_default();
        shelf.widest = shelf.widest.max(high.saturating_sub(low));
        shelf
            .entries
            .entry((footprint.remainders(&shelf.moduli).unwrap_or_default(), low))
            .or_default()
            .push(number);
    }

    /// The numbers of all footprints that overlap `footprint`, and perhaps others.
    pub fn candidates<'a>(&'a self, footprint: &'a Footprint) -> impl Iterator<Item = usize> {
        let on_shelf = |shelf: &'a Shelf| {
            let Some(remainders) = footprint.remainders(&shelf.moduli) else {
                return shelf.entries.range(..);
            };
            let window = footprint
                .range(shelf.sorted_axis)
                .map(|(low, high)| (low.saturating_sub(shelf.widest), high));
            let (low, high) = window.unwrap_or((i64::MIN, i64::MAX));
            shelf.entries.range((remainders.clone(), low)..=(remainders, high))
        };
        self.shelves.iter().flat_map(on_shelf).flat_map(|(_, numbers)| numbers.iter().copied())
    }
}
