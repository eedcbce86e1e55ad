//! Reads the LLVM text that clang prints for OpenCL C, with typed or with opaque pointers.
//!
//! A [`Module`] only sorts the lines. A function is parsed when a kernel reaches it, so that what one
//! kernel of a file uses cannot stop another from being counted.

mod debug;
mod instructions;
mod parser;
mod tokens;
mod types;

use std::cell::RefCell;
use std::collections::HashMap;

use parser::Parser;
pub(crate) use tokens::unescaped;
use tokens::{Token, tokens};
pub(crate) use types::Type;

use crate::{Error, Result, Space, unsupported};

/// The lines of a module, by the name that each defines.
#[derive(Default)]
pub(crate) struct Module<'t> {
    structs: HashMap<&'t str, &'t str>,
    known_structs: RefCell<HashMap<&'t str, Type>>,
    globals: HashMap<&'t str, &'t str>,
    metadata: HashMap<&'t str, &'t str>,
    /// The heading and the body of each function.
    functions: HashMap<&'t str, Vec<&'t str>>,
    kernels: Vec<&'t str>,
}

/// A variable at file scope, or in local memory.
pub(crate) struct Global<'t> {
    pub space: Space,
    pub align: u64,
    pub contents: Operand<'t>,
}

pub(crate) struct Function<'t> {
    pub name: &'t str,
    pub is_kernel: bool,
    pub result: Type,
    pub parameters: Vec<Operand<'t>>,
    pub blocks: Vec<Block<'t>>,
    /// The node that each kind of metadata refers to.
    attachments: HashMap<&'t str, &'t str>,
}

pub(crate) struct Block<'t> {
    pub label: &'t str,
    pub instructions: Vec<Instruction<'t>>,
}

/// An instruction, or a constant expression.
#[derive(Clone, Debug, Default)]
pub(crate) struct Instruction<'t> {
    /// The name of its result.
    pub name: Option<&'t str>,
    pub opcode: &'t str,
    /// The type of its result.
    pub ty: Type,
    /// The type that `alloca` makes room for, or that `getelementptr` steps through.
    pub element: Type,
    /// A comparison's predicate, or a call's function.
    pub detail: &'t str,
    pub operands: Vec<Operand<'t>>,
    /// The blocks that it leads to; for a `phi`, those that its operands come from.
    pub labels: Vec<&'t str>,
    pub align: u64,
    pub is_volatile: bool,
    /// Its `DILocation`.
    location: Option<&'t str>,
}

#[derive(Clone, Debug)]
pub(crate) struct Operand<'t> {
    pub ty: Type,
    pub value: Value<'t>,
    /// The alignment that a pointer argument promises.
    pub align: u64,
    /// The struct that a pointer argument passes by value.
    pub copied: Option<Type>,
}

#[derive(Clone, Debug)]
pub(crate) enum Value<'t> {
    Local(&'t str),
    Global(&'t str),
    /// An integer, or the bits of a float.
    Bits(u64),
    /// Also null, and values that are not defined.
    Zero,
    /// The members of a vector, an array or a struct.
    Members(Vec<Operand<'t>>),
    Bytes(Vec<u8>),
    Expression(Box<Instruction<'t>>),
}

impl<'t> Module<'t> {
    pub fn new(text: &'t str) -> Module<'t> {
        let (mut module, mut lines) = (Module::default(), text.lines());
        while let Some(line) = lines.next() {
            match tokens(line).next() {
                Some(Token::Local(name)) => _ = module.structs.insert(name, line),
                Some(Token::Global(name)) => _ = module.globals.insert(name, line),
                Some(Token::Metadata(name)) => _ = module.metadata.insert(name, line),
                Some(Token::Word("define")) => {
                    let Some(name) = tokens(line).find_map(Token::global) else { continue };
                    if tokens(line).any(|token| token == Token::Word("spir_kernel")) {
                        module.kernels.push(name);
                    }
                    let body = lines.by_ref().take_while(|line| *line != "}");
                    module.functions.insert(name, [line].into_iter().chain(body).collect());
                }
                _ => {}
            }
        }
        module
    }

    pub fn kernels(&self) -> Vec<String> {
        self.kernels.iter().map(|name| unescaped(name)).collect()
    }

    /// The kernel at this position and all that it calls, with callers before their callees.
    pub fn reached_from(&self, kernel: usize) -> Result<Vec<Function<'t>>> {
        let open = |name| {
            let function = Parser::function(self, &self.functions[name])?;
            let callees = function.instructions().filter_map(Instruction::callee);
            let callees: Vec<_> = callees.filter(|it| self.functions.contains_key(it)).collect();
            Ok((function, callees))
        };
        let (mut path, mut finished) = (vec![open(self.kernels[kernel])?], Vec::new());
        let mut is_finished = HashMap::from([(self.kernels[kernel], false)]);
        while let Some((_, callees)) = path.last_mut() {
            let Some(callee) = callees.pop() else {
                let function: Option<Function<'t>> = path.pop().map(|(function, _)| function);
                finished.extend(function.inspect(|it| _ = is_finished.insert(it.name, true)));
                continue;
            };
            match is_finished.get(callee) {
                Some(true) => {}
                Some(false) => return unsupported(format!("recursion, as in `{callee}`")),
                None => {
                    is_finished.insert(callee, false);
                    path.push(open(callee)?);
                }
            }
        }
        finished.reverse();
        Ok(finished)
    }

    pub fn global(&self, name: &str) -> Result<Global<'t>> {
        match self.globals.get(name) {
            Some(line) => Parser::new(self, line).global(),
            None => unsupported(format!("the address of `{name}`")),
        }
    }
}

impl<'t> Function<'t> {
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction<'t>> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }

    /// The positions of the blocks that each block leads to.
    pub fn successors(&self) -> Result<Vec<Vec<usize>>> {
        let positions: HashMap<&str, usize> =
            self.blocks.iter().map(|block| block.label).zip(0..).collect();
        let position = |label: &&str| {
            let found = positions.get(label).copied();
            found.ok_or_else(|| Error::Unsupported(format!("a jump to `{label}`")))
        };
        let of_block = |block: &Block<'t>| {
            block.instructions.last().iter().flat_map(|last| &last.labels).map(position).collect()
        };
        self.blocks.iter().map(of_block).collect()
    }
}

impl<'t> Instruction<'t> {
    pub fn callee(&self) -> Option<&'t str> {
        (self.opcode == "call").then_some(self.detail)
    }
}

impl<'t> Operand<'t> {
    pub fn new(ty: Type, value: Value<'t>) -> Operand<'t> {
        Operand { ty, value, align: 1, copied: None }
    }

    pub fn local(&self) -> Option<&'t str> {
        if let Value::Local(name) = self.value { Some(name) } else { None }
    }

    /// The bits of a constant scalar.
    pub fn bits(&self) -> Option<u64> {
        match self.value {
            Value::Bits(bits) => Some(bits),
            Value::Zero => Some(0),
            _ => None,
        }
    }
}
