//! Translates calls: to the user's functions, to LLVM's intrinsics and to OpenCL's built-ins.

use super::function::Body;
use super::mangling::{Mangled, demangle};
use super::memory::space_of;
use crate::llvm::{Instruction, Operand, Type, Value, unescaped};
use crate::{Result, unsupported};

/// The built-ins whose results or effects depend on how work-items are grouped.
const GROUP_FUNCTIONS: [&str; 6] =
    ["get_local_", "get_group_id", "get_num_groups", "barrier", "async_", "get_sub_group"];

/// Intrinsics that are spelled as OpenCL's function of the same name.
const SAME_NAMES: [&str; 16] = [
    "fabs", "sqrt", "fma", "floor", "ceil", "trunc", "rint", "round", "copysign", "sin", "cos",
    "exp", "exp2", "log", "log2", "pow",
];

impl<'t> Body<'_, '_, '_, 't> {
    pub(super) fn call(&mut self, call: &Instruction<'t>, result: Option<&str>) -> Result<()> {
        let assign = result.map(|result| format!("{result} = ")).unwrap_or_default();
        if let Some(&number) = self.unit.functions.get(call.detail) {
            let arguments: String = self.values(call)?.iter().map(|it| format!(", {it}")).collect();
            self.say_checked(format!("{assign}ww_f{number}(ww{arguments});"))
        } else if let Some(intrinsic) = call.detail.strip_prefix("llvm.") {
            let name = intrinsic.split('.').next().unwrap_or_default();
            self.intrinsic(name, call, &assign)
        } else if call.detail == "printf" {
            // Only the original kernel prints.
            self.say(format!("{assign}0;"));
            Ok(())
        } else {
            self.built_in(call, &assign)
        }
    }

    fn values(&mut self, call: &Instruction<'t>) -> Result<Vec<String>> {
        call.operands.iter().map(|operand| self.value(operand)).collect()
    }

    fn intrinsic(&mut self, name: &str, call: &Instruction<'t>, assign: &str) -> Result<()> {
        match (name, &call.operands[..], &self.values(call)?[..]) {
            ("memcpy", [to, from, bytes, _], [target, source, ..]) => {
                let align = to.align.min(from.align);
                self.copy((target, space_of(to)?), (source, space_of(from)?), bytes, align)?;
            }
            ("memset", [to, byte, bytes, _], _) => self.fill(to, byte, bytes)?,
            // One expression, so that the driver may fuse it just as it may in the original.
            ("fmuladd", _, [a, b, c]) => self.say(format!("{assign}{a} * {b} + {c};")),
            ("ctpop", _, [bits]) => self.say(format!("{assign}popcount({bits});")),
            ("ctlz", _, [bits, _]) => self.say(format!("{assign}clz({bits});")),
            ("assume" | "lifetime", ..) => {}
            (_, _, values) if SAME_NAMES.contains(&name) => {
                self.say(format!("{assign}{name}({});", values.join(", ")));
            }
            _ => return unsupported(format!("the intrinsic `{}`", call.detail)),
        }
        Ok(())
    }

    fn built_in(&mut self, call: &Instruction<'t>, assign: &str) -> Result<()> {
        let values = self.values(call)?;
        let Some((name, types)) = demangle(call.detail).filter(|it| it.1.len() == values.len())
        else {
            let name = unescaped(call.detail);
            return unsupported(format!("a call to `{name}`, which the source does not define"));
        };
        self.unit.uses_groups |= GROUP_FUNCTIONS.iter().any(|start| name.starts_with(start));
        if name.starts_with("atom_") && call.ty == Type::Int(64) {
            let is_basic = ["add", "sub", "xchg", "inc", "dec"].iter().any(|it| name.ends_with(it));
            self.unit.extensions.insert("cl_khr_int64_base_atomics");
            self.unit.extensions.extend((!is_basic).then_some("cl_khr_int64_extended_atomics"));
        }
        let (mut arguments, mut checks) = (Vec::new(), Vec::new());
        for (position, (ty, operand)) in types.iter().zip(&call.operands).enumerate() {
            arguments.push(argument(ty, operand, &values[position])?);
            if let Some((offset, bytes)) = reach(name, position, &types, &call.operands, &values) {
                let (space, pointer) = (space_of(operand)?, &values[position]);
                let start = format!("WW_SHIFT(ww_{space}, {pointer}, {offset})");
                // An atomic both reads and writes.
                checks.extend(ty.is_volatile.then(|| self.allows(&start, &bytes, false)));
                checks.push(self.allows(&start, &bytes, !ty.is_const));
            }
        }
        let mut called = format!("{name}({})", arguments.join(", "));
        if let Type::Int(_) = call.ty.lane() {
            let ty = self.unit.type_name(&call.ty)?;
            let conversion = if call.ty.lanes().is_some() { "as_" } else { "convert_" };
            called = format!("{conversion}{ty}({called})");
        }
        if checks.is_empty() {
            self.say(format!("{assign}{called};"));
            return Ok(());
        }
        let mut statement = format!("if ({}) {assign}{called};", checks.join(" & "));
        if !assign.is_empty() {
            let zero = self.value(&Operand::new(call.ty.clone(), Value::Zero))?;
            statement += &format!(" else {assign}{zero};");
        }
        self.say_checked(statement)
    }
}

/// `value` with the type that picks the same overload as in the original.
fn argument(ty: &Mangled, operand: &Operand<'_>, value: &str) -> Result<String> {
    Ok(match ty {
        Mangled { is_pointer: true, .. } => {
            let constant = if ty.is_const { "const " } else { "" };
            let volatile = if ty.is_volatile { "volatile " } else { "" };
            format!("({constant}{volatile}__{} {} *)WW_AT({value})", space_of(operand)?, ty.name())
        }
        Mangled { number: None, .. } => value.into(),
        Mangled { lanes: 1, .. } => format!("({}){value}", ty.name()),
        _ => format!("as_{}({value})", ty.name()),
    })
}

/// The offset and the length, in bytes, of what a built-in touches through one of its arguments.
fn reach(
    name: &str,
    position: usize,
    types: &[Mangled],
    operands: &[Operand<'_>],
    values: &[String],
) -> Option<(String, String)> {
    let ty = Some(&types[position]).filter(|ty| ty.is_pointer && ty.number.is_some())?;
    let size = ty.bytes();
    if name.starts_with("vload") || name.starts_with("vstore") {
        let lanes: u64 = name.replace(|c: char| !c.is_ascii_digit(), "").parse().unwrap_or(1);
        let stride = if name.contains("a_half") { lanes.next_power_of_two() } else { lanes };
        let index = values.get(position.checked_sub(1)?)?;
        return Some((format!("{index} * {}", stride * size), (lanes * size).to_string()));
    }
    let is_global = operands[position].ty == Type::Pointer(crate::Space::Global);
    let bytes = match (name, values) {
        ("prefetch", _) => return None,
        ("async_work_group_strided_copy", [_, _, count, stride, _]) if is_global => {
            format!("({count} ? ({count} - 1) * {stride} + 1 : 0) * {size}")
        }
        ("async_work_group_copy" | "async_work_group_strided_copy", [_, _, count, ..]) => {
            format!("{count} * {size}")
        }
        _ => size.to_string(),
    };
    Some(("0".into(), bytes))
}
