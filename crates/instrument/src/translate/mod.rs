//! Translates LLVM functions back to OpenCL C, with counters and bounds checks.
//!
//! Each value becomes a variable, each block a label and each edge a `goto`. Integers are unsigned,
//! so that they wrap. All memory is bytes, reached through types that may alias. No barrier is added.

mod barriers;
mod built_ins;
mod entry;
mod function;
mod mangling;
mod memory;
mod operators;
mod values;

use std::collections::{BTreeSet, HashMap, HashSet};

use function::Body;

use crate::flow::Flow;
use crate::instrumented::Places;
use crate::launch::TOTAL_ROWS;
use crate::llvm::{Function, Module};
use crate::{Object, Result, Signature, Space};

pub(crate) const PRELUDE: &str = include_str!("prelude.cl");

/// Positions among the objects.
const UNKNOWN_OBJECT: usize = 1;
const FIRST_PARAMETER: usize = 2;

pub(crate) struct Translation {
    pub code: String,
    pub objects: Vec<Object>,
    pub uses_groups: bool,
}

/// What the functions of one translation share.
struct Unit<'a, 'm, 't> {
    module: &'m Module<'t>,
    places: &'a mut Places<'m, 't>,
    /// The position of each function.
    functions: HashMap<&'t str, usize>,
    /// The functions so far that hold a barrier, or call one that does.
    waiting: HashSet<&'t str>,
    /// Whether any function of the kernel holds one.
    has_barriers: bool,
    objects: Vec<Object>,
    /// A pointer to each global that is in use.
    globals: HashMap<&'t str, String>,
    /// The declarations of constants, at file scope.
    constants: String,
    /// The declarations of local memory, which only a kernel can hold.
    shared: Vec<String>,
    typedefs: BTreeSet<String>,
    extensions: BTreeSet<&'static str>,
    uses_groups: bool,
}

/// `functions` starts with the kernel, and has callers before their callees.
pub(crate) fn translate<'m, 't>(
    module: &'m Module<'t>,
    functions: &[Function<'t>],
    flows: &[Flow],
    counters: usize,
    signature: &Signature,
    places: &mut Places<'m, 't>,
) -> Result<Translation> {
    let parameters = (0..signature.parameters.len()).map(Object::Parameter);
    let mut blocks = functions.iter().flat_map(|function| &function.blocks);
    let mut unit = Unit {
        module,
        places,
        functions: functions.iter().map(|function| function.name).zip(0..).collect(),
        objects: [Object::Null, Object::Unknown].into_iter().chain(parameters).collect(),
        waiting: HashSet::new(),
        has_barriers: blocks.any(|block| barriers::waits(block, &HashSet::new())),
        globals: HashMap::new(),
        constants: String::new(),
        shared: Vec::new(),
        typedefs: BTreeSet::new(),
        extensions: BTreeSet::new(),
        uses_groups: false,
    };
    let mut definitions = String::new();
    for (function, flow) in functions.iter().zip(flows).rev() {
        definitions += &Body::translate(&mut unit, function, flow)?;
        if function.blocks.iter().any(|block| barriers::waits(block, &unit.waiting)) {
            unit.waiting.insert(function.name);
        }
    }
    definitions += &unit.entry(&functions[0], counters)?;

    let buffers = signature.parameters.iter().filter(|it| it.space == Space::Global).count();
    let enable = |name: &&str| format!("#pragma OPENCL EXTENSION {name} : enable\n");
    let code = format!(
        "{}#define WW_COUNTERS {counters}\n#define WW_ROWS {TOTAL_ROWS}\n#define WW_SHARED {}\n\
         #define WW_BUFFERS {buffers}\n\n\
         {PRELUDE}\n{}{}{definitions}",
        unit.extensions.iter().map(enable).collect::<String>(),
        unit.shared.len(),
        unit.typedefs.into_iter().collect::<String>(),
        unit.constants,
    );
    Ok(Translation { code, objects: unit.objects, uses_groups: unit.uses_groups })
}
