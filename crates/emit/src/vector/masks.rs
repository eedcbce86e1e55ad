//! Masks, and the selects, loads and stores that use them.

use warpwright_ir::typed::{Builtin, Operation, Value};
use warpwright_ir::{ArrayKind, Comparison, Name, Scalar, Type};

use super::templates::mask_of;
use super::{by_lane, lane_of, parts_of, shape_of};
use crate::printer::Printer;
use crate::value::Precedence::Any;

impl Printer<'_> {
    /// The mask of the lanes `k` in which `start + k < end`.
    pub fn lanes_before(&mut self, mask: &Value) {
        let (lane, lanes) = shape_of(mask.ty);
        let index = |op: Operation, args: &[Value]| Value::new(Scalar::Int64, op, args);
        self.put_derived("lanes_before", mask.ty, &[Scalar::Int64.into(); 2], |bounds| {
            let (start, end) = (bounds[0].clone(), bounds[1].clone());
            let past = index(
                Operation::Sum,
                &[start.clone(), Value::integer(Scalar::Int64, lanes.into())],
            );
            let end = index(Operation::Call(Builtin::Clamp), &[end, start.clone(), past]);
            let count = index(Operation::Sum, &[end, index(Operation::Neg, &[start])]);
            let numbers = by_lane(mask.ty, |_, number| Value::integer(lane, number.into()));
            Value::new(
                mask.ty,
                Operation::Compare(Comparison::Less),
                [numbers, count.converted(mask.ty)],
            )
        });
        self.enclosed("(", &mask.args, ")");
    }

    /// A select whose condition is a mask.
    pub fn select_lanes(&mut self, select: &Value) {
        let [mask, then, otherwise] = &select.args[..] else { return };
        let zeros = Value::integer(shape_of(select.ty).0, 0).converted(select.ty);
        if self.is_vector_of_elements(then) && *otherwise == zeros {
            self.start_masked_access("load", then, mask);
        } else {
            // gcc finds a masked move itself only where the mask is a comparison of the data.
            let parts = parts_of(select.ty);
            let is_masked_move = is_edge(mask) && self.has_template("select_edge", parts);
            self.put_vector_helper(if is_masked_move { "select_edge" } else { "select" }, parts);
            self.put("(");
            self.mask_for(select.ty, mask);
            self.enclosed(", ", &select.args[1..], "");
        }
        self.put(")");
    }

    /// Stores the lanes of `value` that `mask` holds.
    pub(super) fn store_lanes(&mut self, run: &Value, mask: &Value, value: &Value) {
        self.indent();
        self.start_masked_access("store", run, mask);
        self.put(", ");
        self.value(value, Any);
        self.put(");\n");
    }

    /// `load(address, mask` or `store(address, mask`
    fn start_masked_access(&mut self, label: &'static str, run: &Value, mask: &Value) {
        let Some(array) = run.own_name() else { return };
        let (lane, lanes) = shape_of(parts_of(run.ty));
        let has_instruction =
            lane.size() >= 4 && matches!(lane.size() * usize::from(lanes), 16 | 32 | 64);
        let label = match label {
            _ if has_instruction => label,
            "load" => "load_lanes",
            _ => "store_lanes",
        };
        self.put_helper_for_space(label, self.space_of(array), parts_of(run.ty));
        self.put("(");
        self.address_of_run(array, run);
        self.put(", ");
        self.mask_for(run.ty, mask);
    }

    /// Prints `mask` with a lane for each real number in `ty`.
    fn mask_for(&mut self, ty: Type, mask: &Value) {
        if mask.ty == mask_of(ty) {
            return self.value(mask, Any);
        }
        self.put_derived("pairs", mask.ty, &[mask.ty], |masks| {
            by_lane(mask_of(ty), |_, part| lane_of(&masks[0], part / 2))
        });
        self.enclosed("(", std::slice::from_ref(mask), ")");
    }

    /// What qualifies a pointer into `array`.
    pub(super) fn space_of(&self, array: Name) -> &'static str {
        let is_constant = self.program.tables.iter().any(|table| table.name == array)
            || self.program.parameters.iter().any(|parameter| {
                parameter.name == array
                    && parameter.array == Some(ArrayKind::Constant)
                    && !parameter.is_written
            });
        match self.declared.get(&array) {
            Some(&(_, space)) if !is_constant => self.pointer_qualifier(space),
            _ => self.dialect.pointers[2],
        }
    }
}

/// Whether `mask` only cuts lanes off by their numbers.
fn is_edge(mask: &Value) -> bool {
    match mask.op {
        Operation::Compare(_) => mask.args.iter().all(|side| side.ty.as_scalar().is_some()),
        Operation::BitNot | Operation::Binary(_) => mask.args.iter().all(is_edge),
        _ => false,
    }
}
