//! Questions about a kernel's loops that its fields do not answer.

use std::collections::BTreeMap;

use warpwright_ir::edit::loops_of;
use warpwright_ir::{
    Diagnostic, ErrorKind, Expr, Kernel, LoopTag, Name, NameSet, Result, Shared, Space,
};
use warpwright_poly::{Domain, Set};

/// The domains of `loops`, and of the loops that bound them, as one.
pub fn loops_domain(kernel: &Kernel, loops: impl IntoIterator<Item = Name>) -> Result<Domain> {
    let (mut pending, mut chosen) = (Vec::from_iter(loops), BTreeMap::new());
    while let Some(name) = pending.pop() {
        let position = kernel.find_loop(name)?;
        let domain = &kernel.domains[position];
        if chosen.insert(position, domain).is_none() {
            pending.extend(domain.parameters().into_iter().filter(|&name| kernel.is_loop(name)));
        }
    }
    let dims = chosen.values().flat_map(|domain| domain.dims.iter().copied()).collect();
    let set = chosen.values().fold(Set::universe(), |set, domain| set.intersect(&domain.set));
    Ok(Domain { dims, set })
}

/// The most values that the loop `name` takes, which must be a constant.
pub fn constant_loop_length(kernel: &Kernel, name: Name) -> Result<i64> {
    kernel.find_loop(name)?;
    let length = Expr::from_aff(&Space::new(kernel).extent(name)?.length);
    length.as_int().ok_or_else(|| {
        let message = format!("the length of `{name}` is not a constant, but {length}");
        Diagnostic::new(ErrorKind::NotStatic, message)
    })
}

/// The number of groups, and then of lanes, along each axis that the statements `ids` use, or that
/// any does. A loop whose axis is not chosen yet is refused, unless `ignore_auto` is set.
pub fn axis_sizes(
    kernel: &Kernel,
    ids: Option<&NameSet>,
    ignore_auto: bool,
) -> Result<[BTreeMap<u8, Expr>; 2]> {
    let mut loops = Vec::new();
    for statement in kernel.statements.iter() {
        if ids.is_none_or(|ids| ids.contains(statement.id)) {
            loops.extend(&loops_of(kernel, statement)?);
        }
    }
    let (space, mut sizes) = (Space::new(kernel), [BTreeMap::new(), BTreeMap::new()]);
    for name in &NameSet::from(loops) {
        let (side, axis) = match kernel.loop_tag(name) {
            Some(LoopTag::Group(axis)) => (0, axis),
            Some(LoopTag::Lane(axis)) => (1, axis),
            Some(LoopTag::AutoLane) if !ignore_auto => {
                let error = Diagnostic::error(format!("the axis of `{name}` is not chosen yet"));
                return Err(error.help("preprocess the kernel, or pass `ignore_auto=True`"));
            }
            _ => continue,
        };
        let length = Expr::from_aff(&space.extent(name)?.length);
        let size = match (sizes[side].remove(&axis), length) {
            (Some(Expr::Int(a)), Expr::Int(b)) => Expr::Int(a.max(b)),
            (Some(other), length) if other != length => Expr::call("max", [other, length]),
            (_, length) => length,
        };
        sizes[side].insert(axis, size);
    }
    let fixed = kernel.settings.local_sizes.iter();
    sizes[1].extend(fixed.map(|(&axis, &size)| (axis, Expr::Int(size.into()))));
    Ok(sizes)
}

/// For each domain, the last earlier one with a loop that bounds it, itself or through a temporary.
pub fn domain_parents(kernel: &Kernel) -> Vec<Option<usize>> {
    let writers = kernel.writers();
    let parent = |(position, domain): (usize, &Shared<Domain>)| {
        let mut bounding = domain.parameters();
        for name in domain.parameters() {
            let statements = writers.get(&name).into_iter().flatten();
            bounding.extend(statements.flat_map(|&writer| &kernel.statements[writer].within));
        }
        let homes = bounding.into_iter().filter_map(|name| kernel.domains.home(name));
        homes.filter(|&home| home < position).max()
    };
    kernel.domains.iter().enumerate().map(parent).collect()
}
