//! From a subroutine to a kernel.

use rustc_hash::{FxHashMap, FxHashSet};
use warpwright_ir::{
    Action, Diagnostic, Expr, FreshNames, Kernel, Name, NameSet, Order, Origin, Result, Role,
    Scalar, Shape, Statement, Tag, Variable,
};
use warpwright_poly::{Constraint, Domain};

use super::arithmetic::Typed;
use super::intrinsics::named_kind;
use super::symbols::Symbols;
use super::syntax::{Item, Kind, Subroutine, all_items};
use super::{FortranOptions, key};
use crate::create::make_kernel_with_body;
use crate::parse::{Body, BodyReader, is_identifier};
use crate::{DataItem, KernelSpec, TextOr};

/// The subroutines that are kernels already, by their names in lower case.
pub(super) type Made<'s> = FxHashMap<String, (&'s Subroutine, Kernel)>;

/// A line of the kernel's body.
pub(super) enum Line {
    Statement(Box<Statement>),
    For(Name),
    If(Expr, Origin),
    Else(Option<Expr>),
    End,
}

pub(super) struct Translator<'a> {
    pub symbols: Symbols,
    pub made: &'a Made<'a>,
    pub lines: Vec<Line>,
    pub domains: Vec<Domain>,
    /// The variables that the translation adds.
    pub temporaries: Vec<Variable>,
    pub names: FreshNames,
    /// The variables that are used anywhere but in the loops that they count.
    pub variables: FxHashSet<Name>,
    /// The loops' variables that no loop is named after yet.
    pub unclaimed: FxHashSet<Name>,
    /// The position among the lines of the outermost open `if`.
    pub first_if: Option<usize>,
    pub index_type: Scalar,
}

/// The kernel for `subroutine`, whose callees are among those `made`.
pub(super) fn kernel(
    subroutine: &Subroutine,
    made: &Made,
    options: &FortranOptions,
) -> Result<Kernel> {
    let mut translator = Translator::new(subroutine, made)?;
    translator.block(&subroutine.body, false)?;
    let mut spec = KernelSpec {
        name: subroutine.name,
        data: translator.data(subroutine).map_err(|error| error.within(&subroutine.origin, ""))?,
        assumptions: Some(TextOr::Value(translator.symbols.assumed.take().into())),
        domains: translator.domains.into_iter().map(TextOr::Value).collect(),
        settings: options.settings.clone(),
        seq_dependencies: options.seq_dependencies,
        ..KernelSpec::default()
    };
    spec.settings.index_type = spec.settings.index_type.max(translator.index_type);
    make_kernel_with_body(spec, body(translator.lines)?)
}

fn body(lines: Vec<Line>) -> Result<Body> {
    let (mut reader, nowhere) = (BodyReader::default(), Origin::default());
    for line in lines {
        match line {
            Line::Statement(mut statement) => {
                statement.id = format!("insn{}", reader.body.drafts.len()).into();
                reader.add((*statement).into());
            }
            Line::For(name) => {
                reader.open(nowhere.clone()).map(|()| reader.enter_loop(name, nowhere.clone()))?
            }
            Line::If(condition, origin) => {
                reader.open(origin.clone()).map(|()| reader.first_branch(condition, origin))?
            }
            Line::Else(condition) => reader.branch(&nowhere, condition)?,
            Line::End => reader.close(&nowhere)?,
        }
    }
    reader.finish()
}

/// The variable that a name, an element or a section is part of.
pub(super) fn base_name(expr: &Expr) -> Option<Name> {
    expr.callee().or_else(|| expr.as_variable())
}

/// Adds the names that `items` use outside the loops that those names count.
fn note_variables<'i>(
    items: impl IntoIterator<Item = &'i Item>,
    counting: &mut Vec<Name>,
    variables: &mut FxHashSet<Name>,
) {
    for item in items {
        for expr in item.exprs() {
            expr.for_each(&mut |part| {
                variables.extend(part.as_variable().filter(|name| !counting.contains(name)))
            });
        }
        let outer = counting.len();
        if let Kind::Do(header) = &item.kind {
            counting.push(header.variable);
        }
        note_variables(item.children(), counting, variables);
        counting.truncate(outer);
    }
}

impl<'a> Translator<'a> {
    fn new(subroutine: &Subroutine, made: &'a Made) -> Result<Translator<'a>> {
        let mut variables: FxHashSet<Name> = subroutine.dummies.iter().copied().collect();
        note_variables(&subroutine.body, &mut Vec::new(), &mut variables);
        let (mut written, mut counters) = (FxHashSet::default(), FxHashSet::default());
        for item in all_items(&subroutine.body) {
            match &item.kind {
                Kind::Assign { assignee, .. } => written.extend(base_name(assignee)),
                Kind::Call { callee, args } => {
                    let outputs = made[&key(*callee)]
                        .1
                        .args
                        .iter()
                        .zip(args)
                        .filter(|(dummy, _)| dummy.is_output());
                    written.extend(outputs.filter_map(|(_, actual)| base_name(actual)));
                }
                Kind::Do(header) if variables.contains(&header.variable) => {
                    written.extend([header.variable])
                }
                Kind::Do(header) => counters.extend([header.variable]),
                Kind::If(_) => {}
            }
        }
        written.retain(|name| !counters.contains(name));
        let mut symbols = Symbols::of(subroutine, written)?;

        let lengths = subroutine
            .dummies
            .iter()
            .flat_map(|&dummy| symbols.axes(dummy))
            .filter_map(|axis| axis.1.as_ref()?.to_aff());
        symbols.lengths = lengths.map(|length| Constraint::ge(length, 0)).collect();
        for symbol in symbols.declared.values() {
            let bounds =
                symbol.axes.iter().flat_map(|(lowest, length)| length.iter().chain([lowest]));
            bounds.for_each(|bound| variables.extend(&bound.names()));
        }
        let names =
            variables.iter().chain(&counters).chain(symbols.declared.keys()).copied().collect();
        Ok(Translator {
            symbols,
            made,
            lines: Vec::new(),
            domains: Vec::new(),
            temporaries: Vec::new(),
            names,
            variables,
            unclaimed: counters,
            first_if: None,
            index_type: Scalar::Int32,
        })
    }

    /// `is_loop_body` says that these are all that a loop holds.
    pub fn block(&mut self, items: &[Item], is_loop_body: bool) -> Result<()> {
        for item in items {
            let translated = match &item.kind {
                Kind::Assign { assignee, value } => self.assignment(item, assignee, value),
                Kind::Call { callee, args } => self.call(item, *callee, args),
                Kind::Do(header) => self.do_loop(item, header, is_loop_body && items.len() == 1),
                Kind::If(branches) => self.conditional(item, branches),
            };
            translated.map_err(|error| error.within(&item.origin, ""))?;
        }
        Ok(())
    }

    /// A statement with the tags and the place of `item`.
    pub fn line(item: &Item, action: Action) -> Line {
        Line::Statement(Box::new(Statement {
            within_is_final: true,
            tags: item.tags.iter().copied().map(Tag::Word).collect(),
            origin: item.origin.clone(),
            ..Statement::new(Name::new("insn"), action)
        }))
    }

    fn assignment(&mut self, item: &Item, assignee: &Expr, value: &Expr) -> Result<()> {
        self.check_writable(assignee)?;
        let (assignee, mut value) = (self.symbols.value(assignee)?, self.symbols.value(value)?);
        if let Some(ty) =
            value.ty.filter(|ty| ty.is_complex() && !assignee.ty.is_some_and(Scalar::is_complex))
        {
            value = Typed::call("real", vec![value], ty.precision())?;
        }
        self.lines.push(Self::line(
            item,
            Action::Assign { assignee: assignee.expr, value: value.expr, atomicity: None },
        ));
        Ok(())
    }

    /// Refuses anything but a variable, an element or a section that the subroutine may change.
    pub fn check_writable(&self, target: &Expr) -> Result<()> {
        let name = base_name(target)
            .filter(|&name| target.args().is_empty() || !self.symbols.axes(name).is_empty());
        let name = name.ok_or_else(|| {
            Diagnostic::error(format!("`{target}` is neither a variable nor part of an array"))
        })?;
        let is_input_only = self
            .symbols
            .declared
            .get(&name)
            .is_some_and(|symbol| symbol.intent == Some((true, false)));
        match () {
            () if self.symbols.values.contains_key(&name) => Err(Diagnostic::error(format!(
                "`{name}` is a parameter or counts an open loop, so it cannot be changed"
            ))),
            () if is_input_only => Err(Diagnostic::error(format!(
                "`{name}` has `intent(in)`, so it cannot be changed"
            ))),
            () => self.symbols.required_type(name).map(drop),
        }
    }

    fn conditional(&mut self, item: &Item, branches: &[(Option<Expr>, Vec<Item>)]) -> Result<()> {
        let is_outermost = self.first_if.is_none();
        self.first_if.get_or_insert(self.lines.len());
        for (position, (condition, body)) in branches.iter().enumerate() {
            let condition =
                condition.as_ref().map(|condition| self.symbols.value(condition)).transpose()?;
            self.lines.push(match condition.map(|condition| condition.expr) {
                Some(condition) if position == 0 => Line::If(condition, item.origin.clone()),
                condition => Line::Else(condition),
            });
            self.block(body, false)?;
        }
        self.lines.push(Line::End);
        self.first_if = self.first_if.filter(|_| !is_outermost);
        Ok(())
    }

    /// The dummies, the local variables, and as more arguments the scalars that nothing sets.
    fn data(&self, subroutine: &Subroutine) -> Result<Vec<DataItem>> {
        let symbols = &self.symbols;
        let dummies: NameSet = subroutine.dummies.iter().copied().collect();
        let arrays = symbols.declared.keys().filter(|&&name| !symbols.axes(name).is_empty());
        let is_local = |&name: &Name| {
            !dummies.contains(name) && !symbols.values.contains_key(&name) && is_identifier(&name)
        };
        let locals: NameSet =
            self.variables.iter().chain(arrays).copied().filter(is_local).collect();
        let mut data = Vec::new();
        for name in subroutine.dummies.iter().copied().chain(&locals) {
            // A name that only gives a kind, such as `real64`, is no variable.
            if dummies.contains(name)
                || symbols.declared.contains_key(&name)
                || named_kind(&key(name)).is_none()
            {
                data.push(self.variable(name, dummies.contains(name))?.into());
            }
        }
        data.extend(self.temporaries.iter().cloned().map(DataItem::from));
        Ok(data)
    }

    fn variable(&self, name: Name, is_dummy: bool) -> Result<Variable> {
        let symbols = &self.symbols;
        let symbol = symbols.declared.get(&name);
        let is_set = !symbols.axes(name).is_empty() || symbols.written.contains(&name);
        let ty = if is_dummy || is_set {
            Some(symbols.required_type(name)?)
        } else {
            symbols.type_of(name)
        };
        let dtype = ty.map(|ty| if ty == Scalar::Bool { Scalar::Int32 } else { ty }.into());
        let shape =
            Shape::Known(symbols.axes(name).iter().map(|(_, length)| length.clone()).collect());
        let mut variable = match (is_set, is_dummy) {
            (false, _) => return Ok(Variable::value(name, dtype)),
            (true, true) => Variable::array(name, dtype, shape),
            (true, false) if shape.lengths().is_some() => {
                Variable::temporary(name, dtype, shape, None)
            }
            (true, false) => {
                return Err(Diagnostic::error(format!(
                    "`{name}` is no argument, so its length cannot be `*`"
                )));
            }
        };
        if let (Role::Array { is_input, is_output, .. }, Some(intent)) =
            (&mut variable.role, symbol.and_then(|symbol| symbol.intent))
        {
            (*is_input, *is_output) = (Some(intent.0), Some(intent.1));
        }
        variable.order = Order::F;
        Ok(variable)
    }
}
