//! `pack_and_unpack_args_for_call`: a callee works on dense copies of its sub-arrays.

use serde::{Deserialize, Serialize};
use warpwright_ir::edit::remove_unused_loops;
use warpwright_ir::{
    Action, AddressSpace, Diagnostic, Expr, FreshNames, Kernel, Name, NameMap, Op, Result, Shape,
    Space, Statement, Unit, Variable,
};
use warpwright_poly::{Aff, Conj, Constraint, Domain};

use crate::options::Names;
use crate::statements::replace_ids;

/// The options of [`pack_and_unpack_args_for_call`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PackAndUnpackArgsForCall {
    /// The callee.
    pub call_name: Name,
    /// The caller's arrays to copy before the call; by default, all.
    pub args_to_pack: Option<Names>,
    /// Those to copy back if the call writes them; by default, all that are packed.
    pub args_to_unpack: Option<Names>,
}

/// Copies each sub-array of each call to a private temporary, passes that, and copies results back.
pub fn pack_and_unpack_args_for_call(unit: &Unit, step: &PackAndUnpackArgsForCall) -> Result<Unit> {
    let callee = unit.kernel(step.call_name)?;
    if let Some(name) = step
        .args_to_unpack
        .iter()
        .flat_map(|names| names.iter())
        .find(|name| !is_among(&step.args_to_pack, **name))
    {
        return Err(Diagnostic::error(format!("`{name}` is to be unpacked, but is not packed")));
    }
    let is_call = |statement: &Statement| {
        statement.value().and_then(Expr::op) == Some(&Op::Call(step.call_name))
    };
    unit.map_kernels(|kernel| {
        if !kernel.statements.iter().any(|statement| is_call(statement)) {
            return Ok(kernel.clone());
        }
        let (names, ids) = (kernel.fresh_names(), kernel.fresh_ids());
        let mut packer =
            Packer { step, callee, space: Space::new(kernel), names, ids, result: kernel.clone() };
        let (mut statements, mut ends) = (Vec::new(), NameMap::default());
        for statement in kernel.statements.iter() {
            if is_call(statement) {
                let (before, after) =
                    packer.call(statement).map_err(|error| statement.blame(error))?;
                ends.insert(
                    statement.id,
                    [statement.id].into_iter().chain(after.iter().map(|s| s.id)).collect(),
                );
                statements.extend(before.into_iter().map(|new| (new.into(), true)));
                statements.extend(after.into_iter().map(|new| (new.into(), false)));
            } else {
                statements.push((statement.clone(), true));
            }
        }
        // What waited for a call now waits for its results to be copied back too.
        statements
            .iter_mut()
            .filter(|(_, waits)| *waits)
            .for_each(|(statement, _)| replace_ids(statement, &ends));
        let mut result = Kernel {
            statements: statements.into_iter().map(|(statement, _)| statement).collect(),
            ..packer.result
        };
        remove_unused_loops(&mut result, warpwright_ir::edit::used_loops(kernel), kernel)?;
        Ok(result)
    })
}

fn is_among(names: &Option<Names>, name: Name) -> bool {
    names.as_ref().is_none_or(|names| names.contains(&name))
}

struct Packer<'k> {
    step: &'k PackAndUnpackArgsForCall,
    callee: &'k Kernel,
    space: Space<'k>,
    names: FreshNames,
    ids: FreshNames,
    result: Kernel,
}

/// A sub-array and its copy.
struct Packed {
    original: Expr,
    /// Each swept loop, with its first value and its length.
    swept: Vec<(Name, Aff, Aff)>,
    temporary: Name,
    shape: Vec<Aff>,
}

impl Packer<'_> {
    /// The copies in with the new call, and the copies out.
    fn call(&mut self, call: &Statement) -> Result<(Vec<Statement>, Vec<Statement>)> {
        let callee = self.callee;
        let mut packed: Vec<Packed> = Vec::new();
        let mut pass = |operand: &Expr, parameter: Option<&Variable>| -> Result<Expr> {
            let (Some(Op::SubArray(swept)), Some(array)) = (operand.op(), operand.accessed_name())
            else {
                return Ok(operand.clone());
            };
            if swept.is_empty() || !is_among(&self.step.args_to_pack, array) {
                return Ok(operand.clone());
            }
            let position =
                packed.iter().position(|known| known.original == *operand).unwrap_or(packed.len());
            if position == packed.len() {
                packed.push(self.declare(operand, array, swept, parameter)?);
            }
            let Packed { temporary, shape, .. } = &packed[position];
            let loops =
                self.new_loops(shape.iter().map(|length| (format!("{temporary}_axis"), length)));
            let element = Expr::subscript(*temporary, loops.iter().map(|&name| name.into()));
            Ok(Expr::node(Op::SubArray(loops.into()), [element]))
        };
        let mut new_call = call.clone();
        let (assignees, value) = match &mut new_call.action {
            Action::Call { assignees, value } => (&mut assignees[..], value),
            Action::Assign { assignee, value, .. } => (std::slice::from_mut(assignee), value),
            _ => return Err(Diagnostic::bug("a call has no right-hand side")),
        };
        let mut inputs = callee.args.iter().filter(|arg| arg.is_input()).map(|arg| &**arg);
        *value = value.try_map_args(|arg| pass(arg, inputs.next()))?;
        let mut outputs = callee.args.iter().filter(|arg| arg.is_output()).map(|arg| &**arg);
        for assignee in assignees {
            *assignee = pass(assignee, outputs.next())?;
        }

        let is_result = |each: &&Packed| call.assignees().contains(&each.original);
        let unpacks = |each: &&Packed| {
            each.original
                .accessed_name()
                .is_some_and(|name| is_among(&self.step.args_to_unpack, name))
        };
        let results: Vec<&Packed> = packed.iter().filter(is_result).filter(unpacks).collect();
        let mut before: Vec<Statement> =
            packed.iter().map(|each| self.copy(call, each, "pack")).collect();
        let mut after: Vec<Statement> =
            results.iter().map(|each| self.copy(call, each, "unpack")).collect();
        after.iter_mut().for_each(|copy| copy.depends_on = [call.id].into());
        new_call.depends_on.extend(before.iter().map(|copy| copy.id));
        before.push(new_call);
        Ok((before, after))
    }

    /// Adds the temporary for `operand`. It has the shape of `parameter`, where that is as large.
    fn declare(
        &mut self,
        operand: &Expr,
        array: Name,
        swept: &[Name],
        parameter: Option<&Variable>,
    ) -> Result<Packed> {
        let extent = |&name: &Name| {
            self.space.extent(name).map(|e| (name, e.first.clone(), e.length.clone()))
        };
        let swept: Vec<(Name, Aff, Aff)> = swept.iter().map(extent).collect::<Result<_>>()?;
        let own: Vec<Aff> = swept.iter().map(|(_, _, length)| length.clone()).collect();
        let size = |shape: &[Aff]| {
            shape.iter().try_fold(1i64, |size, length| size.checked_mul(length.as_constant()?))
        };
        let wanted = parameter.and_then(|p| {
            p.shape.lengths()?.iter().map(Expr::to_aff).collect::<Option<Vec<Aff>>>()
        });
        let fits = |wanted: &Vec<Aff>| {
            !wanted.is_empty() && size(wanted).is_some_and(|n| n > 0 && Some(n) == size(&own))
        };
        let shape = wanted.filter(fits).unwrap_or(own.clone());
        let (temporary, dtype) =
            (self.names.fresh(&format!("{array}_pack")), self.result.find_variable(array)?.dtype);
        let lengths = Shape::of(shape.iter().map(Expr::from_aff));
        self.result.temporaries.insert(Variable::temporary(
            temporary,
            dtype,
            lengths,
            Some(AddressSpace::Private),
        ));
        Ok(Packed { original: operand.clone(), swept, temporary, shape })
    }

    /// The statement that packs or unpacks, with the attributes of `call`.
    fn copy(&mut self, call: &Statement, packed: &Packed, verb: &str) -> Statement {
        let loops = self.new_loops(
            packed.swept.iter().map(|(name, _, length)| (format!("{name}_{verb}"), length)),
        );
        let element = packed.original.args()[0].substitute(&|name| {
            let axis = packed.swept.iter().position(|(swept, ..)| *swept == name)?;
            Some(Expr::from_aff(&(Aff::var(loops[axis]) + &packed.swept[axis].1)))
        });
        let copy = Expr::subscript(packed.temporary, packed.indices(&loops));
        let (assignee, value) = if verb == "pack" { (copy, element) } else { (element, copy) };
        Statement {
            id: self.ids.fresh(&format!("{}_{verb}", call.id)),
            action: Action::Assign { assignee, value, atomicity: None },
            within: call.within.iter().chain(loops).collect(),
            ..call.clone()
        }
    }

    /// Declares loops from zero, with names like these and these lengths.
    fn new_loops<'a>(&mut self, loops: impl Iterator<Item = (String, &'a Aff)>) -> Vec<Name> {
        let (mut dims, mut bounds) = (Vec::new(), Conj::universe());
        for (base, length) in loops {
            let name = self.names.fresh(&base);
            bounds.extend([Constraint::ge(name, 0), Constraint::lt(name, length)]);
            dims.push(name);
        }
        self.result.domains.push(Domain { dims: dims.clone(), set: bounds.into() });
        dims
    }
}

impl Packed {
    /// Where the sub-array's element at `loops` lies in the copy. Both count in C order.
    fn indices(&self, loops: &[Name]) -> Vec<Expr> {
        if self.shape.iter().eq(self.swept.iter().map(|(_, _, length)| length)) {
            return loops.iter().map(|&name| name.into()).collect();
        }
        let axes = loops.iter().zip(&self.swept);
        let mut rest = axes.fold(Expr::Int(0), |flat, (&name, (_, _, length))| {
            flat * Expr::from_aff(length) + name.into()
        });
        let mut indices = Vec::new();
        for length in self.shape[1..].iter().rev().map(Expr::from_aff) {
            indices.insert(0, rest.clone().modulo(length.clone()));
            rest = rest.floor_div(length);
        }
        indices.insert(0, rest);
        indices
    }
}
