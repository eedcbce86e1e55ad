//! Statements, under those of their predicates that are not affine.

use warpwright_ir::typed::{Literals, Operation, Scope, Value, elaborate, elaborate_as};
use warpwright_ir::{
    Action, Atomicity, Code, Diagnostic, ErrorKind, Expr, Name, Result, Statement, Tag, Target,
    Type,
};
use warpwright_prepare::access::storage_of;

use crate::access::At;
use crate::index::connected;
use crate::outline::Run;
use crate::routine::{Lowerer, Place};
use crate::wrapping::{wrap, wrap_update};
use crate::{Stmt, StoreMode};

impl Lowerer<'_> {
    /// The code of a run, at a place where its shape's constraints hold.
    pub fn statements(&self, run: &Run, place: &Place) -> Result<Vec<Stmt>> {
        let shape = &self.shapes[run.shape];
        let at = At { loops: shape.loops, ..self.at(place) };
        let mut code = Vec::with_capacity(run.statements.len());
        let storage = |name| storage_of(self.input.kernel, name);
        let reads = |test: &Expr, name| {
            test.any(&mut |part| part.own_name().is_some_and(|own| storage(own) == storage(name)))
        };
        let can_share_test = |before: &&Statement, after: &&Statement| {
            before.predicates == after.predicates
                && !before
                    .written()
                    .any(|name| before.predicates.iter().any(|test| reads(test, name)))
        };
        for group in run.statements.chunk_by(can_share_test) {
            let start = code.len();
            for statement in group {
                self.warn_of_unused_mark(statement);
                at.statement(statement, &mut code).map_err(|error| statement.blame(error))?;
            }
            let mut tests = group[0]
                .predicates
                .iter()
                .filter(|predicate| !shape.predicates.contains(predicate))
                .peekable();
            if tests.peek().is_some() {
                let tests = tests.map(|predicate| at.value_as(predicate, Type::BOOL));
                let condition =
                    connected(Operation::And, tests).map_err(|error| group[0].blame(error))?;
                let then = code.split_off(start);
                code.push(Stmt::If { condition, then, otherwise: Vec::new() });
            }
        }
        Ok(code)
    }
}

impl At<'_> {
    fn statement(&self, statement: &Statement, code: &mut Vec<Stmt>) -> Result<()> {
        let options = &self.kernel().settings.options;
        if options.annotate_inames {
            code.push(Stmt::Comment(format!(
                "{}, in the loops: {}",
                statement.id, statement.within
            )));
        }
        match &statement.action {
            Action::Assign { assignee, value, atomicity } => {
                let place = self.assignee(assignee)?;
                let traced = (options.trace_assignments || options.trace_assignment_values)
                    .then(|| self.trace(statement, &place));
                let mode = match atomicity {
                    Some(Atomicity::Update) => StoreMode::Atomic,
                    _ if statement.tags.contains(&Tag::StreamingStore) => StoreMode::Streaming,
                    _ => StoreMode::Plain,
                };
                let value = match mode {
                    StoreMode::Atomic => self.update(assignee, value, place.ty)?,
                    _ => self.value_as(value, place.ty)?,
                };
                code.push(Stmt::Store { value, place, mode });
                code.extend(traced.transpose()?);
            }
            Action::Call { assignees, value } => code.push(self.call(assignees, value)?),
            Action::Code(text) => code.push(self.code(text)?),
            Action::Barrier { .. } | Action::Nop => {}
        }
        Ok(())
    }

    fn value_as(&self, expr: &Expr, ty: Type) -> Result<Value> {
        elaborate_as(self, expr, ty).map(|value| self.wrapping(value))
    }

    /// The new value of `assignee` in an atomic update.
    fn update(&self, assignee: &Expr, value: &Expr, ty: Type) -> Result<Value> {
        let mut value = elaborate_as(self, value, ty)?;
        if self.target() != Target::C {
            wrap_update(
                self.kernel(),
                &elaborate(self, assignee, Literals::Meeting(None))?,
                &mut value,
            );
        }
        Ok(value)
    }

    /// Only the C compiler can be told that signed integers wrap.
    fn wrapping(&self, mut value: Value) -> Value {
        if self.target() != Target::C {
            wrap(self.kernel(), &mut value);
        }
        value
    }

    fn assignee(&self, assignee: &Expr) -> Result<Value> {
        let place = self.wrapping(elaborate(self, assignee, Literals::Meeting(None))?);
        match place.accessed_name() {
            Some(_) => Ok(place),
            None => Err(Diagnostic::error(format!("`{assignee}` cannot be assigned to"))),
        }
    }

    /// A call of a user's function. Results of another type than their place go through a variable.
    fn call(&self, assignees: &[Expr], call: &Expr) -> Result<Stmt> {
        let mut places =
            assignees.iter().map(|assignee| self.assignee(assignee)).collect::<Result<Vec<_>>>()?;
        let call = elaborate(
            self,
            call,
            places.first().map_or(Literals::Meeting(None), |place| Literals::assigned_to(place.ty)),
        )?;
        let call = self.wrapping(call);
        let results = if let Operation::Foreign(signature) = &call.op {
            signature.results.clone()
        } else {
            vec![call.ty]
        };
        if places.len() != results.len() && !(places.is_empty() && results.len() == 1) {
            return Err(Diagnostic::error(format!(
                "a call with {} results is assigned to {} variables",
                results.len(),
                places.len()
            )));
        }
        if places.len() == 1 {
            let place = places.swap_remove(0);
            return Ok(Stmt::Store {
                value: call.converted(place.ty),
                place,
                mode: StoreMode::Plain,
            });
        }
        if let Some((assignee, ty)) = assignees
            .iter()
            .zip(&places)
            .zip(&results)
            .find(|((_, place), ty)| place.ty != **ty)
            .map(|((a, _), ty)| (a, ty))
        {
            let message = format!(
                "`{assignee}` receives one of several results, so it must have that result's type, {ty}"
            );
            return Err(Diagnostic::new(ErrorKind::Type, message));
        }
        Ok(Stmt::Call { places, call })
    }

    /// The user's text, after declarations of the index values that it names.
    fn code(&self, code: &Code) -> Result<Stmt> {
        let mut block = Vec::new();
        for (name, value) in self
            .place
            .fixed
            .iter()
            .filter(|(name, _)| code.bindings.iter().all(|(bound, _)| bound != name))
        {
            block.push(Stmt::Let { name: *name, value: self.counter_value(value)? });
        }
        for (name, expr) in &code.bindings {
            if *expr != Expr::Var(*name) || self.place.value_of(*name).is_some() {
                block.push(Stmt::Let {
                    name: *name,
                    value: elaborate(self, expr, Literals::Meeting(None))?,
                });
            }
        }
        let counters = self.loops.iter().filter(|&name| self.place.value_of(name).is_none());
        let written = code.assignees.iter().filter_map(Expr::accessed_name);
        let uses: Vec<Name> = code.reads.iter().chain(written).chain(counters).collect();
        block.push(Stmt::Code { text: code.text.clone(), uses });
        Ok(Stmt::Block(block))
    }

    /// Prints the statement's id and its loops' values, and what it stored if that is asked for.
    fn trace(&self, statement: &Statement, place: &Value) -> Result<Stmt> {
        let mut values =
            statement.within.iter().map(|name| self.name(name)).collect::<Result<Vec<_>>>()?;
        let mut text = format!(
            "write {} in {} at ({})",
            statement.assignees()[0],
            statement.id,
            statement.within
        );
        if self.kernel().settings.options.trace_assignment_values && place.ty.as_scalar().is_some()
        {
            text.push_str(", then the value");
            values.push(place.clone());
        }
        Ok(Stmt::Print { text: text + ":", values })
    }
}
