//! What a tile holds: the elements of an array, or the values of a rule.

use warpwright_ir::edit::{Site, substitute_within};
use warpwright_ir::matching::{Match, RuleUse, StackMatch};
use warpwright_ir::{
    Diagnostic, ErrorKind, Expr, FreshNames, Kernel, Name, NameSet, Op, Reduction, Result, Space,
    Statement, Variable,
};
use warpwright_poly::{Aff, Conj, Domain, Set};

use super::uses::{element_indices, find_uses, loops_in};

/// An array or a rule, as a value for each point of some axes.
pub struct Source<'k> {
    /// The array or the rule.
    pub name: Name,
    /// The name that stands for each axis in `value`.
    pub axes: Vec<Name>,
    /// An element, or the rule's body.
    pub value: Expr,
    /// The axes that a use gives, in the order given. The others are names that are free in a rule.
    pub parameters: Vec<Name>,
    array: Option<&'k Variable>,
    tag: Option<Name>,
    /// The loops of the reductions in `value`, with their bounds.
    reductions: Domain,
}

impl<'k> Source<'k> {
    /// The reads of `array` that carry `tag`.
    pub fn array(array: &'k Variable, tag: Option<Name>) -> Source<'k> {
        let axes: Vec<Name> =
            (0..array.rank().unwrap_or(1)).map(|at| format!("@{at}").into()).collect();
        Source {
            name: array.name,
            value: Expr::subscript(array.name, axes.iter().map(|&axis| axis.into())),
            parameters: axes.clone(),
            axes,
            array: Some(array),
            tag,
            reductions: Domain { dims: Vec::new(), set: Set::universe() },
        }
    }

    /// The uses of the rule `name` that carry `tag`. What its value depends on beside its
    /// parameters comes first among the axes, in the order of `swept`.
    pub fn rule(
        space: &Space<'k>,
        (name, tag): (Name, Option<Name>),
        swept: &[Name],
        within: &StackMatch,
    ) -> Result<Source<'k>> {
        let kernel = space.kernel();
        let known = || kernel.rules.keys().copied();
        let rule =
            kernel.rules.get(&name).ok_or_else(|| Diagnostic::unknown("rule", &name, known()))?;
        let mut source = Source {
            name,
            axes: rule.parameters.clone(),
            value: rule.body.clone(),
            parameters: rule.parameters.clone(),
            array: None,
            tag,
            reductions: Domain { dims: Vec::new(), set: Set::universe() },
        };
        let body = kernel.expand(&rule.body)?;
        let is_bound_by_caller =
            |name: &Name| kernel.rules.values().any(|r| r.parameters.contains(name));
        let mut free = loops_in(kernel, std::slice::from_ref(&body));
        free.extend(
            body.names().iter().filter(|&name| !kernel.is_loop(name)).filter(is_bound_by_caller),
        );
        free.retain(|name| !rule.parameters.contains(&name));
        if body.has_reduction() {
            let uses = find_uses(kernel, within, &|expr: &Expr, site: &Site<'_>| {
                Ok(source.indices_of(expr, site)?.map(|_| Vec::new()))
            })?;
            let around: NameSet = uses.iter().flat_map(|used| &used.loops).collect();
            source.reductions = reductions_of(space, &body, &around)?;
            free.extend(source.reductions.parameters().into_iter().filter(|&n| kernel.is_loop(n)));
        }
        let mut free = free.to_vec();
        free.sort_by_key(|name| swept.iter().position(|other| other == name).unwrap_or(usize::MAX));
        // A loop that bounds a reduction is another thing than a parameter of the same name.
        let distinct =
            |name: Name| if rule.parameters.contains(&name) { hidden(name) } else { name };
        source.axes =
            free.into_iter().map(distinct).chain(rule.parameters.iter().copied()).collect();
        Ok(source)
    }

    /// The value on each axis, if `expr` is a selected use.
    pub fn indices_of(&self, expr: &Expr, site: &Site<'_>) -> Result<Option<Vec<Expr>>> {
        let has_tag = |tag| {
            expr.as_node().and_then(|n| n.tags()).is_some_and(|t| t.words().any(|w| w == tag))
        };
        if let Some(array) = self.array {
            let indices = element_indices(array, expr, site)?;
            return Ok(indices.filter(|_| !site.is_assignee() && self.tag.is_none_or(has_tag)));
        }
        let called =
            if let Some(Op::Call(name)) = expr.op() { Some(*name) } else { expr.as_variable() };
        let is_use = called == Some(self.name)
            && !site.is_parameter(self.name)
            && self.tag.is_none_or(has_tag)
            && (site.is_selected() || site.selects_body(RuleUse::new(self.name, expr))?);
        if is_use { self.indices_for(expr.args()).map(Some) } else { Ok(None) }
    }

    /// The value on each axis for a use with `arguments`.
    pub fn indices_for(&self, arguments: &[Expr]) -> Result<Vec<Expr>> {
        let (name, wanted, given) = (self.name, self.parameters.len(), arguments.len());
        if wanted != given {
            let message = format!("`{name}` takes {wanted} indices, but is given {given}");
            return Err(Diagnostic::new(ErrorKind::Index, message));
        }
        let index = |&axis: &Name| match self.parameters.iter().position(|&other| other == axis) {
            Some(position) => arguments[position].clone(),
            None => visible(axis).into(),
        };
        Ok(self.axes.iter().map(index).collect())
    }

    /// The value for `element`, to stand in the statement `id` of `kernel`. Rules and reductions in
    /// it whose meaning depends on a swept loop are copied.
    pub fn value_at(
        &self,
        kernel: &mut Kernel,
        names: &mut FreshNames,
        id: Name,
        element: &[Expr],
    ) -> Result<Expr> {
        let value_of = |name: Name| {
            let value = &element[self.axes.iter().position(|&axis| axis == name)?];
            (*value != name.into()).then(|| value.clone())
        };
        let loop_value = |name| match self.parameters.contains(&name) {
            true => value_of(hidden(name)).filter(|value| *value != name.into()),
            false => value_of(name),
        };
        if self.reductions.parameters().into_iter().any(|name| loop_value(name).is_some()) {
            let body = self.with_own_reductions(kernel, names, &loop_value)?;
            return body.substitute(&value_of).within_depth_limit();
        }
        let is_parameter = |name| kernel.rules.values().any(|rule| rule.parameters.contains(&name));
        let mut nested = Vec::new();
        self.value
            .for_each(&mut |part| nested.extend(kernel.rule_used_by(part).map(|(_, rule)| rule)));
        let mut free_in_nested = NameSet::new();
        for rule in nested {
            let names = kernel.expand(&rule.body)?.names();
            free_in_nested.extend(names.iter().filter(|name| !rule.parameters.contains(name)));
        }
        let passed_down: Vec<Expr> = free_in_nested.iter().filter_map(value_of).collect();
        if passed_down.is_empty() {
            return self.value.substitute(&value_of).within_depth_limit();
        } else if passed_down.iter().any(|value| value.names().iter().any(is_parameter)) {
            return kernel.expand(&self.value)?.substitute(&value_of).within_depth_limit();
        }
        kernel.statements.push(Statement::assign(id, Expr::Int(0), self.value.clone()).into());
        *kernel = substitute_within(kernel, &Match::id(id).into(), &value_of)?;
        let value = kernel.statements.pop().and_then(|statement| statement.value().cloned());
        value.ok_or_else(|| Diagnostic::bug("a statement was lost while copying rules"))
    }

    /// The value without rules, reduced over new loops that are bounded by `loop_value`.
    fn with_own_reductions(
        &self,
        kernel: &mut Kernel,
        names: &mut FreshNames,
        loop_value: &impl Fn(Name) -> Option<Expr>,
    ) -> Result<Expr> {
        let old = &self.reductions.dims;
        let dims: Vec<Name> = old.iter().map(|name| names.fresh(name)).collect();
        let copy = |name| Some(dims[old.iter().position(|&other| other == name)?]);
        for (&old, &new) in old.iter().zip(&dims) {
            let entry = kernel.loops.get(&old).cloned().unwrap_or_default();
            kernel.edit_loop(new, |copy| *copy = entry);
            // Its constraints must go on limiting nothing else, even if no reduction is left over it.
            kernel.edit_loop(old, |entry| entry.reduced = true);
        }
        let bound = |name| copy(name).map(Aff::var).or_else(|| loop_value(name)?.to_aff());
        kernel
            .domains
            .push(Domain { dims: dims.clone(), set: self.reductions.set.substitute(&bound) });
        let is_hidden = |name| self.parameters.contains(&name);
        Ok(kernel.expand(&self.value)?.rewrite(&mut |part| match part.op() {
            Some(Op::Reduce(sum)) => {
                let loops = sum.loops.iter().filter_map(|&name| copy(name)).collect();
                let op = Op::Reduce(Box::new(Reduction { loops, ..(**sum).clone() }));
                part.rebuilt(op, part.args().iter().cloned())
            }
            _ => {
                part.as_variable().filter(|&n| !is_hidden(n)).and_then(copy).map_or(part, Expr::Var)
            }
        }))
    }
}

/// The axis for the loop `name`, where a parameter has that name too.
fn hidden(name: Name) -> Name {
    format!("^{name}").into()
}

/// The name in the kernel for `axis`.
pub fn visible(axis: Name) -> Name {
    axis.strip_prefix('^').map_or(axis, Name::new)
}

/// The loops that `body` reduces over, with the constraints that they have inside `around`.
fn reductions_of(space: &Space<'_>, body: &Expr, around: &NameSet) -> Result<Domain> {
    let mut dims = Vec::new();
    body.for_each_reduction(&mut |sum, _| {
        let new: Vec<Name> =
            sum.loops.iter().copied().filter(|name| !dims.contains(name)).collect();
        dims.extend(new);
    });
    let points = space.points(&around.iter().chain(dims.iter().copied()).collect())?;
    let set = match points.as_conj() {
        Some(all) => {
            let own =
                all.constraints().iter().filter(|c| dims.iter().any(|&name| c.mentions(name)));
            own.cloned().collect::<Conj>().into()
        }
        None => (*points).clone(),
    };
    Ok(Domain { dims, set })
}
