//! An instrumented kernel, and the file that holds one.
//!
//! The file is OpenCL C. Its first line gives the format's version, and its last is a comment with
//! all else that a profile needs, as JSON: the original source, the signature and the blocks.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use crate::counts::tallies;
use crate::flow::Flow;
use crate::llvm::{Function, Instruction, Module};
use crate::translate::translate;
use crate::{Counts, Error, LineCounts, OPCODES, Place, Result, Signature, Source};

const FIRST_LINE: &str = "// Instrumented by Warpwright, format ";
const VERSION: &str = "1";
const LAST_LINE: &str = "\n// manifest: ";

/// A kernel that counts its instructions and checks its accesses. [`crate::launch`] says how to
/// run it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Instrumented {
    /// The rewritten kernel.
    #[serde(skip)]
    pub code: String,
    /// What it was made from.
    pub original: Source,
    /// What the original takes.
    pub signature: Signature,
    /// Whether the size of a work-group can change what it does.
    pub uses_groups: bool,
    /// How many counters each work-item has.
    pub counters: usize,
    /// What its pointers can point into.
    pub objects: Vec<Object>,
    pub(crate) places: Vec<Place>,
    /// Callers come before their callees.
    routines: Vec<Routine>,
}

/// Memory that accesses are checked against.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Object {
    /// What a null pointer points to.
    Null,
    /// Whatever a pointer points to that lost its bounds in an integer, a struct or an array.
    Unknown,
    /// The buffer of the parameter at this position.
    Parameter(usize),
    /// A variable, with its name and its size in bytes.
    Variable(String, u64),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Routine {
    flow: Flow,
    blocks: Vec<Contents>,
}

/// What a basic block holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Contents {
    /// A place, an opcode, and how many such instructions there are.
    tallies: Vec<(usize, usize, u32)>,
    /// The routine of each call.
    calls: Vec<usize>,
}

/// Numbers the lines that instructions come from.
pub(crate) struct Places<'m, 't> {
    module: &'m Module<'t>,
    numbers: HashMap<Place, usize>,
    list: Vec<Place>,
}

impl Places<'_, '_> {
    /// An instruction without a line, such as an `alloca`, belongs to its function's heading.
    pub fn of(&mut self, function: &Function<'_>, instruction: &Instruction<'_>) -> usize {
        let place = self.module.place(function, instruction);
        *self.numbers.entry(place).or_insert_with_key(|place| {
            self.list.push(place.clone());
            self.list.len() - 1
        })
    }
}

impl Instrumented {
    /// `functions` starts with the kernel, and has callers before their callees.
    pub(crate) fn new<'t>(
        source: &Source,
        module: &Module<'t>,
        functions: &[Function<'t>],
    ) -> Result<Instrumented> {
        let signature = module.signature(&functions[0])?;
        let mut places = Places { module, numbers: HashMap::new(), list: Vec::new() };
        let (mut counters, mut flows) = (0, Vec::new());
        for function in functions {
            flows.push(Flow::new(function.successors()?, &mut counters));
        }
        let translation = translate(module, functions, &flows, counters, &signature, &mut places)?;
        let positions: HashMap<&str, usize> = functions.iter().map(|it| it.name).zip(0..).collect();
        let mut routines = Vec::new();
        for (function, flow) in functions.iter().zip(flows) {
            let blocks = contents(function, &positions, &mut places)?;
            routines.push(Routine { flow, blocks });
        }
        Ok(Instrumented {
            code: translation.code,
            original: source.clone(),
            signature,
            uses_groups: translation.uses_groups,
            counters,
            objects: translation.objects,
            places: places.list,
            routines,
        })
    }

    /// Reads what [`Instrumented::to_file`] wrote. Other text gives `None`.
    pub fn from_file(name: &str, text: &str) -> Option<Result<Instrumented>> {
        let (version, rest) = text.trim_start().strip_prefix(FIRST_LINE)?.split_once('\n')?;
        let refuse = |cause: &str| {
            Error::Input(format!("`{name}` {cause}: instrument the original kernel again"))
        };
        if version.trim() != VERSION {
            return Some(Err(refuse(&format!("has format {version}, and not {VERSION}"))));
        }
        let read = rest.rsplit_once(LAST_LINE).and_then(|(code, manifest)| {
            let read: Instrumented = serde_json::from_str(manifest).ok()?;
            read.is_valid().then(|| Instrumented { code: code.to_owned(), ..read })
        });
        Some(read.ok_or_else(|| refuse("is damaged")))
    }

    /// The text of a file that needs no other.
    pub fn to_file(&self) -> Result<String> {
        let manifest = serde_json::to_string(self).map_err(|it| Error::Input(it.to_string()))?;
        Ok(format!("{FIRST_LINE}{VERSION}\n{}{LAST_LINE}{manifest}\n", self.code))
    }

    /// What `items` work-items executed, given the sum of each of their counters.
    pub fn line_counts(&self, items: u128, counters: &[u128]) -> Result<LineCounts> {
        let mut calls = vec![0; self.routines.len()];
        calls[0] = items;
        let mut lines = vec![Counts::default(); self.places.len()];
        for (position, routine) in self.routines.iter().enumerate() {
            let executions = routine.flow.executions(calls[position], counters)?;
            for (block, times) in routine.blocks.iter().zip(executions) {
                block.calls.iter().for_each(|&callee| calls[callee] += times);
                for &(place, opcode, number) in &block.tallies {
                    lines[place].0[opcode] += times * u128::from(number);
                }
            }
        }
        Ok(self.places.iter().cloned().zip(lines).collect())
    }

    /// The instructions of all its functions, each counted once.
    pub fn static_counts(&self) -> Counts {
        let (blocks, mut counts) =
            (self.routines.iter().flat_map(|it| &it.blocks), Counts::default());
        for &(_, opcode, number) in blocks.flat_map(|block| &block.tallies) {
            counts.0[opcode] += u128::from(number);
        }
        counts
    }

    /// Whether every position in a manifest is that of something.
    fn is_valid(&self) -> bool {
        let parameters = &self.signature.parameters;
        let is_block = |block: &Contents| {
            block.calls.iter().all(|&callee| callee < self.routines.len())
                && block.tallies.iter().all(|it| it.0 < self.places.len() && it.1 < OPCODES.len())
        };
        let is_routine = |Routine { flow, blocks }: &Routine| {
            flow.fits(blocks.len(), self.counters) && blocks.iter().all(is_block)
        };
        let is_stray = |it: &Object| matches!(it, Object::Parameter(at) if *at >= parameters.len());
        self.counters < 1 << 24
            && !self.routines.is_empty()
            && self.routines.iter().all(is_routine)
            && !self.objects.iter().any(is_stray)
            && parameters.iter().all(|parameter| parameter.element.is_valid())
    }
}

fn contents(
    function: &Function<'_>,
    positions: &HashMap<&str, usize>,
    places: &mut Places<'_, '_>,
) -> Result<Vec<Contents>> {
    let of_block = |block| {
        let (mut numbers, mut calls) = (BTreeMap::new(), Vec::new());
        for (instruction, opcode) in tallies(function, block) {
            *numbers.entry((places.of(function, instruction), opcode?)).or_insert(0) += 1;
            calls.extend(instruction.callee().and_then(|callee| positions.get(callee)));
        }
        let tallies = numbers.into_iter().map(|((place, opcode), number)| (place, opcode, number));
        Ok(Contents { tallies: tallies.collect(), calls })
    };
    function.blocks.iter().map(of_block).collect()
}
