//! Translates `alloca`, loads, stores and block copies, each behind a check of its bounds.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use super::function::Body;
use super::operators::address;
use super::values::pointer_from;
use crate::llvm::{Function, Instruction, Operand, Type, Value};
use crate::{Result, Space, unsupported};

/// The `alloca`s that are only ever loaded and stored whole. Pointers in those keep their bounds.
pub(super) fn plain_variables<'t>(function: &Function<'t>) -> HashSet<&'t str> {
    let allocas = function.instructions().filter(|it| it.opcode == "alloca");
    let scalars = allocas.filter(|it| !matches!(it.element, Type::Array(..) | Type::Struct(_)));
    let mut plain: HashMap<&str, &Type> =
        scalars.filter_map(|alloca| Some((alloca.name?, &alloca.element))).collect();
    for instruction in function.instructions() {
        for (position, operand) in instruction.operands.iter().enumerate() {
            let moved = match (instruction.opcode, position) {
                ("load", 0) => Some(&instruction.ty),
                ("store", 1) => Some(&instruction.operands[0].ty),
                _ => None,
            };
            if let Some(name) = operand.local().filter(|name| plain.get(name).copied() != moved) {
                plain.remove(name);
            }
        }
    }
    plain.into_keys().collect()
}

impl<'t> Body<'_, '_, '_, 't> {
    pub(super) fn allocate(&mut self, alloca: &Instruction<'t>) -> Result<()> {
        let (name, ty) = (alloca.name.unwrap_or_default(), &alloca.element);
        let variable = self.variable(name)?;
        let value = if self.plain.contains(name) {
            self.declare(ty, &variable)?;
            self.value(&Operand::new(ty.clone(), Value::Zero))?
        } else {
            self.declare(&alloca.ty, &variable)?;
            self.private_memory(name, ty, alloca.align)?
        };
        self.say(format!("{variable} = {value};"));
        Ok(())
    }

    /// Gives a function its own copy of a struct that it takes by value.
    pub(super) fn copy_parameter(&mut self, name: &'t str, ty: &Type, align: u64) -> Result<()> {
        let (variable, own) = (self.variable(name)?, self.private_memory(name, ty, align)?);
        let size = Operand::new(Type::Int(64), Value::Bits(ty.size()));
        self.copy((&own, Space::Private), (&variable, Space::Private), &size, align)?;
        self.say(format!("{variable} = {own};"));
        Ok(())
    }

    fn private_memory(&mut self, name: &str, ty: &Type, align: u64) -> Result<String> {
        let (array, size) = (format!("bytes_{}", self.variable(name)?), ty.size());
        let aligned = format!("__attribute__((aligned({align})))");
        _ = writeln!(self.declarations, "  uchar {array}[{}] {aligned};", size.max(1));
        Ok(self.unit.object(name.trim_end_matches(".addr"), Space::Private, &array, size))
    }

    pub(super) fn load(
        &mut self,
        load: &Instruction<'t>,
        from: &Operand<'t>,
        result: &str,
    ) -> Result<()> {
        let pointer = self.value(from)?;
        if from.local().is_some_and(|name| self.plain.contains(name)) {
            self.say(format!("{result} = {pointer};"));
            return Ok(());
        }
        let mut loaded = self.place_of(&pointer, space_of(from)?, &load.ty, load)?;
        if let Type::Pointer(space) = load.ty {
            loaded = pointer_from(space, &loaded);
        }
        let zero = self.value(&Operand::new(load.ty.clone(), Value::Zero))?;
        let allowed = self.allows(&pointer, &load.ty.size().to_string(), false);
        self.say_checked(format!("if ({allowed}) {result} = {loaded}; else {result} = {zero};"))
    }

    pub(super) fn store(
        &mut self,
        store: &Instruction<'t>,
        stored: &Operand<'t>,
        to: &Operand<'t>,
    ) -> Result<()> {
        let (pointer, mut value) = (self.value(to)?, self.value(stored)?);
        if to.local().is_some_and(|name| self.plain.contains(name)) {
            self.say(format!("{pointer} = {value};"));
            return Ok(());
        }
        if let Type::Pointer(_) = stored.ty {
            value = address(&value);
        }
        let place = self.place_of(&pointer, space_of(to)?, &stored.ty, store)?;
        let allowed = self.allows(&pointer, &stored.ty.size().to_string(), true);
        self.say_checked(format!("if ({allowed}) {place} = {value};"))
    }

    /// `llvm.memcpy`, for a constant or a computed length.
    pub(super) fn copy(
        &mut self,
        (to, to_space): (&str, Space),
        (from, from_space): (&str, Space),
        bytes: &Operand<'t>,
        align: u64,
    ) -> Result<()> {
        let (unit, width) = self.copy_unit(bytes, align)?;
        let bytes = self.value(bytes)?;
        let allowed = [self.allows(to, &bytes, true), self.allows(from, &bytes, false)].join(" & ");
        self.say_checked(format!(
            "if ({allowed}) for (ulong at = 0; at < {bytes} / {width}; ++at)\n    \
             ((__{to_space} {unit} *)WW_AT({to}))[at] = ((__{from_space} {unit} *)WW_AT({from}))[at];"
        ))
    }

    /// `llvm.memset`
    pub(super) fn fill(
        &mut self,
        to: &Operand<'t>,
        byte: &Operand<'t>,
        bytes: &Operand<'t>,
    ) -> Result<()> {
        let ((unit, width), space) = (self.copy_unit(bytes, to.align)?, space_of(to)?);
        let (to, byte, bytes) = (self.value(to)?, self.value(byte)?, self.value(bytes)?);
        let allowed = self.allows(&to, &bytes, true);
        self.say_checked(format!(
            "if ({allowed}) for (ulong at = 0; at < {bytes} / {width}; ++at)\n    \
             ((__{space} {unit} *)WW_AT({to}))[at] = ({unit})({byte} * 0x01010101U);"
        ))
    }

    /// The type and the width of the pieces that a block is moved in.
    fn copy_unit(&mut self, bytes: &Operand<'t>, align: u64) -> Result<(String, u64)> {
        let width = 1 << (bytes.bits().unwrap_or(1) | align | 4).trailing_zeros();
        Ok((self.aliasing_type(&Type::Int(8 * width), width)?, width))
    }

    /// A test that an access of `bytes` lies inside its object. A failure is recorded.
    pub(super) fn allows(&self, pointer: &str, bytes: &str, writes: bool) -> String {
        format!("WW_ALLOWS({pointer}, {bytes}, {})", 2 * self.place + usize::from(writes))
    }

    /// What a load reads or a store assigns to. A pointer lies in memory as an integer.
    fn place_of(
        &mut self,
        pointer: &str,
        space: Space,
        ty: &Type,
        access: &Instruction<'t>,
    ) -> Result<String> {
        let name = match ty {
            Type::Event => "event_t".into(),
            Type::Pointer(_) => self.aliasing_type(&Type::Int(64), access.align)?,
            _ => self.aliasing_type(ty, access.align)?,
        };
        let volatile = if access.is_volatile { "volatile " } else { "" };
        Ok(format!("*({volatile}__{space} {name} *)WW_AT({pointer})"))
    }

    fn aliasing_type(&mut self, ty: &Type, align: u64) -> Result<String> {
        let (name, align) = (self.unit.type_name(ty)?, align.min(ty.align()));
        let attributes = format!("__attribute__((may_alias, aligned({align})))");
        self.unit.typedefs.insert(format!("typedef {name} {attributes} ww_{name}_{align};\n"));
        Ok(format!("ww_{name}_{align}"))
    }
}

pub(super) fn space_of(pointer: &Operand<'_>) -> Result<Space> {
    if let Type::Pointer(space) = pointer.ty { Ok(space) } else { unsupported("this address") }
}
