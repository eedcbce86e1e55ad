//! The addresses that the lanes of one sub-group reach together.

use rustc_hash::FxHashMap;
use warpwright_ir::{AddressSpace, AxisLayout, Expr, LoopTag, Name, NameMap, Result, Unit};
use warpwright_poly::Aff;

use crate::accesses::{Direction, Site, for_each_site};
use crate::census::{Census, cached};
use crate::strides::Strider;
use crate::{Counting, Precision, Quantity, counted_kernel};

/// One access to global or local memory, as the first sub-group to make it does.
#[derive(Clone, Debug)]
pub struct LanePattern {
    /// The statement.
    pub statement: Name,
    /// The access as written.
    pub access: Expr,
    /// The memory.
    pub space: AddressSpace,
    /// Whether it loads or stores.
    pub direction: Direction,
    /// The bytes that a lane moves at once: an element, or a vector of them.
    pub width: u64,
    /// The distance in bytes from the array's start, for each lane that takes part. It is `None` if
    /// data decides it.
    pub offsets: Option<Vec<i64>>,
}

/// The pattern of each access that differs between lanes, at the given sizes.
pub fn lane_patterns(
    unit: &Unit,
    entry: Name,
    size: &impl Fn(Name) -> Option<i64>,
    subgroup_size: u32,
) -> Result<Vec<LanePattern>> {
    let kernel = &counted_kernel(unit, entry)?;
    let census = &Census::new(kernel)?;
    let (mut strider, mut patterns) = (Strider::new(census), Vec::new());
    let mut subgroups = FxHashMap::default();
    for_each_site(census, &Counting::default(), |site| {
        let Some(space) = site.shared_space() else { return Ok(()) };
        if strider.strides(&site).lanes.is_empty() {
            return Ok(());
        }
        let region = site.place.region;
        let lanes =
            cached(&mut subgroups, region, || first_subgroup(census, region, size, subgroup_size))?;
        let element = site.variable.require_type()?.size().unwrap_or(0) as i64;
        let offsets = lanes.as_ref().zip(position(census, &site)).and_then(
            |(lanes, position): (&Vec<Point>, Expr)| {
                let at = |point: &Point| {
                    let value = |name| point.get(&name).copied().or_else(|| size(name));
                    position.evaluate(&value)?.checked_mul(element)
                };
                lanes.iter().map(at).collect()
            },
        );
        patterns.push(LanePattern {
            statement: site.statement.id,
            access: site.expr.clone(),
            space,
            direction: site.direction,
            width: (element * vector_length(census, &site)) as u64,
            offsets,
        });
        Ok(())
    })?;
    Ok(patterns)
}

/// A value for each loop.
type Point = NameMap<i64>;

/// The points of the lanes that run together with the region's first point, unless data decides them.
fn first_subgroup(
    census: &Census,
    region: usize,
    size: &impl Fn(Name) -> Option<i64>,
    subgroup_size: u32,
) -> Result<Option<Vec<Point>>> {
    let (kernel, region) = (census.kernel, census.region(region));
    let Ok(points) = census.points_of(&region)? else { return Ok(None) };
    let sized = |name| size(name).filter(|_| !kernel.is_loop(name)).map(Aff::constant);
    let points = points.substitute(&sized);
    let Some(first) = points.sample()? else { return Ok(Some(Vec::new())) };
    let first: Point = first.into_iter().collect();

    // Lanes are numbered with axis 0 fastest. Each entry is a loop, its start, and the axis's shape.
    let (grid, mut axes, mut lanes) = (census.grids.grid(region.launch), Vec::new(), 1i64);
    for axis in grid.lane_axes() {
        let length = Quantity::new(kernel, grid.length(&census.space, axis)?, Precision::Exact);
        let length = i64::try_from(length.evaluate(size)?).unwrap_or(i64::MAX).max(1);
        for name in region.loops.iter().filter(|&name| kernel.loop_tag(name) == Some(axis)) {
            axes.push((
                name,
                census.space.extent(name)?.first.eval(size).unwrap_or(0),
                lanes,
                length,
            ));
        }
        lanes = lanes.saturating_mul(length);
    }
    let number: i64 = axes.iter().map(|(name, start, step, _)| (first[name] - start) * step).sum();
    let start = number - number % i64::from(subgroup_size.max(1));
    let point_of = |lane: i64| {
        let mut point = first.clone();
        point.extend(axes.iter().map(|&(name, start, step, n)| (name, start + lane / step % n)));
        (points.contains(&|name| point.get(&name).copied()) == Some(true)).then_some(point)
    };
    Ok(Some((start..lanes.min(start + i64::from(subgroup_size))).filter_map(point_of).collect()))
}

fn position(census: &Census, site: &Site) -> Option<Expr> {
    let mut indices: Vec<Expr> = site.indices(census).collect();
    if site.is_flat() { indices.pop() } else { site.variable.position(&indices, false).ok() }
}

/// How many elements a lane moves at once, through a `vec` loop on the array's `vec` axis.
fn vector_length(census: &Census, site: &Site) -> i64 {
    let layout = site.variable.layout().unwrap_or_default();
    let lanes = |(axis, index): (&AxisLayout, &Expr)| match axis {
        AxisLayout::Vector(lanes) => {
            let tag = census.kernel.loop_tag(index.as_variable()?);
            (tag == Some(LoopTag::Vector)).then_some(lanes.next_power_of_two().into())
        }
        _ => None,
    };
    layout.iter().zip(site.expr.args()).find_map(lanes).unwrap_or(1)
}
