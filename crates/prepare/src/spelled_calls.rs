//! Calls of users' functions that take sub-arrays, or that spell their own calls.
//!
//! Each becomes a statement of text, with a binding for every value and position that it needs.

use warpwright_ir::typed::{KernelScope, Literals, elaborate};
use warpwright_ir::{
    Action, AddressSpace, Callable, Callables, Code, Diagnostic, Expr, FreshNames, Function,
    Kernel, Name, Offset, Op, Operand, Result, Space, Spelling, Statement,
};

/// The kernel with text in place of each such call.
pub(crate) fn spell_calls(kernel: &Kernel, callables: &Callables) -> Result<Kernel> {
    let mut result = kernel.clone();
    if !callables.values().any(|callable| as_function(callable).is_some()) {
        return Ok(result);
    }
    let (space, mut names) = (Space::new(kernel), kernel.fresh_names());
    for (position, statement) in kernel.statements.iter().enumerate() {
        let Some(Op::Call(name)) = statement.value().and_then(Expr::op) else { continue };
        let is_spelled =
            |function: &&dyn Function| has_sub_array(statement) || function.spells_calls();
        let Some(function) = callables.get(name).and_then(as_function).filter(is_spelled) else {
            continue;
        };
        let mut writer =
            Writer { space: &space, callables, names: &mut names, bindings: Vec::new() };
        let (code, spelling) =
            writer.spell(function, statement).map_err(|error| statement.blame(error))?;
        result.statements[position].action = Action::Code(code.into());
        result.settings.preambles.extend(spelling.preambles);
    }
    Ok(result)
}

fn as_function(callable: &Callable) -> Option<&dyn Function> {
    let Callable::Function(function) = callable else { return None };
    function.as_function()
}

fn has_sub_array(call: &Statement) -> bool {
    let mut operands = call.value().map_or(&[][..], Expr::args).iter().chain(call.assignees());
    operands.any(|operand| matches!(operand.op(), Some(Op::SubArray(_))))
}

/// Writes one call.
struct Writer<'a, 'k> {
    space: &'a Space<'k>,
    callables: &'a Callables,
    names: &'a mut FreshNames,
    bindings: Vec<(Name, Expr)>,
}

impl Writer<'_, '_> {
    fn spell(
        &mut self,
        function: &dyn Function,
        statement: &Statement,
    ) -> Result<(Code, Spelling)> {
        let (kernel, assignees) = (self.space.kernel(), statement.assignees());
        let given = statement.value().map_or(&[][..], Expr::args).iter().chain(assignees);
        let operands: Vec<_> =
            given.map(|operand| self.describe(operand)).collect::<Result<_>>()?;
        let spelling = function.spell_call(kernel, statement, &operands)?;
        let Some(Op::Call(name)) = spelling.call.op() else {
            return Err(Diagnostic::error(format!("`{}` is not a call", spelling.call)));
        };
        let stored = match assignees.first().filter(|_| spelling.returns_first) {
            Some(first) => self.place(first)? + " = ",
            None => String::new(),
        };
        let arguments: Vec<_> =
            spelling.call.args().iter().map(|arg| self.argument(arg)).collect::<Result<_>>()?;
        let mut reads = statement.read();
        reads.retain(|name| kernel.variable(name).is_some());
        let text = format!("{stored}{name}({});", arguments.join(", "));
        let bindings = std::mem::take(&mut self.bindings);
        Ok((Code { text, bindings, reads, assignees: assignees.to_vec() }, spelling))
    }

    fn describe(&self, operand: &Expr) -> Result<Operand> {
        let kernel = self.space.kernel();
        let (Some(Op::SubArray(swept)), Some(name)) = (operand.op(), operand.accessed_name())
        else {
            let scope = KernelScope { kernel, callables: self.callables };
            return Ok(Operand {
                ty: elaborate(&scope, operand, Literals::Narrowest)?.ty,
                array: None,
            });
        };
        let variable = kernel.find_variable(name)?;
        let position = variable.position(operand.args()[0].args(), false)?;
        let axis = |&name: &Name| {
            let at =
                |value| position.substitute(&|other| (other == name).then_some(Expr::Int(value)));
            let length = Expr::from_aff(&self.space.extent(name)?.length);
            Ok((length, (at(1) - at(0)).simplified_index()))
        };
        let axes = swept.iter().map(axis).collect::<Result<_>>()?;
        let space = variable.space.unwrap_or(AddressSpace::Global);
        Ok(Operand { ty: variable.require_type()?, array: Some((space, axes)) })
    }

    fn argument(&mut self, arg: &Expr) -> Result<String> {
        Ok(match (arg, arg.op(), arg.args()) {
            (_, Some(Op::SubArray(_)), _) => format!("&{}", self.place(arg)?),
            (_, Some(Op::Call(name)), [place]) if &**name == "&" => {
                format!("&{}", self.place(place)?)
            }
            (Expr::Var(name), ..) if !self.space.kernel().declares(*name) => name.to_string(),
            _ => self.bind("argument", arg.clone()),
        })
    }

    /// A variable, an element, or the first element of a sub-array.
    fn place(&mut self, place: &Expr) -> Result<String> {
        if let Some(Op::SubArray(swept)) = place.op() {
            let first = |&name: &Name| Ok((name, Expr::from_aff(&self.space.extent(name)?.first)));
            let firsts: Vec<_> = swept.iter().map(first).collect::<Result<_>>()?;
            let first_of = |name| Some(firsts.iter().find(|(swept, _)| *swept == name)?.1.clone());
            return self.place(&place.args()[0].substitute(&first_of));
        }
        let name = place
            .own_name()
            .ok_or_else(|| Diagnostic::error(format!("`{place}` has no address")))?;
        let variable = self.space.kernel().find_variable(name)?;
        let position = match place.op() {
            Some(Op::FlatSubscript(_)) => place.args()[0].clone(),
            _ if variable.rank() == Some(0) && variable.space == Some(AddressSpace::Private) => {
                return Ok(name.to_string());
            }
            _ => variable.position(place.args(), false)?,
        };
        let start = match &variable.offset {
            Offset::At(offset) => offset.clone() + position,
            Offset::Auto => position,
        };
        Ok(format!("{name}[{}]", self.bind(&format!("{name}_position"), start.simplified_index())))
    }

    /// A text for `value`: a number as it is, or else a new name.
    fn bind(&mut self, base: &str, value: Expr) -> String {
        if let Expr::Int(number) = value {
            return number.to_string();
        }
        let name = self.names.fresh(base);
        self.bindings.push((name, value));
        name.to_string()
    }
}
