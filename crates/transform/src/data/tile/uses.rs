//! The places at which an array or a rule is used, and the points at which each is reached.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use warpwright_ir::edit::{Site, rewrite_within};
use warpwright_ir::matching::StackMatch;
use warpwright_ir::{
    Diagnostic, Expr, Kernel, Name, NameSet, Op, Result, Shared, Space, Variable, WrittenLoop,
};
use warpwright_poly::Set;

use super::footprint::Footprint;
use crate::names::check_visible;

/// One access to an array, or one use of a rule, in the terms of its statement.
#[derive(Clone)]
pub struct Use {
    /// The statement's id.
    pub statement: Name,
    /// The value on each axis.
    pub indices: Vec<Expr>,
    /// The loops of the statement and of the reductions around the use.
    pub loops: NameSet,
    /// The statement's `for` blocks.
    pub written_nest: Shared<Vec<WrittenLoop>>,
    /// What holds wherever it is evaluated, in the order of evaluation.
    pub conditions: Vec<Expr>,
    /// Whether it is an argument of a rule that may skip it.
    pub may_be_skipped: bool,
    /// Whether it stores.
    pub is_write: bool,
}

impl Use {
    /// The use at `site`, whose `indices` may mention the parameters of the rules around it.
    pub fn at(kernel: &Kernel, site: &Site<'_>, indices: &[Expr]) -> Result<Use> {
        let in_statement = |expr| kernel.expand(&site.resolve(expr));
        let indices = indices.iter().map(in_statement).collect::<Result<Vec<_>>>()?;
        let around = site.statement().within.iter().chain(site.inner_loops());
        Ok(Use {
            statement: site.statement().id,
            loops: around.chain(&loops_in(kernel, &indices)).collect(),
            indices,
            written_nest: site.statement().written_nest.clone(),
            conditions: site
                .conditions()
                .iter()
                .map(|c| kernel.expand(c))
                .collect::<Result<_>>()?,
            may_be_skipped: site.may_be_skipped(),
            is_write: site.is_assignee(),
        })
    }
}

/// The uses that `within` selects, in the order of the statements. `indices_of` tells the indices
/// of an expression that is a use, in the terms of its own place.
pub fn find_uses(
    kernel: &Kernel,
    within: &StackMatch,
    indices_of: &impl IndicesOf,
) -> Result<Vec<Use>> {
    let mut uses = Vec::new();
    rewrite_within(kernel, within, |expr, site| {
        if let Some(indices) = indices_of(expr, site)? {
            uses.push(Use::at(kernel, site, &indices)?);
        }
        Ok(None)
    })?;
    Ok(uses)
}

/// Makes the uses that [`find_uses`] finds go to `tile`, those that are `chosen` by their rank.
pub fn redirect_uses(
    kernel: &Kernel,
    within: &StackMatch,
    indices_of: &impl IndicesOf,
    chosen: impl Fn(usize) -> bool,
    (tile, footprint): (Name, &Footprint<'_>),
) -> Result<Kernel> {
    let bases: Vec<Expr> = footprint.stored().map(|(_, axis)| Expr::from_aff(&axis.base)).collect();
    let needed: NameSet =
        bases.iter().flat_map(|base| base.names().to_vec()).chain([tile]).collect();
    let mut ranks = 0..;
    rewrite_within(kernel, within, |expr, site| {
        let indices = indices_of(expr, site)?.filter(|_| ranks.next().is_some_and(&chosen));
        let Some(indices) = indices else { return Ok(None) };
        check_visible(site, &needed)?;
        Ok(Some(Expr::subscript(tile, footprint.position_of(&indices))))
    })
}

/// Recognises the uses of one array or rule.
pub trait IndicesOf: Fn(&Expr, &Site<'_>) -> Result<Option<Vec<Expr>>> {}

impl<F: Fn(&Expr, &Site<'_>) -> Result<Option<Vec<Expr>>>> IndicesOf for F {}

/// The indices of `expr`, if it is a selected access to an element of `array`.
pub fn element_indices(
    array: &Variable,
    expr: &Expr,
    site: &Site<'_>,
) -> Result<Option<Vec<Expr>>> {
    let name = array.name;
    if !site.is_selected() || site.is_parameter(name) {
        return Ok(None);
    }
    let is_part =
        |arg: &Expr| matches!(arg.op(), Some(Op::SubArray(_))) && arg.accessed_name() == Some(name);
    match expr.op() {
        Some(Op::Call(callee))
            if expr.args().iter().chain(site.statement().assignees()).any(is_part) =>
        {
            Err(Diagnostic::error(format!(
                "`{name}` is passed to the kernel `{callee}`, whose accesses cannot be redirected"
            ))
            .help("inline the callee first, or leave this statement out with `within`"))
        }
        Some(Op::Subscript(used)) if *used == name => {
            array.check_rank(expr.args().len())?;
            Ok(Some(expr.args().to_vec()))
        }
        _ => Ok((expr.as_variable() == Some(name) && array.rank() == Some(0)).then(Vec::new)),
    }
}

/// The loops that `exprs` mention outside reductions over them.
pub fn loops_in(kernel: &Kernel, exprs: &[Expr]) -> NameSet {
    let mut loops = NameSet::new();
    for expr in exprs {
        let mut own = expr.names();
        expr.for_each_reduction(&mut |sum, _| own.retain(|name| !sum.loops.contains(&name)));
        loops.extend(own.iter().filter(|&name| kernel.is_loop(name)));
    }
    loops
}

/// The name that stands for every index of `axis`, as `:` does in a pattern.
pub fn wildcard(axis: usize) -> Name {
    format!(":{axis}").into()
}

/// Whether `name` comes from [`wildcard`].
pub fn is_wildcard(name: Name) -> bool {
    name.starts_with(':')
}

/// A use with the points at which it may be reached.
#[derive(Clone)]
pub struct Touch<'u> {
    /// The use.
    pub used: &'u Use,
    /// Those of its loops, narrowed by the assumptions and the affine conditions. Uses under the
    /// same loops and conditions share them.
    pub points: Rc<Set>,
    /// Whether data may keep it from being reached at some of them.
    pub depends_on_data: bool,
}

/// Each use with its points.
pub fn touches<'u>(space: &Space<'_>, uses: &'u [Use]) -> Result<Vec<Touch<'u>>> {
    let mut known = FxHashMap::<(&NameSet, &[Expr]), (Rc<Set>, bool)>::default();
    let mut touches = Vec::with_capacity(uses.len());
    for used in uses {
        let key = (&used.loops, &used.conditions[..]);
        let (points, is_opaque) = match known.get(&key) {
            Some(found) => found.clone(),
            None => known.entry(key).or_insert(points_of(space, used)?).clone(),
        };
        touches.push(Touch { used, points, depends_on_data: is_opaque || used.may_be_skipped });
    }
    Ok(touches)
}

/// The points of a use, and whether some condition is not affine.
fn points_of(space: &Space<'_>, used: &Use) -> Result<(Rc<Set>, bool)> {
    let mut points = space.points(&used.loops)?.intersect(&space.kernel().assumptions);
    let mut is_opaque = false;
    for condition in &used.conditions {
        match as_set(space, condition) {
            Some(holds) => points = points.intersect(&holds),
            None => is_opaque = true,
        }
    }
    Ok((Rc::new(points), is_opaque))
}

/// The points at which `condition` holds, if it is affine in names that are sure to be integers.
pub fn as_set(space: &Space<'_>, condition: &Expr) -> Option<Set> {
    condition.to_set_over(&|name| is_wildcard(name) || space.is_integer_name(name))
}
