//! Names that a kernel uses without declaring them: named constants, and the symbols of its manglers.

use std::collections::BTreeMap;

use crate::edit::substitute_within;
use crate::matching::StackMatch;
use crate::typed::{Operation, Value, named_constant};
use crate::{Diagnostic, Expr, Kernel, Name, Result};

/// Such names, each with its meaning.
pub type Symbols = BTreeMap<Name, Value>;

impl Kernel {
    /// What `name` means if nothing declares it.
    pub fn symbol(&self, name: Name) -> Result<Option<Value>> {
        for mangler in self.settings.symbol_manglers.iter().filter_map(|it| it.as_symbol_mangler())
        {
            if let Some(symbol) = mangler.symbol(self, name)? {
                return Ok(Some(Value::new(symbol.ty, Operation::Symbol(symbol.text), [])));
            }
        }
        Ok(named_constant(&name))
    }

    /// The symbols in its statements and rules.
    pub fn used_symbols(&self) -> Result<Symbols> {
        let mut names = Vec::new();
        let bodies = self.rules.values().map(|rule| &rule.body);
        for expr in self.statements.iter().flat_map(|statement| statement.exprs()).chain(bodies) {
            expr.for_each(&mut |part| {
                let is_free = |&name: &Name| self.may_be_symbol(name) && !self.declares(name);
                names.extend(part.own_name().filter(is_free));
            });
        }
        let meaning = |name| Ok(self.symbol(name)?.map(|value| (name, value)));
        names.into_iter().filter_map(|name| meaning(name).transpose()).collect()
    }

    /// The kernel with numbers in place of the named constants that `is_hidden` accepts, and the
    /// symbols that it then uses.
    pub fn with_constants_spelled_out(
        &self,
        is_hidden: &dyn Fn(Name) -> bool,
    ) -> Result<(Kernel, Symbols)> {
        let mut symbols = self.used_symbols()?;
        let number = |name: Name| {
            let value = symbols.get(&name).filter(|_| is_hidden(name))?;
            Some(Expr::constant(value.ty.as_scalar()?, value.as_constant()?))
        };
        if symbols.keys().all(|&name| number(name).is_none()) {
            return Ok((self.clone(), symbols));
        }
        let kernel = substitute_within(self, &StackMatch::default(), &number)?;
        symbols.retain(|&name, value| !is_hidden(name) || value.as_constant().is_none());
        Ok((kernel, symbols))
    }

    /// Refuses the kernel if one of `symbols` has another meaning in it.
    pub fn check_symbols(&self, symbols: &Symbols) -> Result<()> {
        for (&name, meaning) in symbols {
            let rival = if self.declares(name) {
                "a variable, loop or rule of that name"
            } else if self.symbol(name)?.as_ref() != Some(meaning) {
                "another kernel's symbol mangler"
            } else {
                continue;
            };
            let message =
                format!("`{name}` is used as a constant or a symbol, which {rival} would hide");
            return Err(Diagnostic::error(message).help("choose another name for one of them"));
        }
        Ok(())
    }

    /// Refuses a declaration that `before` lacks, and that hides one of its symbols.
    pub fn check_new_names(&self, before: &Kernel) -> Result<()> {
        let variables = self.variables().map(|variable| variable.name);
        let mut names = variables.chain(self.domains.loops()).chain(self.rules.keys().copied());
        if names.any(|name| before.may_be_symbol(name) && !before.declares(name)) {
            self.check_symbols(&before.used_symbols()?)?;
        }
        Ok(())
    }

    fn may_be_symbol(&self, name: Name) -> bool {
        !self.settings.symbol_manglers.is_empty() || named_constant(&name).is_some()
    }
}
