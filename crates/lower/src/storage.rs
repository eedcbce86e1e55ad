//! Where variables live: parameters, global temporaries, tables and each routine's declarations.

use rustc_hash::FxHashSet;
use warpwright_ir::{
    AddressSpace, ArrayKind, Diagnostic, ErrorKind, Expr, Kernel, LoopTag, Name, NameMap, Op,
    Result, Role, Target, Type, Variable,
};
use warpwright_poly::Conj;

use crate::initializers::{initial_values, repeated};
use crate::routine::Lowerer;
use crate::{Declaration, GlobalTemporary, Input, Parameter, Stmt, Storage};

/// CPU: how much of the stack a routine's arrays may take. The others go to the thread's scratch.
const STACK_BYTES: i64 = 64 << 10;

/// Arrays up to this size may take a quarter more, so that no tile keeps them from becoming registers.
const SMALL_BYTES: i64 = 4 << 10;

/// CPU: arrays start on a cache line, which is also the widest SIMD register.
const CACHE_LINE: i64 = 64;

/// What all routines of a program share.
pub(crate) struct Globals {
    pub arguments: Vec<Parameter>,
    pub temporaries: Vec<GlobalTemporary>,
    pub tables: Vec<Declaration>,
    /// For each storage that is only a name, a variable that is large enough for all who share it.
    blocks: NameMap<Variable>,
}

/// What one routine declares and receives beside the arguments.
pub(crate) struct Locals {
    pub declarations: Vec<Declaration>,
    pub global_temporaries: Vec<Parameter>,
    pub scratch_bytes: Expr,
}

impl Globals {
    pub fn new(input: &Input) -> Result<Globals> {
        let kernel = input.kernel;
        let mut written: FxHashSet<Name> =
            kernel.statements.iter().flat_map(|statement| statement.written()).collect();
        let through_alias =
            kernel.temporaries.iter().filter(|variable| written.contains(&variable.name));
        let through_alias: Vec<Name> =
            through_alias.filter_map(|variable| variable.base_storage()).collect();
        written.extend(through_alias);
        let parameter = |variable: &Variable| {
            parameter(variable, input.target, written.contains(&variable.name))
        };
        let arguments = kernel.args.iter().map(|arg| parameter(arg)).collect::<Result<_>>()?;
        let blocks = shared_blocks(kernel)?;
        let (mut temporaries, mut tables) = (Vec::new(), Vec::new());
        for variable in kernel.temporaries.iter().map(|variable| &**variable).chain(blocks.values())
        {
            let is_global = variable.base_storage().is_none()
                && (variable.space == Some(AddressSpace::Global) || is_spilled(input, variable)?);
            match initial_values(variable)? {
                Some(values) if !written.contains(&variable.name) => {
                    let length = Some(length_with_offset(variable)?);
                    tables.push(Declaration {
                        length,
                        space: AddressSpace::Global,
                        storage: Storage::Initialized(values),
                        ..scalar(variable)?
                    });
                }
                initializer if is_global => {
                    temporaries.push(GlobalTemporary {
                        parameter: parameter(variable)?,
                        length: length_with_offset(variable)?,
                        initializer,
                    });
                }
                _ => {}
            }
        }
        Ok(Globals { arguments, temporaries, tables, blocks })
    }
}

/// Whether a private array goes to global memory. A GPU needs a constant size for any other, and a
/// kernel without groups or lanes needs only one copy.
fn is_spilled(input: &Input, variable: &Variable) -> Result<bool> {
    let kernel = input.kernel;
    let has_size_argument = variable.exprs().any(|expr| expr.as_int().is_none());
    if input.on_cpu() || !has_size_argument || variable.space != Some(AddressSpace::Private) {
        return Ok(false);
    }
    let length = length_with_offset(variable)?;
    Ok(!kernel.has_tag(LoopTag::is_hardware)
        && !kernel.temporaries.iter().any(|other| other.base_storage() == Some(variable.name))
        && length.names().iter().all(|name| kernel.args.contains(name))
        && greatest(&length, &kernel.assumptions.hull()?)?.is_none())
}

impl Locals {
    /// The storage of the temporaries that `body` uses.
    pub fn new(
        lowerer: &Lowerer,
        globals: &Globals,
        body: &[Stmt],
        known: &Conj,
    ) -> Result<Locals> {
        let temporaries = &lowerer.input.kernel.temporaries;
        let mut used = Vec::new();
        if !temporaries.is_empty() {
            body.iter().for_each(|stmt| {
                stmt.for_each_name(&mut |name| used.extend(temporaries.position(name)))
            });
        }
        used.sort_unstable();
        used.dedup();
        let mut declarer = Declarer {
            lowerer,
            globals,
            known,
            shared: globals
                .temporaries
                .iter()
                .map(|global| (global.parameter.name, &global.parameter))
                .collect(),
            done: globals.tables.iter().map(|table| table.name).collect(),
            stack_bytes: 0,
            locals: Locals {
                declarations: Vec::with_capacity(used.len()),
                global_temporaries: Vec::new(),
                scratch_bytes: Expr::Int(0),
            },
        };
        used.into_iter().try_for_each(|position| declarer.declare(&temporaries[position]))?;
        Ok(declarer.locals)
    }
}

struct Declarer<'a> {
    lowerer: &'a Lowerer<'a>,
    globals: &'a Globals,
    known: &'a Conj,
    shared: NameMap<&'a Parameter>,
    done: FxHashSet<Name>,
    stack_bytes: i64,
    locals: Locals,
}

impl Declarer<'_> {
    fn declare(&mut self, variable: &Variable) -> Result<()> {
        if variable.as_temporary().is_none() || !self.done.insert(variable.name) {
            return Ok(());
        }
        if let Some(&parameter) = self.shared.get(&variable.name) {
            self.locals.global_temporaries.push(parameter.clone());
            return Ok(());
        }
        let mut declaration = scalar(variable)?;
        let copies = self
            .lowerer
            .copies
            .axes(variable.name)
            .iter()
            .map(|&axis| self.lowerer.grid.lanes[usize::from(axis)].clone());
        let copies = copies.fold(Expr::Int(1), |all, lanes| all * lanes);
        // Lanes interleave their copies, which two variables of different types cannot share.
        if let Some(base) = variable.base_storage().filter(|_| copies == Expr::Int(1)) {
            let kernel = self.lowerer.input.kernel;
            let owner =
                self.globals.blocks.get(&base).map_or_else(|| kernel.find_variable(base), Ok)?;
            check_room(variable, owner)?;
            self.declare(owner)?;
            declaration.storage = Storage::Alias(base);
            declaration.length = Some(variable.storage_size()?);
        } else if !self.lowerer.is_scalar(variable) {
            let length = length_with_offset(variable)? * copies.clone();
            let length =
                greatest(&length, self.known)?.map_or(length, |most| Expr::Int(most.max(1)));
            declaration.storage = match initial_values(variable)? {
                Some(values) => Storage::Initialized(repeated(variable, &values, &copies)?),
                None => self.place(variable, &length, &mut declaration.alignment)?,
            };
            declaration.length = Some(length);
        }
        self.locals.declarations.push(declaration);
        Ok(())
    }

    /// Finds room for an array of `length` elements.
    fn place(
        &mut self,
        variable: &Variable,
        length: &Expr,
        alignment: &mut Option<u32>,
    ) -> Result<Storage> {
        let target = self.lowerer.input.target;
        if !self.lowerer.input.on_cpu() {
            return length.as_int().map(|_| Storage::Own).ok_or_else(|| {
                let message = format!("the temporary `{}` has {length} elements, but {target} needs a constant number", variable.name);
                Diagnostic::new(ErrorKind::NotStatic, message).help("bound its size with `assume` or `fix_parameters`, or make it global")
            });
        }
        let bytes = length.clone() * Expr::Int(element_size(variable)?);
        match bytes.as_int() {
            Some(bytes) if bytes <= stack_limit(bytes) - self.stack_bytes => {
                self.stack_bytes += bytes;
                *alignment = alignment.or((bytes >= CACHE_LINE).then_some(CACHE_LINE as u32));
                Ok(Storage::Own)
            }
            _ => {
                let line = Expr::Int(CACHE_LINE);
                let lines = (Expr::call("max", [bytes, Expr::Int(0)]) + Expr::Int(CACHE_LINE - 1))
                    .floor_div(line.clone());
                let start = self.locals.scratch_bytes.clone();
                self.locals.scratch_bytes = start.clone() + lines * line;
                Ok(Storage::Scratch(start))
            }
        }
    }
}

fn parameter(variable: &Variable, target: Target, is_written: bool) -> Result<Parameter> {
    let array = match variable.role {
        Role::Value { .. } => None,
        Role::Array { kind: ArrayKind::Image, .. } if target != Target::OpenCl => {
            Some(ArrayKind::Buffer)
        }
        Role::Array { kind, .. } => Some(kind),
        Role::Temporary(_) => Some(ArrayKind::Buffer),
    };
    let image_rank =
        if array == Some(ArrayKind::Image) { variable.rank().unwrap_or(1) as u8 } else { 0 };
    Ok(Parameter {
        name: variable.name,
        ty: variable.require_type()?,
        array,
        image_rank,
        is_written,
    })
}

fn scalar(variable: &Variable) -> Result<Declaration> {
    let space = variable.space.unwrap_or(AddressSpace::Private);
    Ok(Declaration {
        name: variable.name,
        ty: variable.require_type()?,
        length: None,
        space,
        alignment: variable.alignment,
        storage: Storage::Own,
    })
}

pub(crate) fn element_size(variable: &Variable) -> Result<i64> {
    let size = variable.require_type()?.size().map(|size| size as i64);
    size.ok_or_else(|| {
        Diagnostic::error(format!(
            "the array `{}` cannot be allocated: its type has no known size",
            variable.name
        ))
    })
}

pub(crate) fn length_with_offset(variable: &Variable) -> Result<Expr> {
    let size = variable.storage_size()?;
    Ok(if let warpwright_ir::Offset::At(offset) = &variable.offset {
        size + offset.clone()
    } else {
        size
    })
}

/// The greatest value of a size under the assumptions, if it has one.
fn greatest(size: &Expr, known: &Conj) -> Result<Option<i64>> {
    if let Some(constant) = size.as_int() {
        return Ok(Some(constant));
    }
    if let Some(form) = size.to_aff() {
        return Ok(known.range(&form)?.1);
    }
    let parts: Option<Vec<Expr>> = size
        .args()
        .iter()
        .map(|arg| Ok(greatest(arg, known)?.map(Expr::Int)))
        .collect::<Result<_>>()?;
    Ok(size
        .op()
        .filter(|op| matches!(op, Op::Sum | Op::Product))
        .and_then(|op| Expr::node(op.clone(), parts?).as_int()))
}

/// Refuses a temporary that is plainly larger than the variable whose storage it shares.
fn check_room(sharer: &Variable, owner: &Variable) -> Result<()> {
    let bytes =
        |it: &Variable| length_with_offset(it).ok()?.as_int()?.checked_mul(element_size(it).ok()?);
    let Some((needed, room)) =
        bytes(sharer).zip(bytes(owner)).filter(|(needed, room)| needed > room)
    else {
        return Ok(());
    };
    let message = format!(
        "`{}` takes {needed} bytes, but its storage `{}` has only {room}",
        sharer.name, owner.name
    );
    Err(Diagnostic::new(ErrorKind::Index, message)
        .help("give `base_storage` a name that no variable has, and it gets the right size"))
}

fn shared_blocks(kernel: &Kernel) -> Result<NameMap<Variable>> {
    let mut sharers = NameMap::<Vec<&Variable>>::default();
    for variable in kernel.temporaries.iter() {
        if let Some(base) = variable.base_storage().filter(|&base| kernel.variable(base).is_none())
        {
            sharers.entry(base).or_default().push(variable);
        }
    }
    sharers.into_iter().map(|(base, sharers)| Ok((base, shared_block(base, &sharers)?))).collect()
}

/// An array of the widest type among `sharers`, with room for the largest.
fn shared_block(name: Name, sharers: &[&Variable]) -> Result<Variable> {
    if let Some(other) = sharers.iter().find(|other| other.space != sharers[0].space) {
        let first = sharers[0].name;
        return Err(Diagnostic::error(format!(
            "`{first}` and `{}` share the storage `{name}`, but not an address space",
            other.name
        )));
    }
    let widest = sharers
        .iter()
        .max_by_key(|sharer| sharer.dtype.and_then(Type::size))
        .unwrap_or(&sharers[0]);
    let unit = element_size(widest)?;
    let length = |sharer: &&Variable| {
        Ok((length_with_offset(sharer)? * Expr::Int(element_size(sharer)?) + Expr::Int(unit - 1))
            .floor_div(Expr::Int(unit)))
    };
    let longest = Expr::call(
        "max",
        sharers.iter().map(length).chain([Ok(Expr::Int(1))]).collect::<Result<Vec<_>>>()?,
    );
    let mut block = Variable::temporary(
        name,
        widest.dtype,
        warpwright_ir::Shape::of([longest.as_int().map_or(longest, Expr::Int)]),
        widest.space,
    );
    block.alignment = sharers.iter().filter_map(|sharer| sharer.alignment).max();
    Ok(block)
}

/// How much of the stack may be taken once an array of `bytes` lies on it.
fn stack_limit(bytes: i64) -> i64 {
    if bytes <= SMALL_BYTES { STACK_BYTES + STACK_BYTES / 4 } else { STACK_BYTES }
}
