//! The elements that uses touch during one sweep, and the storage that holds them.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use warpwright_ir::{Diagnostic, ErrorKind, Expr, Name, Result, Space};
use warpwright_poly::{Aff, Conj, Constraint, Set};

use super::sweep::Sweep;
use super::uses::{Touch, is_wildcard};

/// A union of more translated copies than this is replaced by its box without a test of convexity.
const MOST_MERGED: usize = 6;

/// How the indices of uses map to the storage of a tile.
pub struct Footprint<'a> {
    /// What becomes of each axis.
    pub axes: Vec<Axis>,
    space: &'a Space<'a>,
    sweep: &'a Sweep,
}

/// One axis of an array, or one argument of a rule.
pub enum Axis {
    /// It has this one value during a sweep, and takes no storage.
    Fixed(Expr),
    /// It has the value of this later axis plus this offset, and takes no storage.
    Tied(usize, Expr),
    /// It is an axis of the tile.
    Stored(Stored),
}

/// An axis of a tile, which holds the indices from `base` on.
pub struct Stored {
    /// What sets call the distance from `base`.
    pub position: Name,
    /// The first index, in terms of outer loops and parameters.
    pub base: Aff,
    /// The number of indices, in terms of parameters.
    pub length: Aff,
}

/// A convex set of positions in a tile, in terms of outer loops and parameters.
pub struct Region {
    /// The positions.
    pub points: Conj,
    /// Whether each of them is touched.
    pub is_exact: bool,
}

/// Uses at the same points whose indices differ only by constants.
struct Group {
    points: Rc<Set>,
    linear: Vec<Aff>,
    offsets: Vec<Vec<i64>>,
}

impl<'a> Footprint<'a> {
    /// The smallest storage for `touches`, which are uses of `subject`. There must be one.
    pub fn new(
        space: &'a Space<'a>,
        sweep: &'a Sweep,
        subject: Name,
        touches: &[Touch<'_>],
    ) -> Result<Footprint<'a>> {
        let mut footprint = Footprint { axes: Vec::new(), space, sweep };
        for (axis, first) in touches[0].used.indices.iter().enumerate() {
            let is_steady = first.names().iter().all(|name| footprint.is_fixed(name))
                && touches.iter().all(|touch| touch.used.indices[axis] == *first);
            let chosen = if is_steady {
                Axis::Fixed(first.clone())
            } else if let Some(tied) = footprint.tie(axis, touches) {
                tied
            } else {
                footprint.storage_for(subject, axis, touches)?
            };
            footprint.axes.push(chosen);
        }
        Ok(footprint)
    }

    /// The axes of the tile, each with its place among all axes.
    pub fn stored(&self) -> impl Iterator<Item = (usize, &Stored)> {
        self.axes.iter().enumerate().filter_map(|(axis, kind)| match kind {
            Axis::Stored(stored) => Some((axis, stored)),
            Axis::Fixed(_) | Axis::Tied(..) => None,
        })
    }

    /// The shape of the tile.
    pub fn shape(&self) -> Vec<Expr> {
        self.stored().map(|(_, stored)| Expr::from_aff(&stored.length)).collect()
    }

    /// Where the element `indices` lies in the tile.
    pub fn position_of(&self, indices: &[Expr]) -> Vec<Expr> {
        let distance = |(axis, stored): (usize, &Stored)| {
            (indices[axis].clone() - Expr::from_aff(&stored.base)).simplified_index()
        };
        self.stored().map(distance).collect()
    }

    /// The element that lies at the position `loops` of the tile.
    pub fn element_at(&self, loops: &[Name]) -> Vec<Expr> {
        let mut element = vec![Expr::Int(0); self.axes.len()];
        for (&name, (axis, stored)) in loops.iter().zip(self.stored()) {
            element[axis] = Expr::from_aff(&(Aff::var(name) + &stored.base));
        }
        for (axis, kind) in self.axes.iter().enumerate().rev() {
            match kind {
                Axis::Fixed(value) => element[axis] = value.clone(),
                Axis::Tied(other, offset) => {
                    element[axis] = (element[*other].clone() + offset.clone()).simplified_index()
                }
                Axis::Stored(_) => {}
            }
        }
        element
    }

    /// The positions that `touches` reach if those are convex and `boxed` is off; or else their box.
    pub fn region(&self, touches: &[Touch<'_>], boxed: bool) -> Result<Region> {
        let groups = self.groups(touches)?;
        let copies: usize = groups.iter().map(|group| group.offsets.len()).sum();
        if !boxed && copies <= MOST_MERGED {
            let image = self.image_of(&groups)?;
            let merged = if image.as_conj().is_some() { image } else { image.coalesce()? };
            if let Some(points) = merged.as_conj() {
                return Ok(Region { points: points.clone(), is_exact: true });
            }
        }
        let mut points = Conj::universe();
        for (axis, (_, stored)) in self.stored().enumerate() {
            let position = stored.position;
            let (lower, upper) = values(&groups, axis, position)
                .symbolic_range(&position.into(), &|name| {
                    name != position && self.is_fixed(name)
                })?;
            points.extend(lower.into_iter().map(|bound| Constraint::ge(position, bound)));
            points.extend(upper.into_iter().map(|bound| Constraint::le(position, bound)));
        }
        Ok(Region { points, is_exact: false })
    }

    /// Exactly the positions that `touches` reach.
    pub fn image(&self, touches: &[Touch<'_>]) -> Result<Set> {
        self.image_of(&self.groups(touches)?)
    }

    /// Whether `region` holds every element that `touch` reaches.
    pub fn covers(&self, region: &Region, touch: &Touch<'_>) -> Result<bool> {
        if !self.sweep.outer.is_subset(&touch.used.loops) {
            return Ok(false);
        }
        let (mut needed, mut positions) = (Conj::universe(), Vec::new());
        for (axis, index) in self.axes.iter().zip(&touch.used.indices) {
            let value = match axis {
                Axis::Fixed(value) => value,
                Axis::Tied(other, offset) => &(touch.used.indices[*other].clone() + offset.clone()),
                Axis::Stored(stored) => {
                    let Some(index) = self.affine(index) else { return Ok(false) };
                    let distance = index - &stored.base;
                    needed.add(Constraint::ge(&distance, 0));
                    needed.add(Constraint::lt(&distance, &stored.length));
                    positions.push((stored.position, distance));
                    continue;
                }
            };
            match self.affine(index).zip(self.affine(value)) {
                Some((index, value)) => needed.add(Constraint::equal(index, value)),
                None if index == value => {}
                None => return Ok(false),
            }
        }
        let distance = |name| positions.iter().find(|(at, _)| *at == name).map(|(_, d)| d.clone());
        let needed = needed.intersect(&region.points.substitute(&distance));
        Ok(touch.points.is_subset(&needed.into())?)
    }

    fn is_fixed(&self, name: Name) -> bool {
        self.sweep.is_fixed(self.space.kernel(), name)
    }

    /// `index` as a form in loops, parameters and scalar temporaries that are or may be integers.
    fn affine(&self, index: &Expr) -> Option<Aff> {
        let is_whole_scalar = |name| {
            self.space.kernel().temporaries.get(name).is_some_and(|variable| {
                variable.rank() == Some(0) && variable.dtype.is_none_or(|ty| ty.is_integer())
            })
        };
        index.to_aff_over(&|name| {
            self.space.is_affine_name(name) || is_wildcard(name) || is_whole_scalar(name)
        })
    }

    /// The last later axis from which `axis` is at one fixed distance in all of `touches`.
    fn tie(&self, axis: usize, touches: &[Touch<'_>]) -> Option<Axis> {
        let distance = |touch: &Touch<'_>, other: usize| {
            Some(
                self.affine(&touch.used.indices[axis])?
                    - self.affine(&touch.used.indices[other])?,
            )
        };
        (axis + 1..touches[0].used.indices.len()).rev().find_map(|other| {
            let first = distance(&touches[0], other)?;
            let is_tied = !first.any_var(&|name| !self.is_fixed(name))
                && touches.iter().all(|touch| distance(touch, other).as_ref() == Some(&first));
            is_tied.then(|| Axis::Tied(other, Expr::from_aff(&first)))
        })
    }

    fn affine_index(&self, touch: &Touch<'_>, axis: usize) -> Result<Aff> {
        let index = &touch.used.indices[axis];
        self.affine(index).ok_or_else(|| {
            let id = touch.used.statement;
            let message = format!(
                "the index `{index}` in statement `{id}` is not affine, and varies during the sweep"
            );
            Diagnostic::new(ErrorKind::NotAffine, message)
                .help("make a rule of the whole access with `extract_subst`, and precompute that")
                .help("or leave this use out with `within`")
        })
    }

    /// The base and the length of `axis`: a constant length if there is one, and then the least.
    fn storage_for(&self, subject: Name, axis: usize, touches: &[Touch<'_>]) -> Result<Axis> {
        let groups = grouped(touches, |touch| Ok(vec![self.affine_index(touch, axis)?]))?;
        let position = Name::from(format!("position {axis}"));
        let values = values(&groups, 0, position);
        let mut bases = Vec::new();
        for candidate in self.candidate_bases(&groups, &values, position)? {
            if let (Some(least), most) = values.range(&(Aff::var(position) - &candidate))? {
                bases.push((most.and_then(|most| most.checked_sub(least)), candidate + least));
            }
        }
        bases.sort_by_key(|(span, _)| span.unwrap_or(i64::MAX));
        let is_parameter = |name| self.space.kernel().args.contains(name);
        for (span, base) in bases {
            let last = match span {
                Some(0) => return Ok(Axis::Fixed(Expr::from_aff(&base))),
                Some(span) => Some(Aff::constant(span)),
                None => {
                    let distance = Aff::var(position) - &base;
                    values.symbolic_range(&distance, &is_parameter)?.1.into_iter().next()
                }
            };
            if let Some(last) = last {
                return Ok(Axis::Stored(Stored { position, base, length: last + 1 }));
            }
        }
        if values.is_empty()? {
            return Err(Diagnostic::error(format!("no use of `{subject}` is ever reached")));
        }
        let index = &touches[0].used.indices[axis];
        let message = format!(
            "the values that `{index}` takes in the uses of `{subject}` have no bound in terms of the parameters"
        );
        Err(Diagnostic::new(ErrorKind::NotStatic, message)
            .help("split the swept loop, and sweep only its inner part"))
    }

    /// Lower bounds of an index less their constants, first the one that leaves the simplest index.
    fn candidate_bases(&self, groups: &[Group], values: &Set, position: Name) -> Result<Vec<Aff>> {
        let is_fixed = |name| name != position && self.is_fixed(name);
        let steady_part = groups[0].linear[0]
            .map_atoms(&mut |atom| atom.any_var(&|name| !is_fixed(name)).then(Aff::default));
        let mut candidates = vec![steady_part];
        for bound in values.symbolic_range(&position.into(), &is_fixed)?.0 {
            let direction = &bound - bound.constant_term();
            if !candidates.contains(&direction) {
                candidates.push(direction);
            }
        }
        Ok(candidates)
    }

    /// `touches` by their positions in the tile.
    fn groups(&self, touches: &[Touch<'_>]) -> Result<Vec<Group>> {
        grouped(touches, |touch| {
            let distance =
                |(axis, stored): (_, &Stored)| Ok(self.affine_index(touch, axis)? - &stored.base);
            self.stored().map(distance).collect()
        })
    }

    fn image_of(&self, groups: &[Group]) -> Result<Set> {
        let positions: Vec<Name> = self.stored().map(|(_, stored)| stored.position).collect();
        let mut parts = Vec::new();
        for group in groups {
            let equations = positions.iter().zip(&group.linear);
            let placed = equations.map(|(&at, linear)| Constraint::equal(at, linear)).collect();
            let placed = group.points.intersect_conj(&placed);
            let mut hidden = placed.names();
            hidden.retain(|&name| !self.is_fixed(name));
            let image = placed.project_out(&hidden)?;
            for offsets in &group.offsets {
                let shifted = |name| {
                    let axis = positions.iter().position(|&position| position == name)?;
                    Some(Aff::var(name) - offsets[axis])
                };
                parts.extend(image.substitute(&shifted).into_parts());
            }
        }
        Ok(Set::from_parts(parts))
    }
}

/// `touches` gathered by their points and by the linear parts of their `forms`.
fn grouped(
    touches: &[Touch<'_>],
    forms: impl Fn(&Touch<'_>) -> Result<Vec<Aff>>,
) -> Result<Vec<Group>> {
    let mut groups: Vec<Group> = Vec::new();
    let mut places = FxHashMap::default();
    for touch in touches {
        let forms = forms(touch)?;
        let linear: Vec<Aff> = forms.iter().map(|form| form - form.constant_term()).collect();
        let key = (Rc::as_ptr(&touch.points), linear.clone());
        let place = *places.entry(key).or_insert(groups.len());
        if place == groups.len() {
            groups.push(Group { points: Rc::clone(&touch.points), linear, offsets: Vec::new() });
        }
        groups[place].offsets.push(forms.iter().map(Aff::constant_term).collect());
    }
    for group in &mut groups {
        group.offsets.sort_unstable();
        group.offsets.dedup();
    }
    Ok(groups)
}

/// The points of `groups`, with `value` between the least and the greatest index on `axis`.
fn values(groups: &[Group], axis: usize, value: Name) -> Set {
    let parts = groups.iter().flat_map(|group| {
        let offsets = || group.offsets.iter().map(|offsets| offsets[axis]);
        let (least, most) = (offsets().min().unwrap_or(0), offsets().max().unwrap_or(0));
        let offset = Aff::var(value) - &group.linear[axis];
        let between = if least == most {
            Constraint::equal(offset, least).into()
        } else {
            Conj::from_iter([Constraint::ge(&offset, least), Constraint::le(&offset, most)])
        };
        group.points.intersect_conj(&between).into_parts()
    });
    Set::from_parts(parts)
}
