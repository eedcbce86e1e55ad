//! Parses types, values, globals and the outline of functions.

use std::collections::HashMap;
use std::rc::Rc;

use super::instructions::is_operator;
use super::tokens::Token::{self, Global, Local, Metadata, Sign, Text, Word};
use super::tokens::{tokens, unescaped_bytes};
use super::{Block, Function, Module, Operand, Type, Value};
use crate::{Error, Result, Space};

/// A cursor in one line.
pub(super) struct Parser<'m, 't> {
    module: &'m Module<'t>,
    line: &'t str,
    pub tokens: Vec<Token<'t>>,
    pub position: usize,
}

impl<'m, 't> Parser<'m, 't> {
    pub fn new(module: &'m Module<'t>, line: &'t str) -> Self {
        Parser { module, line, tokens: tokens(line).collect(), position: 0 }
    }

    /// Parses a heading and the lines after it.
    pub fn function(module: &'m Module<'t>, lines: &[&'t str]) -> Result<Function<'t>> {
        let mut function = Parser::new(module, lines[0]).heading()?;
        let mut lines = lines[1..].iter();
        while let Some(line) = lines.next() {
            let mut parser = Parser::new(module, line);
            match (&parser.tokens[..], function.blocks.last_mut()) {
                ([] | [Word("#dbg_declare" | "#dbg_label" | "#dbg_value"), ..], _) => {}
                (&[Word(label) | Text(label), Sign(':')], _) => {
                    function.blocks.push(Block { label, instructions: Vec::new() });
                }
                (all, _) if all.iter().any(is_debug_call) => {}
                (all, Some(block)) => {
                    // A switch has a line for each case.
                    if all[0] == Word("switch") {
                        for case in lines.by_ref() {
                            parser.tokens.extend(tokens(case));
                            if case.trim_start().starts_with(']') {
                                break;
                            }
                        }
                    }
                    block.instructions.push(parser.instruction()?);
                }
                (_, None) => return parser.refuse(),
            }
        }
        Ok(function)
    }

    fn heading(mut self) -> Result<Function<'t>> {
        let is_kernel = self.tokens.contains(&Word("spir_kernel"));
        let result = self.type_after_keywords()?;
        let Global(name) = self.next()? else { return self.refuse() };
        self.expect('(')?;
        let parameters = self.list(')', Self::operand)?;
        let pairs = self.tokens[self.position..].windows(2).filter_map(|pair| match *pair {
            [Metadata(kind), Metadata(node)] => Some((kind, node)),
            _ => None,
        });
        let attachments: HashMap<_, _> = pairs.collect();
        Ok(Function { name, is_kernel, result, parameters, blocks: Vec::new(), attachments })
    }

    pub fn global(mut self) -> Result<super::Global<'t>> {
        let mut space = Space::Private;
        while !self.take(Word("constant")) && !self.take(Word("global")) {
            match self.peek() {
                Some(Word("addrspace")) => space = self.space()?,
                _ => _ = self.next()?,
            }
        }
        let contents = self.operand()?;
        let align = self.trailing_alignment().unwrap_or(contents.ty.align());
        Ok(super::Global { space, align, contents })
    }

    /// Passes over linkage, flags and attributes.
    pub fn type_after_keywords(&mut self) -> Result<Type> {
        while matches!(self.peek(), Some(Word(word)) if !starts_type(word)) {
            self.position += 1;
            self.skip_parentheses()?;
        }
        self.ty()
    }

    pub fn ty(&mut self) -> Result<Type> {
        let mut ty = match self.next()? {
            Word("void") => Type::Void,
            Word("half") => Type::Float(16),
            Word("float") => Type::Float(32),
            Word("double") => Type::Float(64),
            Word("ptr") => Type::Pointer(self.space()?),
            Word("target") => {
                let is_event = self.tokens.get(self.position + 1) == Some(&Text("spirv.Event"));
                self.skip_parentheses()?;
                if is_event { Type::Event } else { Type::Opaque }
            }
            Word(word) => Type::Int(integer_width(word).ok_or_else(|| self.error())?),
            Local(name) => self.named_type(name)?,
            Sign('{') => Type::structure(self.list('}', Self::ty)?, false),
            Sign('<') if self.take(Sign('{')) => {
                let members = self.list('}', Self::ty)?;
                self.expect('>').map(|()| Type::structure(members, true))?
            }
            Sign('<') => self.sequence('>', Type::Vector)?,
            Sign('[') => self.sequence(']', Type::Array)?,
            _ => return self.refuse(),
        };
        while self.is_at_pointer() {
            ty = Type::Pointer(self.space()?);
            self.expect('*')?;
        }
        Ok(ty)
    }

    fn sequence(&mut self, end: char, make: fn(u64, Rc<Type>) -> Type) -> Result<Type> {
        let length = self.number()?;
        self.next()?;
        let element = self.ty()?;
        self.expect(end).map(|()| make(length, Rc::new(element)))
    }

    fn named_type(&mut self, name: &'t str) -> Result<Type> {
        if name.starts_with("opencl.") {
            self.space()?;
            self.expect('*')?;
            return Ok(if name == "opencl.event_t" { Type::Event } else { Type::Opaque });
        }
        // A struct may point to itself, and a pointer forgets its target anyway.
        if self.is_at_pointer() {
            return Ok(Type::Void);
        }
        if let Some(known) = self.module.known_structs.borrow().get(name) {
            return Ok(known.clone());
        }
        let line = self.module.structs.get(name).ok_or_else(|| self.error())?;
        let ty = Parser { position: 3, ..Parser::new(self.module, line) }.ty()?;
        self.module.known_structs.borrow_mut().insert(name, ty.clone());
        Ok(ty)
    }

    fn is_at_pointer(&self) -> bool {
        matches!(self.peek(), Some(Sign('*') | Word("addrspace")))
    }

    /// In OpenCL 1.2 only a list of events becomes a generic pointer (4), and it is private.
    fn space(&mut self) -> Result<Space> {
        if !self.take(Word("addrspace")) {
            return Ok(Space::Private);
        }
        self.expect('(')?;
        let spaces = [Space::Private, Space::Global, Space::Constant, Space::Local, Space::Private];
        let space = spaces.get(self.number()? as usize).ok_or_else(|| self.error())?;
        self.expect(')').map(|()| *space)
    }

    /// A type, attributes and a value.
    pub fn operand(&mut self) -> Result<Operand<'t>> {
        let mut operand = Operand::new(self.ty()?, Value::Zero);
        while let Some(Word(word)) = self.peek().filter(|&token| !self.starts_value(token)) {
            self.position += 1;
            match word {
                "align" => operand.align = self.number()?,
                "byval" => {
                    self.expect('(')?;
                    operand.copied = Some(self.ty()?);
                    self.expect(')')?;
                }
                _ => self.skip_parentheses()?,
            }
        }
        operand.value = self.value(&operand.ty)?;
        Ok(operand)
    }

    fn starts_value(&self, token: Token<'_>) -> bool {
        let Word(word) = token else { return true };
        word.starts_with(|first: char| first.is_ascii_digit() || first == '-')
            || ["true", "false", "null", "undef", "poison", "zeroinitializer", "c", "splat"]
                .contains(&word)
            || is_operator(word)
    }

    pub fn value(&mut self, ty: &Type) -> Result<Value<'t>> {
        Ok(match self.next()? {
            Local(name) => Value::Local(name),
            Global(name) => Value::Global(name),
            Word("true") => Value::Bits(1),
            Word("false" | "null" | "undef" | "poison" | "zeroinitializer") => Value::Zero,
            Word("c") => match self.next()? {
                Text(text) => Value::Bytes(unescaped_bytes(text)),
                _ => return self.refuse(),
            },
            Word("splat") => {
                self.expect('(')?;
                let lane = self.operand()?;
                self.expect(')')?;
                Value::Members(vec![lane; ty.lanes().unwrap_or(1) as usize])
            }
            Word(opcode) if is_operator(opcode) => {
                Value::Expression(Box::new(self.constant_expression(opcode)?))
            }
            Word(number) => Value::Bits(bits(number, ty).ok_or_else(|| self.error())?),
            Sign('<') if self.take(Sign('{')) => {
                let members = self.list('}', Self::operand)?;
                self.expect('>').map(|()| Value::Members(members))?
            }
            Sign('<') => Value::Members(self.list('>', Self::operand)?),
            Sign('[') => Value::Members(self.list(']', Self::operand)?),
            Sign('{') => Value::Members(self.list('}', Self::operand)?),
            _ => return self.refuse(),
        })
    }

    /// Items between commas, up to and including `end`.
    pub fn list<T>(&mut self, end: char, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(Sign(end)) {
            items.push(item(self)?);
            self.take(Sign(','));
        }
        Ok(items)
    }

    /// The `align` in the rest of the line.
    pub fn trailing_alignment(&self) -> Option<u64> {
        self.tokens[self.position..].windows(2).find_map(|pair| match pair {
            [Word("align"), Word(bytes)] => bytes.parse().ok(),
            _ => None,
        })
    }

    pub fn skip_parentheses(&mut self) -> Result<()> {
        let mut depth = usize::from(self.take(Sign('(')));
        while depth > 0 {
            match self.next()? {
                Sign('(') => depth += 1,
                Sign(')') => depth -= 1,
                _ => {}
            }
        }
        Ok(())
    }

    fn number(&mut self) -> Result<u64> {
        let Word(digits) = self.next()? else { return self.refuse() };
        digits.parse().map_err(|_| self.error())
    }

    pub fn peek(&self) -> Option<Token<'t>> {
        self.tokens.get(self.position).copied()
    }

    pub fn next(&mut self) -> Result<Token<'t>> {
        let token = self.peek().ok_or_else(|| self.error())?;
        self.position += 1;
        Ok(token)
    }

    pub fn take(&mut self, token: Token<'_>) -> bool {
        let is_next = self.peek() == Some(token);
        self.position += usize::from(is_next);
        is_next
    }

    pub fn expect(&mut self, sign: char) -> Result<()> {
        if self.take(Sign(sign)) { Ok(()) } else { self.refuse() }
    }

    pub fn refuse<T>(&self) -> Result<T> {
        Err(self.error())
    }

    fn error(&self) -> Error {
        Error::Unsupported(format!("this line of clang's output: `{:.200}`", self.line.trim()))
    }
}

fn is_debug_call(token: &Token<'_>) -> bool {
    token.global().is_some_and(|name| name.starts_with("llvm.dbg."))
}

pub(super) fn starts_type(word: &str) -> bool {
    ["void", "half", "float", "double", "ptr", "target"].contains(&word)
        || integer_width(word).is_some()
}

fn integer_width(word: &str) -> Option<u64> {
    word.strip_prefix('i')?.parse().ok()
}

/// LLVM writes a `float` as the `double` of the same value.
fn bits(number: &str, ty: &Type) -> Option<u64> {
    let double = || match number.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok().map(f64::from_bits),
        None => number.parse().ok(),
    };
    match *ty {
        Type::Int(width @ 1..=64) => {
            Some(number.parse::<i64>().ok()? as u64 & (u64::MAX >> (64 - width)))
        }
        Type::Float(16) => u64::from_str_radix(number.strip_prefix("0xH")?, 16).ok(),
        Type::Float(32) => Some((double()? as f32).to_bits().into()),
        Type::Float(64) => Some(double()?.to_bits()),
        _ => None,
    }
}
