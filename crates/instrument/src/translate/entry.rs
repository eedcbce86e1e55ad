//! The kernel that is launched: it calls the translated one, and then hands in its counters.

use std::fmt::Write;

use super::{FIRST_PARAMETER, Unit};
use crate::launch::{FAULT_ROWS, GROUP_MACRO, KERNEL, OVERRAN};
use crate::llvm::{Function, Type};
use crate::{Result, Space};

const ITEM: &str = "get_global_id(0) + get_global_size(0) * \
                    (get_global_id(1) + get_global_size(1) * get_global_id(2))";

impl Unit<'_, '_, '_> {
    pub(super) fn entry(&mut self, kernel: &Function<'_>, counters: usize) -> Result<String> {
        let (mut parameters, mut sizes, mut arguments) =
            (String::new(), String::new(), String::new());
        let mut buffers = Vec::new();
        for (at, parameter) in kernel.parameters.iter().enumerate() {
            let object = FIRST_PARAMETER + at;
            match (&parameter.ty, &parameter.copied) {
                (_, Some(copied)) => {
                    let (size, align) = (copied.size(), parameter.align);
                    self.typedefs.insert(format!(
                        "typedef struct {{ uchar bytes[{size}] __attribute__((aligned({align}))); }} \
                         ww_value{at};\n"
                    ));
                    _ = write!(parameters, "ww_value{at} a{at}, ");
                    _ = write!(arguments, ", (ww_private){{a{at}.bytes, 0, {size}, {object}}}");
                }
                (Type::Pointer(space), _) => {
                    self.uses_groups |= *space == Space::Local;
                    // A driver aligns local memory for the type that the parameter points to.
                    let unit = ["uchar", "ushort", "uint", "uint2", "uint4", "uint8", "uint16"]
                        .get(parameter.align.ilog2() as usize)
                        .unwrap_or(&"ulong16");
                    _ = write!(parameters, "__{space} {unit} *a{at}, ");
                    _ = write!(sizes, "ulong size{at}, ");
                    let base = format!("(__{space} uchar *)a{at}");
                    let pointer = format!("(ww_{space}){{{base}, 0, size{at}, {object}}}");
                    _ = write!(arguments, ", {pointer}");
                    buffers.extend((*space == Space::Global).then_some(pointer));
                }
                (ty, _) => {
                    _ = write!(parameters, "{} a{at}, ", self.type_name(ty)?);
                    _ = write!(arguments, ", a{at}");
                }
            }
        }
        Ok(format!(
            "\n#ifdef {GROUP_MACRO}\n__attribute__((reqd_work_group_size({GROUP_MACRO})))\n#endif\n\
             __kernel void {KERNEL}({parameters}{sizes}\n    \
             __global uint *totals, __global uint *notes, __global uchar *faults,\n    \
             __global uchar *slots, ulong stride) {{\n\
             {}  ww_f0(&state{arguments});\n{}}}\n",
            self.opening(&buffers, counters),
            closing(counters)
        ))
    }

    fn opening(&self, buffers: &[String], counters: usize) -> String {
        let mut text = "  ww_state state;\n  state.notes = notes;\n".to_owned();
        text += "  state.faults = 0;\n  state.overruns = 0;\n";
        for (position, pointer) in buffers.iter().enumerate() {
            _ = writeln!(text, "  state.buffers[{position}] = {pointer};");
        }
        for (position, declaration) in self.shared.iter().enumerate() {
            _ = writeln!(text, "  {declaration}\n  state.shared[{position}] = shared{position};");
        }
        (0..counters).for_each(|counter| _ = writeln!(text, "  state.count[{counter}] = 0;"));
        text
    }
}

fn closing(counters: usize) -> String {
    let mut text = format!(
        "  if (state.overruns) state.faults |= {OVERRAN};\n  \
         size_t row = (get_group_id(0) + get_group_id(1) + get_group_id(2)) % {FAULT_ROWS};\n  \
         if (state.faults) faults[row * get_local_size(0) + get_local_id(0)] = state.faults;\n  \
         size_t item = {ITEM};\n  totals += 2 * WW_COUNTERS * (item / 256 % WW_ROWS);\n"
    );
    for counter in 0..counters {
        let (total, slot) = (2 * counter, format!("slots + {counter} * stride + item"));
        _ = writeln!(text, "  ww_flush(totals + {total}, {slot}, state.count[{counter}]);");
    }
    text
}
