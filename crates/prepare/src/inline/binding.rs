//! What each name of a callee stands for at one call.

use warpwright_ir::{
    Diagnostic, ErrorKind, Expr, Kernel, LoopTag, Name, NameMap, NameSet, Op, Reduction, Result,
    Scalar, Space, Statement, Type, Variable,
};
use warpwright_poly::{Aff, Conj, Constraint, Set};

use super::Target;
use crate::helpers::map_indices;

/// The caller's terms for the callee's arguments, loops and temporaries.
pub(super) struct Bindings {
    renamed: NameMap<Name>,
    arguments: NameMap<Argument>,
}

enum Argument {
    /// A value, and its affine form if it has one.
    Value(Expr, Option<Aff>),
    Array(View),
}

/// A part of one of the caller's arrays.
struct View {
    /// An element, in terms of the swept loops.
    element: Expr,
    /// Each swept loop, with its first value and its number of values.
    swept: Vec<(Name, Aff, Aff)>,
    /// The argument that it is passed as.
    parameter: Variable,
}

impl Bindings {
    /// Binds the callee's inputs to the arguments of `call` and its outputs to the assignees, each in
    /// order. What must be computed first joins `target`, and `site` then depends on it.
    pub fn new(
        target: &mut Target,
        space: &Space,
        site: &mut Statement,
        call: &Statement,
        callee: &Kernel,
    ) -> Result<Bindings> {
        let inputs =
            paired(callee, Variable::is_input, call.value().map_or(&[], Expr::args), "arguments")?;
        let outputs = paired(callee, Variable::is_output, call.assignees(), "results")?;
        for (_, given) in inputs.iter().chain(&outputs) {
            site.within.retain(|name| !given.own_loops().contains(&name));
        }
        let mut bindings = Bindings { renamed: NameMap::default(), arguments: NameMap::default() };
        for &(parameter, given) in &outputs {
            let mut view = View::new(target, space, site, parameter, given)?;
            if let Some((_, input)) = inputs.iter().find(|(other, _)| other.name == parameter.name)
                && !(input.accessed_name() == given.accessed_name()
                    && view.is_like(&View::new(target, space, site, parameter, input)?))
            {
                return Err(Diagnostic::error(format!(
                    "`{}` updates `{}` in place, but gets `{input}` and stores to `{given}`",
                    callee.name, parameter.name
                ))
                .help("pass the same sub-array on both sides"));
            }
            view.fix_indices(target, site, call);
            bindings.arguments.insert(parameter.name, Argument::Array(view));
        }
        for &(parameter, given) in inputs.iter().filter(|(parameter, _)| !parameter.is_output()) {
            let argument = match given.op() {
                Some(Op::SubArray(_)) => {
                    let mut view = View::new(target, space, site, parameter, given)?;
                    view.fix_indices(target, site, call);
                    Argument::Array(view)
                }
                _ => value(target, space, site, call, callee, parameter, given),
            };
            bindings.arguments.insert(parameter.name, argument);
        }
        let storages = callee.temporaries.iter().filter_map(|temporary| temporary.base_storage());
        for name in callee.domains.loops().chain(callee.temporaries.names()).chain(storages) {
            bindings.renamed.entry(name).or_insert_with(|| target.names.fresh(&name));
        }
        bindings.check_sizes(space, site)?;
        Ok(bindings)
    }

    /// The new name of a loop, temporary or storage.
    pub fn name(&self, name: Name) -> Name {
        self.renamed.get(&name).copied().unwrap_or(name)
    }

    /// Whether `name` means the same in the caller.
    pub fn keeps(&self, name: Name) -> bool {
        self.name(name) == name && !self.arguments.contains_key(&name)
    }

    /// What a name in a domain or a shape becomes.
    pub fn affine(&self, name: Name) -> Option<Aff> {
        match self.arguments.get(&name) {
            Some(Argument::Value(_, aff)) => aff.clone(),
            _ => self.renamed.get(&name).copied().map(Aff::var),
        }
    }

    /// An expression of the callee, in the caller's terms.
    pub fn expr(&self, expr: &Expr) -> Result<Expr> {
        let expr = expr.try_map_args(|arg| self.expr(arg))?;
        let renamed =
            |loops: &[Name]| loops.iter().map(|&name| self.name(name)).collect::<Vec<_>>();
        let op = match (expr.op(), expr.own_name().and_then(|name| self.arguments.get(&name))) {
            (Some(Op::FlatSubscript(name)), Some(_)) => {
                return Err(Diagnostic::error(format!(
                    "`{name}` is a sub-array of the caller's, so it has no positions in memory"
                ))
                .help("index it by axis"));
            }
            (_, Some(Argument::Value(value, _))) => return Ok(value.clone()),
            (_, Some(Argument::Array(view))) => return self.element(view, expr.args()),
            (Some(Op::Subscript(name)), _) => Op::Subscript(self.name(*name)),
            (Some(Op::FlatSubscript(name)), _) => Op::FlatSubscript(self.name(*name)),
            (Some(Op::Tagged(name)), _) => Op::Tagged(self.name(*name)),
            (Some(Op::SubArray(swept)), _) => Op::SubArray(renamed(swept).into()),
            (Some(Op::Reduce(reduction)), _) => Op::Reduce(Box::new(Reduction {
                loops: renamed(&reduction.loops),
                ..(**reduction).clone()
            })),
            _ => return Ok(expr.as_variable().map_or(expr, |name| self.name(name).into())),
        };
        Ok(expr.with_op(op))
    }

    /// The caller's element for the callee's `indices`. If the ranks differ, both count in C order.
    fn element(&self, view: &View, indices: &[Expr]) -> Result<Expr> {
        let mut indices = indices.to_vec();
        if indices.len() != view.swept.len() {
            let mut position = indices.first().cloned().unwrap_or(Expr::Int(0));
            for (axis, index) in indices.iter().enumerate().skip(1) {
                position = position
                    * self
                        .expr(view.parameter.stored_length(axis).ok_or_else(|| view.misfit())?)?
                    + index.clone();
            }
            indices = vec![position; view.swept.len()];
            for (axis, (_, _, length)) in view.swept.iter().enumerate().skip(1).rev() {
                let (position, length) = (indices[axis].clone(), Expr::from_aff(length));
                indices[axis - 1] = position.clone().floor_div(length.clone());
                indices[axis] = position.modulo(length);
            }
        }
        Ok(view.at(&indices))
    }

    /// Refuses a sub-array that is always shorter than the callee declares.
    fn check_sizes(&self, space: &Space, site: &Statement) -> Result<()> {
        for argument in self.arguments.values() {
            let Argument::Array(view) = argument else { continue };
            let Some(lengths) = view.parameter.shape.lengths() else { continue };
            let declared: Option<Vec<Aff>> = lengths
                .iter()
                .map(|length| Some(length.to_aff()?.substitute(&|name| self.affine(name))))
                .collect();
            let Some(declared) = declared else { continue };
            let given = view.swept.iter().map(|(_, _, length)| length);
            let size = |lengths: &mut dyn Iterator<Item = &Aff>| {
                lengths
                    .map(Aff::as_constant)
                    .try_fold(1i64, |size, length| size.checked_mul(length?))
            };
            let is_short = if declared.len() == view.swept.len() {
                let fits: Set = given
                    .zip(&declared)
                    .map(|(given, declared)| Constraint::ge(given, declared))
                    .collect::<Conj>()
                    .into();
                let instances = space.instances(site, &[])?;
                instances.intersect(&fits).is_empty()? && !instances.is_empty()?
            } else {
                size(&mut given.into_iter())
                    .zip(size(&mut declared.iter()))
                    .is_some_and(|(given, declared)| given < declared)
            };
            if is_short {
                return Err(view.misfit());
            }
        }
        Ok(())
    }
}

impl View {
    fn new(
        target: &mut Target,
        space: &Space,
        site: &Statement,
        parameter: &Variable,
        given: &Expr,
    ) -> Result<View> {
        let loops = given.own_loops();
        let element = given.element();
        if let (Some(variable), Some(wanted)) =
            (element.own_name().and_then(|name| target.kernel.variable_mut(name)), parameter.dtype)
        {
            let ty = *variable.dtype.get_or_insert(wanted);
            if ty != wanted {
                let message = format!(
                    "`{}` is {ty}, but is passed as `{}`, which is {wanted}",
                    variable.name, parameter.name
                );
                return Err(Diagnostic::new(ErrorKind::Type, message)
                    .help("leave the type of the callee's argument open"));
            }
        }
        let points = space.points(&site.within.iter().chain(loops.iter().copied()).collect())?;
        let (mut swept, mut whole) = (
            Vec::new(),
            Set::clone(&*space.points(&site.within)?).intersect(&space.kernel().assumptions),
        );
        let no_box = || {
            Diagnostic::error(format!("the sub-array `{given}` is not a box"))
                .help("give each swept loop one lower and one upper bound, and no stride")
        };
        for &name in loops {
            let (lower, upper) =
                points.symbolic_range(&name.into(), &|other| !loops.contains(&other))?;
            let ([first], [last]) = (&lower[..], &upper[..]) else { return Err(no_box()) };
            whole = whole.intersect_conj(
                &[Constraint::ge(name, first), Constraint::le(name, last)].into_iter().collect(),
            );
            swept.push((name, first.clone(), last - first + 1));
        }
        if !whole.intersect(&points.project_out(loops)?).is_subset(&points)? {
            return Err(no_box());
        }
        Ok(View { element: element.clone(), swept, parameter: parameter.clone() })
    }

    /// Reads the variables in its indices beforehand, if `call` stores to them.
    fn fix_indices(&mut self, target: &mut Target, site: &mut Statement, call: &Statement) {
        let is_swept = |part: &Expr| self.swept.iter().any(|(name, ..)| part.mentions(*name));
        let is_stored = |part: &Expr| call.written().any(|name| part.own_name() == Some(name));
        let mut fixed = |part: Expr| match is_stored(&part) && !is_swept(&part) {
            true => target.evaluate_once(site, "index", None, part).into(),
            false => part,
        };
        self.element = map_indices(&self.element, &mut |index| index.rewrite(&mut fixed));
    }

    /// The element that is so far along each swept loop.
    fn at(&self, indices: &[Expr]) -> Expr {
        let value_of = |name: Name| {
            let axis = self.swept.iter().position(|(swept, ..)| *swept == name)?;
            Some(indices[axis].clone() + Expr::from_aff(&self.swept[axis].1))
        };
        self.element.map_args(|index| index.substitute(&value_of).simplified_index())
    }

    /// Whether another part of the same array starts at the same element, and steps in the same way.
    fn is_like(&self, other: &View) -> bool {
        let indices: Vec<Expr> =
            (0..self.swept.len()).map(|axis| Expr::var(&format!("#{axis}"))).collect();
        self.swept.len() == other.swept.len()
            && self.at(&indices).args() == other.at(&indices).args()
    }

    fn misfit(&self) -> Diagnostic {
        let lengths: Vec<String> =
            self.swept.iter().map(|(_, _, length)| Expr::from_aff(length).to_string()).collect();
        let message = format!(
            "`{}` gives a sub-array of shape ({}), which does not fit the argument `{}`",
            self.element,
            lengths.join(", "),
            self.parameter.name
        );
        Diagnostic::new(ErrorKind::Index, message)
            .note(format!("the callee declares {}", self.parameter))
    }
}

/// An argument that is passed by value: as it is, if that cannot be told from a copy.
fn value(
    target: &mut Target,
    space: &Space,
    site: &mut Statement,
    call: &Statement,
    callee: &Kernel,
    parameter: &Variable,
    given: &Expr,
) -> Argument {
    let index_type = Type::from(target.kernel.settings.index_type);
    let is_whole = |name| {
        space.is_affine_name(name)
            && space.kernel().variable(name).is_none_or(|arg| arg.dtype.is_some())
    };
    let is_bound = callee.domains.iter().any(|domain| domain.set.mentions(parameter.name));
    let is_index = parameter.dtype.is_none_or(|ty| ty == index_type || ty == Scalar::Int64.into());
    let converted = || {
        parameter
            .dtype
            .map_or_else(|| given.clone(), |ty| Expr::node(Op::Cast(ty), [given.clone()]))
    };
    if let Some(aff) = given
        .to_aff_over(&|name| is_whole(name) || (is_bound && space.is_affine_name(name)))
        .filter(|_| is_index)
    {
        return Argument::Value(
            if parameter.dtype == Some(index_type) { given.clone() } else { converted() },
            Some(aff),
        );
    }
    // A copy would have no loop on the callee's hardware axes.
    let is_parallel = callee.has_tag(LoopTag::is_hardware);
    let written: NameSet = call.written().collect();
    if is_parallel
        && !is_bound
        && !given.has_reduction()
        && given.names().intersection(&written).is_empty()
    {
        return Argument::Value(converted(), None);
    }
    let copy = target.evaluate_once(site, &parameter.name, parameter.dtype, given.clone());
    Argument::Value(copy.into(), Some(copy.into()))
}

/// Each argument of `callee` that `is_wanted` accepts, with what the call gives for it.
fn paired<'a>(
    callee: &'a Kernel,
    is_wanted: fn(&Variable) -> bool,
    given: &'a [Expr],
    what: &str,
) -> Result<Vec<(&'a Variable, &'a Expr)>> {
    let parameters: Vec<&Variable> =
        callee.args.iter().map(|arg| &**arg).filter(|arg| is_wanted(arg)).collect();
    if parameters.len() != given.len() {
        let names: Vec<&str> = parameters.iter().map(|parameter| parameter.name.as_str()).collect();
        return Err(Diagnostic::error(format!(
            "`{}` has {} {what} ({}), but the call has {}",
            callee.name,
            names.len(),
            names.join(", "),
            given.len()
        )));
    }
    Ok(parameters.into_iter().zip(given).collect())
}
