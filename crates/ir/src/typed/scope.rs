//! What the names in an expression stand for.

use super::elaborate::elaborate_index;
use super::{Operation, Value};
use crate::{Callables, Diagnostic, ErrorKind, Expr, Kernel, Name, Result, Target, Type, Variable};

/// Gives values to names and accesses. The provided methods follow the kernel's declarations.
pub trait Scope: Sized {
    /// The kernel that the expression is in.
    fn kernel(&self) -> &Kernel;

    /// The functions that it may call.
    fn callables(&self) -> &Callables;

    /// The target for which users' functions are specialized.
    fn target(&self) -> Target {
        self.kernel().settings.target.unwrap_or_default()
    }

    /// The type of a variable's elements.
    fn type_of(&self, variable: &Variable) -> Result<Type> {
        variable.require_type()
    }

    /// A name without a subscript.
    fn name(&self, name: Name) -> Result<Value> {
        match self.kernel().variable(name) {
            Some(variable) => self.element(variable, &[]),
            None => self.undeclared(name),
        }
    }

    /// A name that is no variable: a loop, a user's symbol or a named constant.
    fn undeclared(&self, name: Name) -> Result<Value> {
        let kernel = self.kernel();
        if kernel.is_loop(name) {
            return Ok(Value::variable(kernel.settings.index_type, name));
        }
        kernel.symbol(name)?.ok_or_else(|| {
            let known =
                kernel.variables().map(|variable| variable.name).chain(kernel.domains.loops());
            Diagnostic::unknown("variable or loop", &name, known)
                .with_kind(ErrorKind::MissingDefinition)
        })
    }

    /// `variable[indices]`; a scalar has no indices.
    fn element(&self, variable: &Variable, indices: &[Expr]) -> Result<Value> {
        variable.check_rank(indices.len())?;
        let op = if indices.is_empty() { Operation::Variable } else { Operation::Element };
        let indices: Result<Vec<_>> =
            indices.iter().map(|index| self.index(variable, index)).collect();
        Ok(Value::new(self.type_of(variable)?, op(variable.name), indices?))
    }

    /// `variable[[position]]`
    fn flat_element(&self, variable: &Variable, position: &Expr) -> Result<Value> {
        Ok(Value::new(
            self.type_of(variable)?,
            Operation::Flat(variable.name),
            [self.index(variable, position)?],
        ))
    }

    /// The position in memory of `variable[indices]`, counted in elements or in whole vectors.
    fn position(&self, variable: &Variable, indices: &[Expr], in_vectors: bool) -> Result<Value> {
        self.index(variable, &variable.position(indices, in_vectors)?)
    }

    /// An index into `variable`, which must be an integer.
    fn index(&self, variable: &Variable, index: &Expr) -> Result<Value> {
        let value = elaborate_index(self, index)?;
        match value.ty {
            Type::BOOL => Ok(value.converted(self.kernel().settings.index_type.into())),
            ty if ty.is_integer() => Ok(value),
            ty => {
                let message = format!(
                    "`{}` is indexed by `{index}`, which is {ty} and not an integer",
                    variable.name
                );
                Err(Diagnostic::new(ErrorKind::Type, message)
                    .help("divide with `//`, or store the index in an integer"))
            }
        }
    }
}

/// The scope of a kernel whose types are known.
#[derive(Clone, Copy)]
pub struct KernelScope<'a> {
    /// The kernel.
    pub kernel: &'a Kernel,
    /// The functions that it may call.
    pub callables: &'a Callables,
}

impl Scope for KernelScope<'_> {
    fn kernel(&self) -> &Kernel {
        self.kernel
    }

    fn callables(&self) -> &Callables {
        self.callables
    }
}
