//! Parses instructions and constant expressions.

use std::rc::Rc;

use super::parser::{Parser, starts_type};
use super::tokens::Token::{Global, Local, Metadata, Sign, Word};
use super::{Instruction, Operand, Type};
use crate::{Result, Space, unsupported};

const BINARY: [&str; 18] = [
    "add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "fadd", "fsub", "fmul", "fdiv", "frem",
    "shl", "lshr", "ashr", "and", "or", "xor",
];

#[rustfmt::skip]
const CASTS: [&str; 13] = [
    "trunc", "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp", "ptrtoint",
    "inttoptr", "bitcast", "addrspacecast",
];

#[rustfmt::skip]
const OTHER_OPERATORS: [&str; 9] = [
    "getelementptr", "icmp", "fcmp", "select", "fneg", "freeze", "extractelement", "insertelement",
    "shufflevector",
];

/// Whether an opcode computes a value from its operands alone.
pub(super) fn is_operator(opcode: &str) -> bool {
    BINARY.contains(&opcode) || CASTS.contains(&opcode) || OTHER_OPERATORS.contains(&opcode)
}

impl<'t> Parser<'_, 't> {
    pub fn instruction(&mut self) -> Result<Instruction<'t>> {
        let mut parsed = Instruction::default();
        if let [Local(name), Sign('='), ..] = self.tokens[..] {
            (parsed.name, self.position) = (Some(name), 2);
        }
        self.take(Word("tail"));
        let Word(opcode) = self.next()? else { return self.refuse() };
        parsed.opcode = opcode;
        parsed.is_volatile = self.take(Word("volatile"));
        match opcode {
            _ if is_operator(opcode) => self.operator(&mut parsed, false)?,
            "alloca" => (parsed.element, parsed.ty) = (self.ty()?, Type::Pointer(Space::Private)),
            "load" => {
                parsed.ty = self.ty()?;
                self.expect(',')?;
                parsed.operands = self.operands()?;
            }
            "store" => parsed.operands = self.operands()?,
            "ret" if self.take(Word("void")) => {}
            "ret" => parsed.operands = self.operands()?,
            "call" => self.call(&mut parsed)?,
            "phi" => self.phi(&mut parsed)?,
            "br" | "switch" => self.jump(&mut parsed)?,
            // The others can be counted in place, and translation refuses them by name.
            _ => {}
        }
        parsed.align = self.trailing_alignment().unwrap_or(1);
        parsed.location = self.tokens[self.position..].windows(2).find_map(|pair| match *pair {
            [Metadata("dbg"), Metadata(node)] => Some(node),
            _ => None,
        });
        Ok(parsed)
    }

    pub fn constant_expression(&mut self, opcode: &'t str) -> Result<Instruction<'t>> {
        let mut parsed = Instruction { opcode, ..Instruction::default() };
        self.operator(&mut parsed, true)?;
        self.expect(')').map(|()| parsed)
    }

    /// A constant has its operands in parentheses, each with a type.
    fn operator(&mut self, parsed: &mut Instruction<'t>, is_constant: bool) -> Result<()> {
        let opcode = parsed.opcode;
        // Flags come first, and a comparison's predicate is the last word.
        while let Some(Word(word)) = self.peek().filter(|_| !self.is_at_type()) {
            (parsed.detail, self.position) = (word, self.position + 1);
        }
        if is_constant {
            self.expect('(')?;
        }
        if opcode == "getelementptr" {
            parsed.element = self.ty()?;
            self.expect(',')?;
        }
        let compares = matches!(opcode, "icmp" | "fcmp");
        parsed.operands = if (compares || BINARY.contains(&opcode)) && !is_constant {
            let left = self.operand()?;
            self.expect(',')?;
            let right = Operand::new(left.ty.clone(), self.value(&left.ty)?);
            vec![left, right]
        } else {
            self.operands()?
        };
        parsed.ty = match (opcode, &parsed.operands[..]) {
            _ if self.take(Word("to")) => self.ty()?,
            (_, [left, _]) if compares => left.ty.with_lane(Type::Int(1)),
            ("select", [_, chosen, _]) => chosen.ty.clone(),
            ("extractelement", [vector, _]) => vector.ty.lane().clone(),
            ("shufflevector", [vector, _, mask]) => {
                Type::Vector(mask.ty.lanes().unwrap_or(1), Rc::new(vector.ty.lane().clone()))
            }
            (_, [first, ..]) => first.ty.clone(),
            (_, []) => return self.refuse(),
        };
        Ok(())
    }

    /// Typed operands between commas, up to the alignment or the metadata.
    fn operands(&mut self) -> Result<Vec<Operand<'t>>> {
        let mut operands = vec![self.operand()?];
        while self.take(Sign(',')) && self.is_at_type() {
            operands.push(self.operand()?);
        }
        Ok(operands)
    }

    fn is_at_type(&self) -> bool {
        match self.peek() {
            Some(Word(word)) => starts_type(word),
            token => matches!(token, Some(Local(_) | Sign('<' | '[' | '{'))),
        }
    }

    fn call(&mut self, parsed: &mut Instruction<'t>) -> Result<()> {
        parsed.ty = self.type_after_keywords()?;
        // A variadic function's parameters.
        self.skip_parentheses()?;
        parsed.detail = match self.next()? {
            Global(name) => name,
            Word("asm") => return unsupported("inline assembly"),
            _ => return self.refuse(),
        };
        self.expect('(')?;
        parsed.operands = self.list(')', Self::operand)?;
        Ok(())
    }

    fn phi(&mut self, parsed: &mut Instruction<'t>) -> Result<()> {
        parsed.ty = self.type_after_keywords()?;
        while self.take(Sign('[')) {
            parsed.operands.push(Operand::new(parsed.ty.clone(), self.value(&parsed.ty)?));
            self.expect(',')?;
            parsed.labels.push(self.label()?);
            self.expect(']')?;
            self.take(Sign(','));
        }
        Ok(())
    }

    /// A switch's first label is its default, and each other follows its value.
    fn jump(&mut self, parsed: &mut Instruction<'t>) -> Result<()> {
        loop {
            match self.peek() {
                Some(Sign(',' | '[' | ']')) => self.position += 1,
                Some(Word("label")) => {
                    self.position += 1;
                    parsed.labels.push(self.label()?);
                }
                Some(Word(_)) => parsed.operands.push(self.operand()?),
                _ => return Ok(()),
            }
        }
    }

    fn label(&mut self) -> Result<&'t str> {
        if let Local(label) = self.next()? { Ok(label) } else { self.refuse() }
    }
}
