//! Spells types, constants and globals.

use std::fmt::Write;

use super::function::Body;
use super::{UNKNOWN_OBJECT, Unit};
use crate::llvm::{Operand, Type, Value, unescaped};
use crate::{Number, Object, Result, Space, unsupported};

/// The largest table of constants, in bytes.
const LARGEST_TABLE: u64 = 16 << 20;

/// The name of a scalar or a vector. An `i1` is a byte that holds 0 or 1.
pub(super) fn number_name(ty: &Type, integer: fn(usize) -> Number) -> Result<String> {
    let number = match *ty.lane() {
        Type::Int(1 | 8 | 16 | 32 | 64) => Some(integer(ty.lane().size() as usize)),
        Type::Float(_) => Some(Number::Float(ty.lane().size() as usize)),
        _ => None,
    };
    match (number.and_then(Number::name), ty.lanes()) {
        (Some(name), None) => Ok(name.into()),
        (Some(name), Some(lanes @ (2 | 3 | 4 | 8 | 16))) => Ok(format!("{name}{lanes}")),
        _ if *ty == Type::Opaque => unsupported("images and samplers"),
        _ => unsupported(format!("values of LLVM's type {ty:?}")),
    }
}

/// A pointer made from an integer, which has bounds only if it lies in a global buffer.
pub(super) fn pointer_from(space: Space, address: &str) -> String {
    let base = format!("(__{space} uchar *)(size_t){address}");
    let pointer = format!("((ww_{space}){{{base}, 0, WW_UNBOUNDED, {UNKNOWN_OBJECT}}})");
    if space == Space::Global { format!("ww_find(ww, {pointer})") } else { pointer }
}

impl<'t> Unit<'_, '_, 't> {
    pub(super) fn type_name(&mut self, ty: &Type) -> Result<String> {
        match ty.lane() {
            Type::Float(16) => _ = self.extensions.insert("cl_khr_fp16"),
            Type::Float(64) => _ = self.extensions.insert("cl_khr_fp64"),
            _ => {}
        }
        match ty {
            Type::Void => Ok("void".into()),
            Type::Event => Ok("event_t".into()),
            Type::Pointer(space) => Ok(format!("ww_{space}")),
            _ => number_name(ty, Number::Unsigned),
        }
    }

    /// Makes an object of the array `base`, and returns a pointer to its start.
    pub(super) fn object(&mut self, name: &str, space: Space, base: &str, size: u64) -> String {
        self.objects.push(Object::Variable(unescaped(name), size));
        format!("((ww_{space}){{{base}, 0, {size}, {}}})", self.objects.len() - 1)
    }

    fn global(&mut self, name: &'t str) -> Result<String> {
        if let Some(pointer) = self.globals.get(name) {
            return Ok(pointer.clone());
        }
        let global = self.module.global(name)?;
        let size = global.contents.ty.size();
        let shape = format!("[{}] __attribute__((aligned({})))", size.max(1), global.align);
        let base = match global.space {
            Space::Local => {
                let position = self.shared.len();
                self.uses_groups = true;
                self.shared.push(format!("__local uchar shared{position}{shape};"));
                format!("ww->shared[{position}]")
            }
            Space::Constant if size <= LARGEST_TABLE => {
                let (base, mut bytes) = (self.globals.len(), vec![0; size.max(1) as usize]);
                write_bytes(name, &global.contents, &mut bytes)?;
                let bytes: Vec<String> = bytes.iter().map(u8::to_string).collect();
                let list =
                    bytes.chunks(32).map(|row| row.join(",")).collect::<Vec<_>>().join(",\n");
                _ = writeln!(
                    self.constants,
                    "__constant uchar ww_table{base}{shape} = {{{list}}};"
                );
                format!("ww_table{base}")
            }
            space => return unsupported(format!("the {space} variable `{name}` of {size} bytes")),
        };
        // clang names a function's own variable `function.variable`.
        let own_name = name.rsplit('.').find(|part| part.parse::<u32>().is_err()).unwrap_or(name);
        let pointer = self.object(own_name, global.space, &base, size);
        self.globals.insert(name, pointer.clone());
        Ok(pointer)
    }
}

fn write_bytes(name: &str, constant: &Operand<'_>, into: &mut [u8]) -> Result<()> {
    match &constant.value {
        Value::Zero => {}
        Value::Bits(bits) => {
            let size = constant.ty.size() as usize;
            into[..size].copy_from_slice(&bits.to_le_bytes()[..size]);
        }
        Value::Bytes(bytes) => into[..bytes.len()].copy_from_slice(bytes),
        Value::Members(members) => {
            for (position, member) in (0..).zip(members) {
                let offset = constant.ty.member(position).map_or(0, |(offset, _)| offset);
                write_bytes(name, member, &mut into[offset as usize..])?;
            }
        }
        _ => return unsupported(format!("an address in the initializer of the constant `{name}`")),
    }
    Ok(())
}

impl<'t> Body<'_, '_, '_, 't> {
    /// An expression that binds as tightly as a cast.
    pub(super) fn value(&mut self, operand: &Operand<'t>) -> Result<String> {
        let ty = &operand.ty;
        Ok(match (&operand.value, ty) {
            (Value::Local(name), _) => self.variable(name)?,
            (Value::Global(name), _) => self.unit.global(name)?,
            (Value::Expression(expression), _) => format!("({})", self.expression(expression)?),
            (_, Type::Pointer(space)) => format!("((ww_{space}){{0, 0, 0, 0}})"),
            (_, Type::Event) => {
                let declaration = "  event_t no_event = 0;\n";
                if !self.declarations.contains(declaration) {
                    self.declarations += declaration;
                }
                "no_event".into()
            }
            (_, Type::Vector(..)) => self.by_lane(ty, |body, lane| body.lane(operand, lane))?,
            (_, scalar) => {
                let (name, bits) = (self.unit.type_name(scalar)?, operand.bits().unwrap_or(0));
                match scalar {
                    Type::Float(16) => format!("as_half((ushort){bits:#x})"),
                    Type::Float(32) => format!("as_float({bits:#x}U)"),
                    Type::Float(_) => format!("as_double({bits:#x}UL)"),
                    _ => format!("({name}){bits}UL"),
                }
            }
        })
    }

    /// One lane of a vector. A scalar is the same in all lanes.
    pub(super) fn lane(&mut self, operand: &Operand<'t>, lane: u64) -> Result<String> {
        match (&operand.value, &operand.ty) {
            (Value::Members(lanes), _) => self.value(&lanes[lane as usize]),
            (Value::Zero, ty) => self.value(&Operand::new(ty.lane().clone(), Value::Zero)),
            (_, Type::Vector(..)) => Ok(format!("{}.s{lane:x}", self.value(operand)?)),
            _ => self.value(operand),
        }
    }

    /// A scalar or a vector, from an expression for each lane.
    pub(super) fn by_lane(
        &mut self,
        ty: &Type,
        mut lane: impl FnMut(&mut Self, u64) -> Result<String>,
    ) -> Result<String> {
        let (name, scalar) = (self.unit.type_name(ty)?, self.unit.type_name(ty.lane())?);
        let mask = if *ty.lane() == Type::Int(1) { " & 1" } else { "" };
        let converted = |at| Ok(format!("({scalar})(({}){mask})", lane(self, at)?));
        let lanes: Vec<String> =
            (0..ty.lanes().unwrap_or(1)).map(converted).collect::<Result<_>>()?;
        Ok(if ty.lanes().is_some() {
            format!("(({name})({}))", lanes.join(", "))
        } else {
            lanes.concat()
        })
    }
}
