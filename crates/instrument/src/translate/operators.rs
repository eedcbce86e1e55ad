//! Translates the instructions that compute a value from their operands alone.

use super::function::Body;
use super::values::{number_name, pointer_from};
use crate::llvm::{Instruction, Operand, Type, Value};
use crate::{Number, Result, unsupported};

impl<'t> Body<'_, '_, '_, 't> {
    pub(super) fn expression(&mut self, instruction: &Instruction<'t>) -> Result<String> {
        let Instruction { opcode, ty, operands, .. } = instruction;
        Ok(match (*opcode, &operands[..], ty) {
            ("getelementptr", [base, indices @ ..], Type::Pointer(space)) => {
                let bytes = self.offset(&instruction.element, indices)?;
                format!("WW_SHIFT(ww_{space}, {}, {bytes})", self.value(base)?)
            }
            ("bitcast" | "addrspacecast" | "freeze", [same], _) if same.ty == *ty => {
                self.value(same)?
            }
            ("bitcast", [from], _) if ![ty, &from.ty].map(Type::lane).contains(&&Type::Int(1)) => {
                format!("as_{}({})", self.unit.type_name(ty)?, self.value(from)?)
            }
            ("inttoptr", [address], Type::Pointer(space)) => {
                pointer_from(*space, &self.value(address)?)
            }
            ("select", [condition, chosen, other], _) if condition.ty.lanes().is_none() => {
                let condition = self.value(condition)?;
                format!("{condition} ? {} : {}", self.value(chosen)?, self.value(other)?)
            }
            ("extractelement", [vector, index], _) => self.extract(vector, index)?,
            ("insertelement", [vector, new, index], _) => self.insert(vector, new, index)?,
            ("shufflevector", [left, right, mask], _) => self.shuffle(ty, [left, right], mask)?,
            ("fneg", [operand], _) => format!("-{}", self.value(operand)?),
            (_, [left, right], _) if let Some(sign) = native_sign(opcode, ty) => {
                format!("{} {sign} {}", self.value(left)?, self.value(right)?)
            }
            _ => self.by_lane(ty, |body, lane| {
                let lanes = operands.iter().map(|operand| body.lane(operand, lane));
                scalar(instruction, &lanes.collect::<Result<Vec<_>>>()?)
            })?,
        })
    }

    /// The bytes that `getelementptr` moves by.
    fn offset(&mut self, element: &Type, indices: &[Operand<'t>]) -> Result<String> {
        let array = Type::Array(0, element.clone().into());
        let (mut within, mut fixed, mut terms) = (&array, 0u64, String::new());
        for index in indices {
            let constant = index.bits().map(|bits| {
                let unused = 64 - 8 * index.ty.size();
                ((bits << unused) as i64 >> unused) as u64
            });
            let Some((offset, member)) = within.member(constant.unwrap_or(0)) else {
                return unsupported("an index into a scalar");
            };
            if constant.is_none() {
                let index = signed(&index.ty, &self.value(index)?)?;
                terms += &format!("(ulong)(long){index} * {}UL + ", member.size());
            }
            (within, fixed) = (member, fixed.wrapping_add(offset));
        }
        Ok(format!("{terms}{fixed}UL"))
    }

    fn extract(&mut self, vector: &Operand<'t>, index: &Operand<'t>) -> Result<String> {
        let last = vector.ty.lanes().unwrap_or(1) - 1;
        if let Some(lane) = index.bits() {
            return self.lane(vector, lane.min(last));
        }
        let index = self.value(index)?;
        let choices =
            (0..last).map(|at| Ok(format!("{index} == {at} ? {} : ", self.lane(vector, at)?)));
        Ok(choices.collect::<Result<String>>()? + &self.lane(vector, last)?)
    }

    fn insert(
        &mut self,
        vector: &Operand<'t>,
        new: &Operand<'t>,
        index: &Operand<'t>,
    ) -> Result<String> {
        let (new, position) = (self.value(new)?, self.value(index)?);
        self.by_lane(&vector.ty, |body, lane| match index.bits() {
            Some(fixed) if fixed == lane => Ok(new.clone()),
            Some(_) => body.lane(vector, lane),
            None => Ok(format!("{position} == {lane} ? {new} : {}", body.lane(vector, lane)?)),
        })
    }

    fn shuffle(
        &mut self,
        ty: &Type,
        from: [&Operand<'t>; 2],
        mask: &Operand<'t>,
    ) -> Result<String> {
        let lanes = from[0].ty.lanes().unwrap_or(1);
        self.by_lane(ty, |body, lane| {
            let source = match &mask.value {
                Value::Members(mask) => mask[lane as usize].bits().unwrap_or(0),
                _ => 0,
            };
            body.lane(from[usize::from(source >= lanes)], source % lanes)
        })
    }
}

/// C's operator, where that means the same for whole values. Narrow scalars would be promoted.
fn native_sign(opcode: &str, ty: &Type) -> Option<&'static str> {
    let is_native = match ty {
        Type::Int(bits) => *bits >= 32,
        _ => *ty.lane() != Type::Int(1),
    };
    plain_sign(opcode).filter(|_| is_native)
}

fn plain_sign(opcode: &str) -> Option<&'static str> {
    Some(match opcode {
        "add" | "fadd" => "+",
        "sub" | "fsub" => "-",
        "mul" | "fmul" => "*",
        "fdiv" => "/",
        "and" => "&",
        "or" => "|",
        "xor" => "^",
        "shl" => "<<",
        "lshr" => ">>",
        _ => return None,
    })
}

/// One lane of a result, before its conversion to the result's type.
///
/// A division by zero has no defined value. It gives zero here, so that all devices agree.
fn scalar(instruction: &Instruction<'_>, lanes: &[String]) -> Result<String> {
    let opcode = instruction.opcode;
    let ty = instruction.operands.first().map_or(&Type::Void, |first| first.ty.lane());
    Ok(match (opcode, lanes) {
        ("trunc" | "zext" | "fptrunc" | "fpext" | "uitofp" | "fptoui", [a]) => a.clone(),
        ("sext" | "sitofp", [a]) => signed(ty, a)?,
        ("fptosi", [a]) => format!("({}){a}", number_name(instruction.ty.lane(), Number::Signed)?),
        ("ptrtoint", [a]) => address(a),
        ("select", [condition, a, b]) => format!("{condition} ? {a} : {b}"),
        ("icmp", [a, b]) => compare_integers(instruction.detail, ty, a, b)?,
        ("fcmp", [a, b]) => compare_floats(instruction.detail, a, b)?,
        ("frem", [a, b]) => format!("fmod({a}, {b})"),
        ("ashr", [a, b]) => format!("{} >> {b}", signed(ty, a)?),
        ("udiv", [a, b]) => format!("{b} ? {a} / {b} : 0"),
        ("urem", [a, b]) => format!("{b} ? {a} % {b} : 0"),
        ("sdiv" | "srem", [a, b]) => {
            let (sign, by_minus_one) =
                if opcode == "sdiv" { ("/", format!("-{a}")) } else { ("%", "0".into()) };
            let (a, b) = (signed(ty, a)?, signed(ty, b)?);
            format!("{b} == 0 ? 0 : {b} == -1 ? {by_minus_one} : {a} {sign} {b}")
        }
        (_, [a, b]) if let Some(sign) = plain_sign(opcode) => format!("(uint){a} {sign} (uint){b}"),
        _ => return unsupported(format!("LLVM's `{opcode}` on these types")),
    })
}

fn signed(ty: &Type, value: &str) -> Result<String> {
    let negation = if *ty == Type::Int(1) { "-" } else { "" };
    Ok(format!("({}){negation}{value}", number_name(ty, Number::Signed)?))
}

pub(super) fn address(pointer: &str) -> String {
    format!("(ulong)(size_t)WW_AT({pointer})")
}

fn relation(name: &str) -> Result<&'static str> {
    let relations =
        [("eq", "=="), ("ne", "!="), ("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">=")];
    match relations.iter().find(|relation| name.ends_with(relation.0)) {
        Some(relation) => Ok(relation.1),
        None => unsupported(format!("the comparison `{name}`")),
    }
}

fn compare_integers(predicate: &str, ty: &Type, a: &str, b: &str) -> Result<String> {
    let side = |value: &str| match ty {
        Type::Pointer(_) => Ok(address(value)),
        _ if predicate.starts_with('s') => signed(ty, value),
        _ => Ok(value.to_owned()),
    };
    Ok(format!("{} {} {}", side(a)?, relation(predicate)?, side(b)?))
}

/// A predicate that starts with `o` fails if either side is NaN, and one with `u` holds.
fn compare_floats(predicate: &str, a: &str, b: &str) -> Result<String> {
    let unordered = format!("(({a} != {a}) | ({b} != {b}))");
    Ok(match predicate {
        "uno" => unordered,
        "ord" => format!("!{unordered}"),
        "one" => format!("({a} < {b}) | ({a} > {b})"),
        "ueq" | "ult" | "ule" | "ugt" | "uge" => {
            format!("{unordered} | ({a} {} {b})", relation(predicate)?)
        }
        _ => format!("{a} {} {b}", relation(predicate)?),
    })
}
