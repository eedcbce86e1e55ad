//! Keeps PTX clear of a fault in NVIDIA's assembler, ptxas.
//!
//! From `sm_90` on, ptxas fuses `max(max(a, -b), c)` into one instruction of three operands, and before
//! CUDA 13.4 it then drops the minus sign. The same holds for `min`. No spelling of the source is safe,
//! because NVIDIA's front end writes such chains itself when it counts a loop's iterations.

use std::collections::{HashMap, HashSet};

/// The first compute capability with the fused instruction.
const FIRST_ARCHITECTURE: u32 = 90;
/// The first CUDA release that fuses rightly.
pub(super) const FIRST_RIGHT_RELEASE: (i32, i32) = (13, 4);
/// For cache keys, so that no binary is served that was built without the repair.
pub(super) const NAME: &str = "unfused min and max";

/// `ptx` with no signed `min` or `max` that ptxas can fuse with another, or `None` if it is safe as it is.
pub(super) fn repaired(ptx: &[u8], architecture: u32) -> Option<Vec<u8>> {
    let ptx = (architecture >= FIRST_ARCHITECTURE).then(|| String::from_utf8_lossy(ptx))?;
    ptx.split(".entry")
        .any(is_at_risk)
        .then(|| ptx.split_inclusive('\n').map(fenced).collect::<String>().into())
}

/// `ptx` marked with the minor version before its own, for a driver that is older than NVRTC. The driver
/// still refuses an instruction that it does not know.
pub(super) fn with_older_version(ptx: &[u8]) -> Option<Vec<u8>> {
    let (head, rest) = str::from_utf8(ptx).ok()?.split_once("\n.version ")?;
    let (version, tail) = rest.split_once('\n')?;
    let (major, minor) = version.split_once('.')?;
    let minor = minor.parse::<u32>().ok()?.checked_sub(1)?;
    Some(format!("{head}\n.version {major}.{minor}\n{tail}").into())
}

/// Whether a kernel has a `min` or `max` of a negated value, or a chain of them. Either is enough,
/// since ptxas may arrive at the other by folding constants.
fn is_at_risk(kernel: &str) -> bool {
    let (mut negated, mut extremes) = (HashSet::new(), HashMap::new());
    kernel.lines().filter_map(Instruction::parse).any(|it| {
        if it.is_negation() {
            negated.insert(it.result);
        }
        if it.is_extreme() {
            extremes.insert(it.result, it.opcode);
            it.operands
                .iter()
                .any(|name| negated.contains(name) || extremes.get(name) == Some(&it.opcode))
        } else {
            // ptxas finds a `min` or `max` in a comparison and a selection too.
            it.opcode.starts_with("selp")
                && it.operands.iter().any(|name| extremes.contains_key(name))
        }
    })
}

/// After a `min` or `max`, puts each byte of the result in its own place. ptxas does not see through that.
fn fenced(line: &str) -> String {
    let keep = |name| format!("prmt.b32 {name}, {name}, {name}, 0x3210;");
    match Instruction::parse(line).filter(Instruction::is_extreme) {
        Some(Instruction { opcode, result, .. }) if opcode.ends_with("16") => format!(
            "{line}\t{{ .reg .b32 wide; cvt.u32.u16 wide, {result}; {} cvt.u16.u32 {result}, wide; }}\n",
            keep("wide")
        ),
        Some(Instruction { result, .. }) => format!("{line}\t{}\n", keep(result)),
        None => line.into(),
    }
}

/// A line such as `max.s32 %r3, %r1, %r2;`.
struct Instruction<'a> {
    opcode: &'a str,
    result: &'a str,
    operands: Vec<&'a str>,
}

impl<'a> Instruction<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (opcode, rest) = line.trim().strip_suffix(';')?.split_once(char::is_whitespace)?;
        let mut names = rest.split(',').map(str::trim);
        Some(Self { opcode, result: names.next()?, operands: names.collect() })
    }

    fn is_extreme(&self) -> bool {
        matches!(self.opcode, "min.s32" | "max.s32" | "min.s16" | "max.s16")
    }

    fn is_negation(&self) -> bool {
        matches!(
            (self.opcode.split('.').next(), &self.operands[..]),
            (Some("neg"), _) | (Some("sub"), ["0", _]) | (Some("mul"), [_, "-1"])
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn repair(lines: &[&str]) -> Option<String> {
        repaired((lines.join("\n") + "\n").as_bytes(), 90)
            .map(|ptx| String::from_utf8(ptx).unwrap())
    }

    #[test]
    fn each_link_of_a_chain_is_fenced() {
        assert_eq!(
            repair(&["\tmax.s32 \t%r3, %r1, %r2;", "\tmax.s32 \t%r5, %r4, %r3;"]).unwrap(),
            "\tmax.s32 \t%r3, %r1, %r2;\n\tprmt.b32 %r3, %r3, %r3, 0x3210;\n\
             \tmax.s32 \t%r5, %r4, %r3;\n\tprmt.b32 %r5, %r5, %r5, 0x3210;\n"
        );
    }

    #[test]
    fn negations_selections_and_accumulators_are_risks() {
        for lines in [
            ["neg.s32 %r2, %r1;", "min.s32 %r4, %r3, %r2;"],
            ["sub.s32 %r2, 0, %r1;", "min.s32 %r4, %r2, %r3;"],
            ["mul.lo.s16 %rs2, %rs1, -1;", "max.s16 %rs4, %rs2, %rs3;"],
            ["max.s32 %r3, %r1, %r2;", "selp.b32 %r5, %r3, %r4, %p1;"],
            ["add.s32 %r2, %r1, 1;", "max.s32 %r3, %r3, %r2;"],
        ] {
            assert!(repair(&lines).is_some_and(|ptx| ptx.contains("prmt")), "{lines:?}");
        }
    }

    #[test]
    fn the_version_steps_down_to_its_major_one() {
        assert_eq!(with_older_version(b"//\n.version 8.1\n\0").unwrap(), b"//\n.version 8.0\n\0");
        assert_eq!(with_older_version(b"//\n.version 8.0\n\0"), None);
    }

    #[test]
    fn clamps_floats_and_other_kernels_registers_are_left_alone() {
        assert_eq!(repair(&["max.s32 %r2, %r1, 0;", "min.s32 %r4, %r2, %r3;"]), None);
        assert_eq!(repair(&["neg.f32 %f2, %f1;", "max.f32 %f3, %f3, %f2;"]), None);
        assert_eq!(repair(&["neg.s32 %r2, %r1;", ".entry next(", "max.s32 %r3, %r1, %r2;"]), None);
    }
}
