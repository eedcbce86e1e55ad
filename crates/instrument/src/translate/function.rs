//! Translates one function: its variables, its blocks and the jumps between them.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::slice::from_ref;

use super::Unit;
use super::barriers::deciding_blocks;
use super::memory::plain_variables;
use crate::flow::Flow;
use crate::launch::DIVERGED;
use crate::llvm::{Function, Instruction, Operand, Type, Value};
use crate::{Error, Result, unsupported};

/// A function that is being translated.
pub(super) struct Body<'b, 'a, 'm, 't> {
    pub unit: &'b mut Unit<'a, 'm, 't>,
    function: &'b Function<'t>,
    flow: &'b Flow,
    /// The number in the name of each value's variable.
    numbers: HashMap<&'t str, usize>,
    blocks: HashMap<&'t str, usize>,
    /// The blocks whose branch decides which barrier comes next.
    deciding: HashSet<usize>,
    /// The `alloca`s that are variables, and not memory.
    pub plain: HashSet<&'t str>,
    /// The place of the current instruction.
    pub place: usize,
    /// Declarations all come first, so that no jump passes over one.
    pub declarations: String,
    statements: String,
}

impl<'b, 'a, 'm, 't> Body<'b, 'a, 'm, 't> {
    pub fn translate(
        unit: &'b mut Unit<'a, 'm, 't>,
        function: &'b Function<'t>,
        flow: &'b Flow,
    ) -> Result<String> {
        let parameters = function.parameters.iter().filter_map(Operand::local);
        let results = function.instructions().filter_map(|instruction| instruction.name);
        let mut body = Body {
            place: unit.places.of(function, &Instruction::default()),
            deciding: deciding_blocks(function, &function.successors()?, &unit.waiting),
            unit,
            function,
            flow,
            numbers: parameters.chain(results).zip(0..).collect(),
            blocks: function.blocks.iter().map(|block| block.label).zip(0..).collect(),
            plain: plain_variables(function),
            declarations: String::new(),
            statements: String::new(),
        };
        let heading = body.heading()?;
        // An optimizer would merge increments of the shared array into one with a computed index.
        for counter in flow.counters() {
            _ = writeln!(body.declarations, "  ulong count{counter} = 0;");
        }
        for (position, block) in function.blocks.iter().enumerate() {
            _ = writeln!(body.statements, "b{position}:;");
            for instruction in &block.instructions {
                body.place = body.unit.places.of(function, instruction);
                body.instruction(position, instruction).map_err(|error| match error {
                    Error::Unsupported(what) => {
                        let place = body.unit.module.place(function, instruction);
                        Error::Unsupported(format!("{what}, at {place}"))
                    }
                    other => other,
                })?;
            }
        }
        Ok(format!("\n{heading} {{\n{}{}}}\n", body.declarations, body.statements))
    }

    fn heading(&mut self) -> Result<String> {
        let function = self.function;
        let (result, number) =
            (self.unit.type_name(&function.result)?, self.unit.functions[function.name]);
        // Inlining keeps the counters in registers.
        let mut heading = format!("WW_HELPER {result} ww_f{number}(ww_state *ww");
        for parameter in &function.parameters {
            let variable = self.value(parameter)?;
            _ = write!(heading, ", {} {variable}", self.unit.type_name(&parameter.ty)?);
            if let (Some(ty), Some(name)) = (&parameter.copied, parameter.local()) {
                self.copy_parameter(name, ty, parameter.align)?;
            }
        }
        Ok(heading + ")")
    }

    fn instruction(&mut self, block: usize, instruction: &Instruction<'t>) -> Result<()> {
        let Instruction { opcode, ty, operands, labels, .. } = instruction;
        if *opcode == "alloca" {
            return self.allocate(instruction);
        }
        let result = instruction.name.map(|name| self.variable(name)).transpose()?;
        let result = result.filter(|_| *ty != Type::Void);
        if let Some(result) = &result {
            self.declare(ty, result)?;
        }
        match (*opcode, &operands[..], result.as_deref()) {
            ("load", [address], Some(result)) => self.load(instruction, address, result)?,
            ("store", [value, address], _) => self.store(instruction, value, address)?,
            ("call", _, result) => self.call(instruction, result)?,
            ("phi", _, Some(result)) => {
                self.declare(ty, &format!("next_{result}"))?;
                self.say(format!("{result} = next_{result};"));
            }
            ("br", [], _) => {
                let jump = self.jump(block, labels[0])?;
                self.say(jump);
            }
            ("br", [condition], _) => self.branch(block, condition, labels)?,
            ("switch", [chosen, cases @ ..], _) => self.switch(block, chosen, cases, labels)?,
            ("ret", [value], _) => self.leave(block, value)?,
            ("ret" | "unreachable", [], _) => {
                self.leave(block, &Operand::new(self.function.result.clone(), Value::Zero))?;
            }
            (_, _, Some(result)) => {
                let expression = self.expression(instruction)?;
                self.say(format!("{result} = {expression};"));
            }
            _ => return unsupported(format!("LLVM's `{opcode}`")),
        }
        Ok(())
    }

    fn branch(&mut self, block: usize, condition: &Operand<'t>, labels: &[&'t str]) -> Result<()> {
        let condition = self.decide(block, condition)?;
        let taken = self.strays(block, "==", &["0".into()]) + &self.jump(block, labels[0])?;
        let other = self.strays(block, "!=", &["0".into()]) + &self.jump(block, labels[1])?;
        self.say(format!("if ({condition}) {{ {taken} }} else {{ {other} }}"));
        Ok(())
    }

    fn switch(
        &mut self,
        block: usize,
        chosen: &Operand<'t>,
        cases: &[Operand<'t>],
        labels: &[&'t str],
    ) -> Result<()> {
        let chosen = self.decide(block, chosen)?;
        let cases: Vec<String> = cases.iter().map(|it| self.value(it)).collect::<Result<_>>()?;
        self.say(format!("switch ({chosen}) {{"));
        for (case, label) in cases.iter().zip(&labels[1..]) {
            let jump = self.strays(block, "!=", from_ref(case)) + &self.jump(block, label)?;
            self.say(format!("  case {case}: {jump}"));
        }
        let jump = self.strays(block, "==", &cases) + &self.jump(block, labels[0])?;
        self.say(format!("  default: {jump}\n  }}"));
        Ok(())
    }

    /// The value that a block branches on. Before a barrier, it is also kept for [`Body::strays`].
    fn decide(&mut self, block: usize, operand: &Operand<'t>) -> Result<String> {
        let value = self.value(operand)?;
        if self.deciding.contains(&block) {
            let ty = self.unit.type_name(&operand.ty)?;
            _ = writeln!(self.declarations, "  volatile {ty} meant{block};");
            self.say(format!("meant{block} = {value};"));
        }
        Ok(value)
    }

    /// Code that reports a work-item which the driver has sent this way against its own decision:
    /// one whose value stands in `relation` to any of `values`.
    fn strays(&self, block: usize, relation: &str, values: &[String]) -> String {
        let report =
            |value| format!("if (meant{block} {relation} {value}) ww->faults |= {DIVERGED}; ");
        values.iter().filter(|_| self.deciding.contains(&block)).map(report).collect()
    }

    /// Counts the edge, gives the target's `phi`s their values, and goes there.
    fn jump(&mut self, from: usize, label: &str) -> Result<String> {
        let (to, blocks) = (self.blocks[label], &self.function.blocks);
        let mut text = self.count(from, Some(to));
        for phi in blocks[to].instructions.iter().take_while(|it| it.opcode == "phi") {
            let mut incoming = phi.labels.iter().zip(&phi.operands);
            let value = incoming.find(|(label, _)| **label == blocks[from].label);
            if let (Some(name), Some((_, value))) = (phi.name, value) {
                _ = write!(text, "next_{} = {}; ", self.variable(name)?, self.value(value)?);
            }
        }
        Ok(format!("{text}goto b{to};"))
    }

    fn leave(&mut self, block: usize, value: &Operand<'t>) -> Result<()> {
        let value = self.returned(value)?;
        let hand_in = |counter| format!("ww->count[{counter}] += count{counter};\n  ");
        let counters: String = self.flow.counters().map(hand_in).collect();
        self.say(format!("{}{counters}return {value};", self.count(block, None)));
        Ok(())
    }

    fn returned(&mut self, value: &Operand<'t>) -> Result<String> {
        if value.ty == Type::Void { Ok(String::new()) } else { self.value(value) }
    }

    fn count(&self, from: usize, to: Option<usize>) -> String {
        let counter = self.flow.counter(from, to);
        counter.map(|counter| format!("++count{counter}; ")).unwrap_or_default()
    }

    pub fn variable(&self, name: &str) -> Result<String> {
        match self.numbers.get(name) {
            Some(number) => Ok(format!("v{number}")),
            None => unsupported(format!("the undefined value `%{name}`")),
        }
    }

    pub fn declare(&mut self, ty: &Type, variable: &str) -> Result<()> {
        _ = writeln!(self.declarations, "  {} {variable};", self.unit.type_name(ty)?);
        Ok(())
    }

    /// Says a statement that may overrun, and then gives up if it did. A kernel with a barrier
    /// goes on, since the rest of the group would wait for ever.
    pub fn say_checked(&mut self, statement: String) -> Result<()> {
        self.say(statement);
        if !self.unit.has_barriers {
            let nothing =
                self.returned(&Operand::new(self.function.result.clone(), Value::Zero))?;
            self.say(format!("if (WW_GIVES_UP) return {nothing};"));
        }
        Ok(())
    }

    pub fn say(&mut self, statement: String) {
        _ = writeln!(self.statements, "  {statement}");
    }
}
