//! The elements of each array that a kernel touches.

use indexmap::IndexMap;
use rustc_hash::FxHashSet;
use warpwright_ir::{
    AddressSpace, Diagnostic, ErrorKind, Expr, Kernel, Name, Op, Result, Shared, Sizes, Type, Unit,
};
use warpwright_poly::{Aff, Conj, Constraint, Domain, Set};

use crate::accesses::{Direction, Site, for_each_site};
use crate::census::Census;
use crate::{Counting, Precision, Quantity, counted_kernel};

/// A union with fewer parts than this is merged only at the end.
const FEWEST_TO_MERGE: usize = 8;

/// The elements of one array that a kernel loads, or stores to.
#[derive(Clone, Debug)]
pub struct Footprint {
    /// The array.
    pub variable: Name,
    /// The type of its elements.
    pub dtype: Type,
    /// Where it lives.
    pub space: Option<AddressSpace>,
    /// Whether they are loaded or stored to.
    pub direction: Direction,
    /// The indices that its affine accesses reach.
    pub elements: Domain,
    /// Why `elements` leaves out some access, if it does.
    pub uncountable: Option<Diagnostic>,
    precision: Precision,
    assumptions: Shared<Set>,
}

/// The footprints of the arrays that the kernel `entry` uses, and of its scalars in shared memory.
pub fn footprints(unit: &Unit, entry: Name) -> Result<Vec<Footprint>> {
    let kernel = &counted_kernel(unit, entry)?;
    let census = &Census::new(kernel)?;
    let (mut found, mut seen) = (IndexMap::new(), FxHashSet::default());
    let (mut names, mut dims) = (kernel.fresh_names(), Vec::new());
    for_each_site(census, &Counting::default(), |site| {
        let indices: Vec<Expr> = site.indices(census).collect();
        if indices.is_empty() && site.shared_space().is_none() {
            return Ok(());
        }
        let rank = site.variable.rank().unwrap_or(1);
        dims.extend((dims.len()..rank).map(|axis| names.fresh(&format!("i{axis}"))));
        let key = (site.variable.name, site.direction);
        if !found.contains_key(&key) {
            found.insert(key, Footprint::empty(kernel, &site, &dims[..rank])?);
        }
        let footprint = &mut found[&key];
        footprint.precision = footprint.precision.max(site.place.precision);
        if seen.insert((key, site.place.region, site.is_flat(), indices.clone())) {
            match footprint.reach(census, &site, &indices)? {
                Ok(set) => footprint.add(&set)?,
                Err(why) => footprint.uncountable = Some(uncountable(&site, why)),
            }
        }
        Ok(())
    })?;
    census.warn_of_bounds(found.values().map(|footprint| footprint.precision));
    for footprint in found.values_mut() {
        footprint.elements.set =
            footprint.elements.set.intersect(&kernel.assumptions).coalesce()?;
    }
    Ok(found.into_values().collect())
}

impl Footprint {
    /// The size of its elements together.
    pub fn bytes(&self) -> Result<Quantity> {
        let Domain { dims, set } = &self.elements;
        let count = set.untidy_count(dims)?.scale(self.dtype.size().unwrap_or(0) as i64);
        Ok(Quantity { count, assumptions: self.assumptions.clone(), precision: self.precision })
    }

    /// Its bytes at these sizes, unless it leaves out some access. Counting a union is far cheaper
    /// without parameters.
    pub fn bytes_at(&self, sizes: &Sizes) -> Result<Quantity> {
        let mut sized = self.clone();
        sized.elements.set =
            self.elements.set.substitute(&|name| sizes.get(name).map(Aff::constant));
        sized.uncountable.take().map_or_else(|| sized.bytes(), Err)
    }

    /// Neighbouring accesses mostly merge, so merging at every doubling keeps the union short.
    fn add(&mut self, more: &Set) -> Result<()> {
        let before = self.elements.set.parts().len();
        self.elements.set = self.elements.set.union(more);
        let after = self.elements.set.parts().len();
        if after >= FEWEST_TO_MERGE && after.ilog2() > before.max(1).ilog2() {
            self.elements.set = self.elements.set.coalesce()?;
        }
        Ok(())
    }

    fn empty(kernel: &Kernel, site: &Site, dims: &[Name]) -> Result<Footprint> {
        Ok(Footprint {
            variable: site.variable.name,
            dtype: site.variable.require_type()?,
            space: site.variable.space,
            direction: site.direction,
            elements: Domain { dims: dims.to_vec(), set: Set::empty() },
            uncountable: None,
            precision: Precision::Exact,
            assumptions: kernel.assumptions.clone(),
        })
    }

    /// The elements that one access reaches, or why they are not known.
    fn reach(&self, census: &Census, site: &Site, indices: &[Expr]) -> Result<Result<Set, String>> {
        let dims = &self.elements.dims;
        let region = census.region(site.place.region);
        let points = match census.points_of(&region)? {
            Ok(points) => points,
            Err(name) => return Ok(Err(Precision::Unknown(name).to_string())),
        };
        if indices.len() != dims.len() {
            return Ok(Err("it does not have one index for each axis".into()));
        }
        let reached = dims.iter().zip(indices).try_fold(points, |points, (&dim, index)| {
            Some(points.intersect(&equal_to(census, dim, index)?))
        });
        match reached {
            Some(reached) => Ok(Ok(reached.project_out(&region.loops)?)),
            None => Ok(Err("an index is not affine in loops and sizes".into())),
        }
    }
}

/// Where `dim` has the value of `index`, which may be clamped by `min` or by `max`.
fn equal_to(census: &Census, dim: Name, index: &Expr) -> Option<Set> {
    if let Some(index) = census.space.affine(index) {
        return Some(Constraint::equal(dim, index).into());
    }
    let bound: fn(Name, Aff) -> Constraint = match index.op()? {
        Op::Call(name) if name.as_str() == "min" => Constraint::le,
        Op::Call(name) if name.as_str() == "max" => Constraint::ge,
        _ => return None,
    };
    let (mut open, mut values) = (vec![index], Vec::new());
    while let Some(part) = open.pop() {
        match part.op() == index.op() {
            true => open.extend(part.args()),
            false => values.push(census.space.affine(part)?),
        }
    }
    let bounds: Conj = values.iter().map(|value| bound(dim, value.clone())).collect();
    let is_one =
        values.into_iter().map(|value| [Constraint::equal(dim, value)].into_iter().collect());
    Some(Set::from_parts(is_one).intersect_conj(&bounds))
}

fn uncountable(site: &Site, why: String) -> Diagnostic {
    let message = format!("the footprint of `{}` is not known: {why}", site.expr);
    let error = Diagnostic::new(ErrorKind::NotAffine, message);
    site.statement.blame(error.help("pass `ignore_uncountable=True` to leave such accesses out"))
}
