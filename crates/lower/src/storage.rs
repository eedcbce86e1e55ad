//! Where variables live: parameters, global temporaries, tables and each routine's declarations.

use rustc_hash::FxHashSet;
use warpwright_ir::{
    AddressSpace, ArrayKind, AxisLayout, Diagnostic, ErrorKind, Expr, HostArray, Kernel, LoopTag,
    Name, NameMap, Op, Result, Role, Shared, Target, Type, Variable,
};
use warpwright_poly::Conj;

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
            through_alias.filter_map(|variable| base_storage(variable)).collect();
        written.extend(through_alias);
        let parameter = |variable: &Variable| {
            parameter(variable, input.target, written.contains(&variable.name))
        };
        let arguments = kernel.args.iter().map(|arg| parameter(arg)).collect::<Result<_>>()?;
        let blocks = shared_blocks(kernel)?;
        let (mut temporaries, mut tables) = (Vec::new(), Vec::new());
        for variable in kernel.temporaries.iter().map(|variable| &**variable).chain(blocks.values())
        {
            let is_global = base_storage(variable).is_none()
                && (variable.space == Some(AddressSpace::Global) || is_spilled(input, variable)?);
            match initial_values(variable)? {
                Some(values) if !written.contains(&variable.name) => {
                    let length = Some(variable.storage_size()?);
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
    Ok(!kernel.loops.values().any(|entry| entry.tag.is_some_and(LoopTag::is_hardware))
        && !kernel.temporaries.iter().any(|other| base_storage(other) == Some(variable.name))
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
        if let Some(base) = base_storage(variable).filter(|_| copies == Expr::Int(1)) {
            self.declare(
                self.globals
                    .blocks
                    .get(&base)
                    .map_or_else(|| self.lowerer.input.kernel.find_variable(base), Ok)?,
            )?;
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

fn base_storage(variable: &Variable) -> Option<Name> {
    variable.as_temporary()?.base_storage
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

fn element_size(variable: &Variable) -> Result<i64> {
    let size = variable.require_type()?.size().map(|size| size as i64);
    size.ok_or_else(|| {
        Diagnostic::error(format!(
            "the array `{}` cannot be allocated: its type has no known size",
            variable.name
        ))
    })
}

fn length_with_offset(variable: &Variable) -> Result<Expr> {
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

fn shared_blocks(kernel: &Kernel) -> Result<NameMap<Variable>> {
    let mut sharers = NameMap::<Vec<&Variable>>::default();
    for variable in kernel.temporaries.iter() {
        if let Some(base) = base_storage(variable).filter(|&base| kernel.variable(base).is_none()) {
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

/// A temporary's initial values, in memory order.
fn initial_values(variable: &Variable) -> Result<Option<Shared<HostArray>>> {
    let Some(values) = variable.as_temporary().and_then(|temporary| temporary.initializer.as_ref())
    else {
        return Ok(None);
    };
    let unfit = || {
        Diagnostic::error(format!(
            "the initializer of `{}` does not fit its type, shape or strides",
            variable.name
        ))
    };
    let stride = |step: &AxisLayout| match step {
        AxisLayout::Stride(stride) => usize::try_from(stride.as_int()?).ok(),
        AxisLayout::Vector(_) => Some(1),
        AxisLayout::Auto | AxisLayout::Separate => None,
    };
    let strides: Vec<usize> =
        variable.layout()?.iter().map(stride).collect::<Option<_>>().ok_or_else(unfit)?;
    let length = variable
        .storage_size()?
        .as_int()
        .and_then(|length| usize::try_from(length).ok())
        .ok_or_else(unfit)?;
    if Some(values.dtype) != variable.dtype || strides.len() != values.shape.len() {
        return Err(unfit());
    }
    let size = element_size(variable)? as usize;
    let mut bytes = vec![0; length * size];
    for (mut number, element) in values.bytes.chunks_exact(size).enumerate() {
        let mut position = 0;
        for (length, stride) in values.shape.iter().zip(&strides).rev() {
            position += number % length * stride;
            number /= length;
        }
        bytes
            .get_mut(position * size..(position + 1) * size)
            .ok_or_else(unfit)?
            .copy_from_slice(element);
    }
    Ok(Some(HostArray { dtype: values.dtype, shape: vec![length], bytes }.into()))
}

/// The initial values of a written temporary, with each one repeated for the lanes' copies.
fn repeated(variable: &Variable, values: &HostArray, copies: &Expr) -> Result<Shared<HostArray>> {
    let copies = copies
        .as_int()
        .filter(|_| variable.space != Some(AddressSpace::Local))
        .ok_or_else(|| {
            Diagnostic::error(format!(
                "`{}` is written, so it cannot have an initializer here",
                variable.name
            ))
            .help("set its first values with a statement")
        })? as usize;
    let bytes = values
        .bytes
        .chunks_exact(element_size(variable)? as usize)
        .flat_map(|element| element.repeat(copies))
        .collect();
    Ok(HostArray { dtype: values.dtype, shape: vec![values.shape[0] * copies], bytes }.into())
}

/// How much of the stack may be taken once an array of `bytes` lies on it.
fn stack_limit(bytes: i64) -> i64 {
    if bytes <= SMALL_BYTES { STACK_BYTES + STACK_BYTES / 4 } else { STACK_BYTES }
}
