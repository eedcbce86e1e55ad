//! NVIDIA's own instructions as inline PTX, which both its CUDA and its OpenCL take.

use std::ops::Range;

use warpwright_ir::typed::Value;
use warpwright_ir::{Scalar, Scope, Target, Type};
use warpwright_lower::{GroupProduct, Instruction, Opcode, Routine, TileLayout};

use crate::printer::Printer;
use crate::value::Precedence::Any;

/// How an operand reaches the instruction.
#[derive(Clone, Copy)]
enum Operand<'a> {
    /// In a register of its own type.
    Register(&'a Value),
    /// As a 32-bit integer.
    Word(&'a Value),
    /// As its address in local memory, or in global memory.
    Local(&'a Value),
    Global(&'a Value),
    /// As the descriptor of the tile that starts there.
    Tile(&'a Value, TileLayout),
    /// The address of one of the routine's tile maps.
    Map(usize),
}

use Operand::{Global, Local, Map, Register, Tile, Word};

/// An `asm` statement.
struct Assembly<'a> {
    text: String,
    /// The registers that it reads and writes, which come first.
    updated: &'a [Value],
    inputs: Vec<Operand<'a>>,
}

impl Printer<'_> {
    pub fn instruction(&mut self, instruction: &Instruction) {
        let Assembly { text, updated, inputs } = assembly(instruction);
        if instruction.opcode == Opcode::BeginGroupProducts {
            self.directive(crate::NEEDS_SM_90A);
        }
        self.indent();
        self.put_all(["asm volatile(\"", &text, "\" : "]);
        let mut line_start = self.out.rfind('\n').unwrap_or(0);
        self.list(updated, |printer, sum| {
            printer.wrapping(&mut line_start, |printer| printer.operand("+", Register(sum)))
        });
        self.put(" : ");
        self.list(inputs, |printer, input| {
            printer.wrapping(&mut line_start, |printer| printer.operand("", input))
        });
        let in_registers =
            matches!(instruction.opcode, Opcode::Multiply(_) | Opcode::MultiplyInHalves);
        self.put(if in_registers { ");\n" } else { " : \"memory\");\n" });
    }

    /// The parameters that take the routine's tile maps, each with a comment on how to make it.
    pub fn tile_map_parameters(&mut self, routine: &Routine) {
        for (number, map) in routine.tile_maps.iter().enumerate() {
            self.define("tile_map", Scalar::UInt8.into(), |printer| {
                printer.line(["struct __align__(64) ww_tile_map { unsigned char bytes[128]; };"])
            });
            self.put(&format!(",\n    const __grid_constant__ ww_tile_map ww_tile_map_{number} "));
            let lengths: Vec<String> =
                map.axes.iter().map(|it| it.box_length.to_string()).collect();
            let swizzle = if map.is_swizzled { ", swizzled by 128 bytes" } else { "" };
            self.put_comment(&format!(
                "CUtensorMap of {}: boxes of {}{swizzle}",
                map.array,
                lengths.join(" x ")
            ));
        }
    }

    fn operand(&mut self, access: &str, operand: Operand) {
        let letter = match operand {
            Register(value) if value.ty == Scalar::Float64.into() => "d",
            Register(value) if value.ty == Scalar::Float32.into() => "f",
            Register(_) | Word(_) | Local(_) => "r",
            Global(_) | Tile(..) | Map(_) => "l",
        };
        self.put_all(["\"", access, letter, "\"("]);
        match operand {
            Register(value) => self.value(value, Any),
            Word(value) => self.value(&value.clone().converted(Type::from(Scalar::Int32)), Any),
            Local(element) => self.local_address(element),
            Global(element) => self.address_of(element),
            Tile(element, layout) => {
                self.put(&format!("{:#x}ULL | ", descriptor(layout)));
                self.put("(");
                self.local_address(element);
                self.put(" & 0x3ffff) >> 4");
            }
            Map(number) => self.put(&format!("&ww_tile_map_{number}")),
        }
        self.put(")");
    }

    fn local_address(&mut self, element: &Value) {
        let is_cuda = self.program.target == Target::Cuda;
        self.put(if is_cuda {
            "(unsigned) __cvta_generic_to_shared("
        } else {
            "(uint) (size_t) ("
        });
        self.address_of(element);
        self.put(")");
    }

    fn address_of(&mut self, element: &Value) {
        self.put("&");
        self.value(element, Any);
    }
}

fn assembly(Instruction { opcode, operands }: &Instruction) -> Assembly<'_> {
    let at = |position: usize| &operands[position];
    let (text, inputs) = match *opcode {
        Opcode::Multiply(_) | Opcode::MultiplyInHalves => return product(*opcode, operands),
        Opcode::GroupMultiply(form) => return group_product(form, operands),
        Opcode::EndGroupProducts => {
            let text = "wgmma.wait_group.sync.aligned 0;".into();
            return Assembly { text, updated: operands, inputs: Vec::new() };
        }
        Opcode::BeginGroupProducts => ("wgmma.fence.sync.aligned;".into(), vec![]),
        Opcode::CommitGroupProducts => ("wgmma.commit_group.sync.aligned;".into(), vec![]),
        Opcode::PublishStores(Scope::Global) => ("fence.proxy.async;".into(), vec![]),
        Opcode::PublishStores(Scope::Local) => ("fence.proxy.async.shared::cta;".into(), vec![]),
        Opcode::Copy(bytes) => {
            // Only the widest copies can bypass the first-level cache.
            let cache = if bytes == 16 { "cg" } else { "ca" };
            let copy = format!("cp.async.{cache}.shared.global [%0], [%1], {bytes}");
            let text = match operands.get(2) {
                Some(_) => format!("{{ .reg .b32 n; mul.lo.s32 n, %2, {bytes}; {copy}, n; }}"),
                None => copy + ";",
            };
            (
                text,
                [Local(at(0)), Global(at(1))]
                    .into_iter()
                    .chain(operands.get(2).map(Word))
                    .collect(),
            )
        }
        Opcode::FollowLaunch => {
            ("griddepcontrol.wait; griddepcontrol.launch_dependents;".into(), vec![])
        }
        Opcode::CommitCopies => ("cp.async.commit_group;".into(), vec![]),
        Opcode::WaitForCopies(left) => (format!("cp.async.wait_group {left};"), vec![]),
        Opcode::InitSignal(count) => {
            (format!("mbarrier.init.shared::cta.b64 [%0], {count};"), vec![Local(at(0))])
        }
        Opcode::Arrive => ("mbarrier.arrive.shared::cta.b64 _, [%0];".into(), vec![Local(at(0))]),
        Opcode::ArriveTogether => {
            let text = "{ .reg .pred p; bar.warp.sync -1; elect.sync _|p, -1; \
                        @p mbarrier.arrive.shared::cta.b64 _, [%0]; }";
            (text.into(), vec![Local(at(0))])
        }
        Opcode::Expect(bytes) => {
            (format!("mbarrier.expect_tx.shared::cta.b64 [%0], {bytes};"), vec![Local(at(0))])
        }
        Opcode::WaitForSignal => {
            let text = "{ .reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; \
                        @!p bra again; }";
            (text.into(), vec![Local(at(0)), Word(at(1))])
        }
        Opcode::CopyBytes(bytes) => (
            format!("cp.async.bulk.{TO_SIGNAL} [%0], [%2], {bytes}, [%1];"),
            vec![Local(at(0)), Local(at(1)), Global(at(2))],
        ),
        Opcode::CopyBox(map) => {
            let (rank, corner) = (operands.len() - 2, registers(3..operands.len() + 1));
            let inputs = [Local(at(0)), Local(at(1)), Map(map)].into_iter();
            (
                format!("cp.async.bulk.tensor.{rank}d.{TO_SIGNAL} [%0], [%2, {corner}], [%1];"),
                inputs.chain(operands[2..].iter().map(Word)).collect(),
            )
        }
    };
    Assembly { text, updated: &[], inputs }
}

const TO_SIGNAL: &str = "shared::cluster.global.mbarrier::complete_tx::bytes";

fn product(opcode: Opcode, operands: &[Value]) -> Assembly<'_> {
    let (updated, factors) = operands.split_at(4);
    let multiply = |shape: &str, ty: Scalar, [sums, left, right]: [Range<usize>; 3]| {
        let (sum, ty) = (if ty == Scalar::Float64 { "f64" } else { "f32" }, type_name(ty));
        let [sums, left, right] = [sums, left, right].map(registers);
        format!(
            "mma.sync.aligned.{shape}.row.col.{sum}.{ty}.{ty}.{sum} {sums}, {left}, {right}, {sums};"
        )
    };
    let text = match opcode {
        Opcode::Multiply(ty @ Scalar::Float64) => multiply("m16n8k4", ty, [0..4, 4..6, 6..7]),
        Opcode::Multiply(ty) => {
            multiply(&format!("m16n8k{}", 32 / ty.size()), ty, [0..4, 4..8, 8..10])
        }
        _ => [[0..2, 4..5, 6..7], [2..4, 5..6, 6..7]]
            .map(|it| multiply("m8n8k4", Scalar::Float64, it))
            .join(" "),
    };
    Assembly { text, updated, inputs: factors.iter().map(Register).collect() }
}

fn group_product(form: GroupProduct, operands: &[Value]) -> Assembly<'_> {
    let count = operands.len() - 2;
    let (updated, tiles) = operands.split_at(count);
    let (columns, depth, ty) = (2 * count, 32 / form.ty.size(), type_name(form.ty));
    let [left, right] = form.layouts.map(|layout| u8::from(layout.is_transposed));
    let transposes = if form.ty.is_half() { format!(", {left}, {right}") } else { String::new() };
    let text = format!(
        "wgmma.mma_async.sync.aligned.m64n{columns}k{depth}.f32.{ty}.{ty} {}, %{count}, %{}, {}, 1, 1{transposes};",
        registers(0..count),
        count + 1,
        u8::from(form.accumulates),
    );
    let inputs = tiles.iter().zip(form.layouts).map(|(tile, layout)| Tile(tile, layout)).collect();
    Assembly { text, updated, inputs }
}

/// All of a tile's descriptor but its address.
fn descriptor(layout: TileLayout) -> i64 {
    (layout.leading_bytes >> 4) << 16
        | (layout.stride_bytes >> 4) << 32
        | i64::from(layout.is_swizzled) << 62
}

/// `{%4, %5}`
fn registers(numbers: Range<usize>) -> String {
    format!("{{{}}}", numbers.map(|number| format!("%{number}")).collect::<Vec<_>>().join(", "))
}

fn type_name(ty: Scalar) -> &'static str {
    match ty {
        Scalar::Float16 => "f16",
        Scalar::BFloat16 => "bf16",
        Scalar::Float32 => "tf32",
        _ => "f64",
    }
}
