//! Computing a tile ahead of its uses: the common part of `precompute` and `add_prefetch`.

use warpwright_ir::edit::{Site, used_rules};
use warpwright_ir::matching::StackMatch;
use warpwright_ir::{
    Action, AddressSpace, Diagnostic, Expr, FreshNames, Kernel, Name, NameSet, Result, Scope,
    Shape, Shared, Space, Statement, Type, Variable, WrittenLoop,
};

use super::footprint::{Footprint, Region};
use super::hazards::Hazards;
use super::pattern::imagined_use;
use super::source::Source;
use super::sweep::Sweep;
use super::traversal::Traversal;
use super::uses::{Touch, Use, find_uses, redirect_uses, touches};
use crate::order::sequential;

/// What to compute ahead, where, and under which names.
pub struct Request<'a> {
    /// The array or the rule.
    pub source: &'a Source<'a>,
    /// Arguments whose footprint is the tile. If there are none, the uses themselves are.
    pub patterns: Vec<Vec<Expr>>,
    /// The loops that one filling covers.
    pub swept: &'a [Name],
    /// The loops around the filling, if the user chose them.
    pub outer: Option<&'a [Name]>,
    /// The uses to consider.
    pub within: &'a StackMatch,
    /// Whether to fill the whole box around the footprint.
    pub boxed: bool,
    /// The tile, which may be a temporary that exists.
    pub tile: Name,
    /// The type of its elements.
    pub dtype: Option<Type>,
    /// Where it lives.
    pub space: Option<AddressSpace>,
    /// The id of the filling statement.
    pub id: Name,
    /// The user's names for the new loops: one for each axis, or for each axis of the tile.
    pub loop_names: &'a [Name],
    /// What the name of each axis's loop is based on otherwise.
    pub default_loop_names: Vec<String>,
}

/// The kernel with the tile, and each loop of the filling with the number of its axis.
pub fn fill(space: &Space<'_>, request: &Request<'_>) -> Result<(Kernel, Vec<(usize, Name)>)> {
    let (kernel, source) = (space.kernel(), request.source);
    let indices_of = |expr: &Expr, site: &Site<'_>| source.indices_of(expr, site);
    let uses = find_uses(kernel, request.within, &indices_of)?;
    if uses.is_empty() {
        return Err(no_use(request));
    }
    let imagined = imagined_uses(kernel, request, &uses)?;
    let (found, wanted) = (touches(space, &uses)?, touches(space, &imagined)?);
    let value = kernel.expand(&source.value)?;

    let models = if imagined.is_empty() { &uses } else { &imagined };
    let model_touches = if imagined.is_empty() { &found } else { &wanted };
    let mut sweep = Sweep::new(space, models, request.swept, request.outer)?;
    let is_inside = |touch: &&Touch<'_>| sweep.outer.is_subset(&touch.used.loops);
    let inside: Vec<Touch<'_>> = found.iter().filter(is_inside).cloned().collect();
    Hazards::new(space, &inside, &source.axes, &value).widen(&mut sweep)?;
    let footprint = Footprint::new(space, &sweep, source.name, model_touches)?;
    let mut region = footprint.region(model_touches, request.boxed)?;
    region.is_exact &= imagined.is_empty();

    let is_served = |touch| Ok(imagined.is_empty() || footprint.covers(&region, touch)?);
    let is_served = found.iter().map(is_served).collect::<Result<Vec<bool>>>()?;
    let served = found.iter().zip(&is_served).filter(|(_, is_served)| **is_served);
    let served: Vec<Touch<'_>> = served.map(|(touch, _)| touch.clone()).collect();
    if served.is_empty() {
        return Err(no_use(request).note("no use lies inside the footprint that was given"));
    }
    let sources = value.names();
    served.iter().try_for_each(|touch| sweep.check_copies(kernel, touch.used, &sources))?;

    let (chosen, tile) = (|rank| is_served[rank], (request.tile, &footprint));
    let mut result = redirect_uses(kernel, request.within, &indices_of, chosen, tile)?;
    let filling = Filling { space, request, sweep: &sweep, footprint: &footprint, served: &served };
    let (mut statement, loops) = filling.statement(&mut result, &region)?;
    let hazards = Hazards::new(space, &served, &source.axes, &value);
    hazards.order_fill(&mut result, &mut statement, &sweep)?;
    hazards.check_written_order(&sweep)?;
    filling.insert(&mut result, statement, hazards.is_carried(&sweep)?);
    drop_spent_rules(kernel, &mut result);
    Ok((result, footprint.stored().map(|(axis, _)| axis).zip(loops).collect()))
}

/// The parts of a filling that is decided.
struct Filling<'a> {
    space: &'a Space<'a>,
    request: &'a Request<'a>,
    sweep: &'a Sweep,
    footprint: &'a Footprint<'a>,
    served: &'a [Touch<'a>],
}

impl Filling<'_> {
    /// Declares the tile and its loops, and returns the statement that fills it in those loops.
    fn statement(&self, kernel: &mut Kernel, region: &Region) -> Result<(Statement, Vec<Name>)> {
        let Filling { space, request, sweep, footprint, served } = *self;
        let mut names = kernel.fresh_names();
        names.take(request.tile);
        let loops = self.loop_names(&mut names)?;
        served.iter().try_for_each(|touch| self.check_use(touch, &loops))?;
        self.declare_tile(kernel, &loops)?;
        let walk = Traversal::declare(kernel, space, (footprint, sweep), region, &loops)?;
        let element = footprint.element_at(&loops);
        let value = request.source.value_at(kernel, &mut names, request.id, &element)?;
        let assignee = Expr::subscript(request.tile, loops.iter().map(|&name| name.into()));
        let mut statement = Statement::assign(request.id, assignee, value);
        walk.place(kernel, &mut statement, served, true)?;
        Ok((statement, loops))
    }

    fn loop_names(&self, names: &mut FreshNames) -> Result<Vec<Name>> {
        let (kernel, given) = (self.space.kernel(), self.request.loop_names);
        let (axes, stored) = (self.footprint.axes.len(), self.footprint.stored().count());
        if given.len() > axes {
            let (name, count) = (self.request.source.name, given.len());
            return Err(Diagnostic::error(format!(
                "{count} loop names are given for the {axes} axes of `{name}`"
            )));
        }
        for (position, &name) in given.iter().enumerate() {
            if given[..position].contains(&name) || !(names.take(name) || kernel.is_loop(name)) {
                return Err(Diagnostic::error(format!("the name `{name}` is already in use"))
                    .help("choose another name for the new loop"));
            }
        }
        let name = |(rank, (axis, _)): (usize, (usize, _))| match given
            .get(if given.len() > stored { axis } else { rank })
        {
            Some(&name) => name,
            None => names.fresh(&self.request.default_loop_names[axis]),
        };
        Ok(self.footprint.stored().enumerate().map(name).collect())
    }

    /// Refuses a use that may come before its element is filled.
    fn check_use(&self, touch: &Touch<'_>, loops: &[Name]) -> Result<()> {
        self.sweep.check_reaches(self.space, touch.used)?;
        let shared: NameSet =
            loops.iter().copied().filter(|&n| touch.used.loops.contains(n)).collect();
        if shared.is_empty() {
            return Ok(());
        }
        let ordered = sequential(self.space.kernel(), &shared);
        let position = self.footprint.position_of(&touch.used.indices);
        let is_early = |(name, index): &(&Name, Expr)| {
            self.sweep.within.contains(**name)
                || ordered.contains(**name) && *index != Expr::Var(**name)
        };
        let Some((name, _)) = loops.iter().zip(position).find(is_early) else { return Ok(()) };
        let id = touch.used.statement;
        Err(Diagnostic::error(format!(
            "`{name}` is a loop around the use in statement `{id}`, so the values cannot be computed in it"
        ))
        .help("give the new loops names of their own"))
    }

    /// Adds the tile, or grows the temporary that has its name.
    fn declare_tile(&self, kernel: &mut Kernel, loops: &[Name]) -> Result<()> {
        let Request { tile, dtype, space, .. } = *self.request;
        let shape = self.footprint.shape();
        if !kernel.declares(tile) {
            let variable = Variable::temporary(tile, dtype, Shape::of(shape), space);
            kernel.temporaries.insert(Variable { axis_names: Some(loops.to_vec()), ..variable });
            return Ok(());
        }
        let refusal = |why: &str| {
            Diagnostic::error(format!("`{tile}` exists already, and {why}"))
                .help("choose another `temporary_name`")
        };
        if self.request.source.value.mentions(tile) {
            return Err(refusal("the new values are computed from it"));
        }
        let old = kernel.temporaries.get_mut(tile).ok_or_else(|| refusal("is not a temporary"))?;
        let is_plain = |lengths: &Vec<Expr>| {
            lengths.len() == shape.len()
                && (0..shape.len()).all(|axis| old.base_index(axis).is_none())
        };
        let lengths =
            old.shape.lengths().filter(is_plain).ok_or_else(|| refusal("has other axes"))?;
        if dtype.zip(old.dtype).is_some_and(|(new, old)| new != old) {
            return Err(refusal("has another type"));
        } else if space.zip(old.space).is_some_and(|(new, old)| new != old) {
            return Err(refusal("lives in another address space"));
        }
        old.shape = Shape::of(lengths.into_iter().zip(shape).map(|(old, new)| longer(old, new)));
        (old.dtype, old.space) = (old.dtype.or(dtype), old.space.or(space));
        Ok(())
    }

    /// Puts `fill` before the first use, and makes the uses wait for it.
    fn insert(&self, kernel: &mut Kernel, mut fill: Statement, is_carried: bool) {
        let users: NameSet = self.served.iter().map(|touch| touch.used.statement).collect();
        let first = kernel.statements.iter().position(|s| users.contains(s.id)).unwrap_or(0);
        fill.written_nest = outer_nest(&kernel.statements[first], self.sweep, is_carried);
        fill.regrouped = kernel.statements[first].regrouped.clone();
        let mut added = vec![fill];
        if self.request.space == Some(AddressSpace::Global) {
            let id = kernel.fresh_ids().fresh(&format!("{}_barrier", self.request.id));
            added.push(Statement {
                within: sequential(kernel, &self.sweep.within),
                within_is_final: true,
                depends_on: [self.request.id].into(),
                ..Statement::new(id, Action::Barrier { sync: Scope::Global, memory: Scope::Global })
            });
        }
        for statement in kernel.statements.iter_mut().filter(|s| users.contains(s.id)) {
            statement.depends_on.extend(added.iter().map(|new| new.id));
        }
        kernel.statements.splice(first..first, added.into_iter().map(Shared::from));
    }
}

/// The `for` blocks of `user` that are around a whole sweep. If a value `is_carried` from one
/// filling to another it is all of them, so that the order of their outer parts is kept.
pub fn outer_nest(user: &Statement, sweep: &Sweep, is_carried: bool) -> Shared<Vec<WrittenLoop>> {
    if is_carried {
        return user.written_nest.clone();
    }
    let is_outer = |block: &&WrittenLoop| block.iteration.names().is_subset(&sweep.outer);
    user.written_nest.iter().take_while(is_outer).cloned().collect()
}

fn imagined_uses(kernel: &Kernel, request: &Request<'_>, uses: &[Use]) -> Result<Vec<Use>> {
    let Request { source, swept, .. } = *request;
    let imagine = |arguments: &Vec<Expr>| {
        imagined_use(kernel, source.name, source.indices_for(arguments)?, uses, swept)
    };
    request.patterns.iter().map(imagine).collect()
}

fn longer(old: Expr, new: Expr) -> Expr {
    match (old.clone() - new.clone()).simplified_index().as_int() {
        Some(0..) => old,
        Some(_) => new,
        None => Expr::call("max", [old, new]),
    }
}

fn no_use(request: &Request<'_>) -> Diagnostic {
    Diagnostic::unknown("selected use of an array or rule", &request.source.name, [])
        .help("check the name's tag and the `within` query")
}

/// Removes the rules that `before` used and `after` does not.
pub fn drop_spent_rules(before: &Kernel, after: &mut Kernel) {
    let (were_used, used) = (used_rules(before), used_rules(after));
    if were_used.iter().all(|name| used.contains(name)) {
        return;
    }
    let idle = after.rules.iter().filter(|(name, _)| !were_used.contains(name));
    let mut pending: Vec<Expr> = idle.map(|(_, rule)| rule.body.clone()).collect();
    let mut kept = used;
    while let Some(body) = pending.pop() {
        body.for_each(&mut |part| {
            let rule = after.rule_used_by(part).filter(|(name, _)| kept.insert(*name));
            pending.extend(rule.map(|(_, rule)| rule.body.clone()));
        });
    }
    after.rules.retain(|name, _| kept.contains(name) || !were_used.contains(name));
}
