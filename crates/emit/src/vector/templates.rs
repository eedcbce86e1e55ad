//! The functions on vectors that `vector.txt` holds, and shuffles.
//!
//! A template starts with `//# name`, and then its target if it suits only one, and `512` if it suits
//! only floats that fill so many bits. The first that suits is taken. The lanes of a
//! complex vector count as two real ones each. In its text:
//!
//! | | |
//! |---|---|
//! | `$V`, `$M`, `$N` | the vector, its mask, and the number of its lanes |
//! | `$S`, `$Z` | the type of a lane, and the complex type |
//! | `$B`, `$Y` | its bits; `256` if it has that many |
//! | `$F`, `$I` | the vectors of `float` and of `int` that are as long |
//! | `$P` | `ps` or `pd`, as x86 names the type of a lane |
//! | `$H` | a vector of as many halves |
//! | `$Q` | the address space |
//! | `$name`, `$self` | the function `name` on this vector, and the function itself |
//! | `$.name` | the built-in function `name` on each real number in this vector |
//! | `$each{…}` | the text for each lane after the first, with its number for `@`, and in hex for `%` |

use std::fmt::Write;

use warpwright_ir::typed::{Builtin, Operation};
use warpwright_ir::{Name, Scalar, Target, Type};

use super::{parts_of, shape_of};
use crate::printer::Printer;
use crate::value::own_variable;

const TEMPLATES: &str = include_str!("../support/vector.txt");

impl Printer<'_> {
    /// Whether a template gives the function `label` on this target.
    pub(super) fn has_template(&self, label: &str, ty: Type) -> bool {
        find(label, self.program.target, ty).is_some()
    }

    /// Prints the name of the function `label` on the vector `ty`: a template's, or a shuffle.
    pub(super) fn put_vector_helper(&mut self, label: &'static str, ty: Type) {
        self.put_helper_for_space(label, "", ty);
    }

    /// The same for a function that takes a pointer, which OpenCL needs once for each address space.
    pub(super) fn put_helper_for_space(&mut self, label: &'static str, space: &str, ty: Type) {
        let own = match space.trim_matches(['_', ' ']) {
            "" => label,
            space => Name::from(format!("{label}_{space}")).as_str(),
        };
        self.define(own, ty, |printer| match find(label, printer.program.target, ty) {
            Some(template) => printer.expand_on_vector(template, own, space, ty),
            None => printer.define_shuffle(label, ty),
        });
        self.put_helper_name(own, ty);
    }

    fn expand_on_vector(&mut self, template: &'static str, own: &str, space: &str, ty: Type) {
        let (lane, lanes) = shape_of(parts_of(ty));
        let bits = 8 * lane.size() * usize::from(lanes);
        let mut pieces = template.split('$');
        self.put_all([self.dialect.inline, pieces.next().unwrap_or_default()]);
        for piece in pieces {
            let end = piece.find(|letter: char| !letter.is_ascii_lowercase() && letter != '_');
            let (word, mut rest) = piece.split_at(end.unwrap_or(piece.len()).max(1));
            match word {
                "V" => self.put_type(ty),
                "M" => self.put_type(mask_of(ty)),
                "N" => self.put_number(lanes),
                "S" => self.put_type(lane.into()),
                "Z" => self.put_type(shape_of(ty).0.into()),
                "B" => self.put_number(bits),
                "Y" => self.put(if bits == 256 { "256" } else { "" }),
                "F" => self.put_type(Type::Vector(Scalar::Float32, (bits / 32) as u8)),
                "I" => self.put_type(Type::Vector(Scalar::Int32, (bits / 32) as u8)),
                "P" => self.put(if lane == Scalar::Float32 { "ps" } else { "pd" }),
                "H" => self.put_type(Type::Vector(Scalar::UInt16, lanes)),
                "Q" => self.put(space),
                "self" => self.put_helper_name(own, ty),
                "." => {
                    let label;
                    (label, rest) = rest.split_at(rest.find('(').unwrap_or(0));
                    if let Some(function) = Builtin::from_name(label) {
                        let parts = [own_variable(parts_of(ty), "ww_a")];
                        self.put_vector_function(
                            label,
                            &Operation::Call(function),
                            parts_of(ty),
                            &parts,
                        );
                    }
                }
                "each" => {
                    let (text, after) = rest[1..].split_once('}').unwrap_or_default();
                    for number in 1..lanes {
                        let text = text.replace('@', &number.to_string());
                        self.put(&text.replace('%', &format!("{number:x}")));
                    }
                    rest = after;
                }
                function => self.put_helper_for_space(function, space, ty),
            }
            self.put(rest);
        }
        self.put("\n");
    }

    /// Defines a function that picks lanes from two vectors.
    fn define_shuffle(&mut self, label: &str, ty: Type) {
        let lanes = shape_of(parts_of(ty)).1;
        let sources = (0..lanes).map(|lane| source(label, lane, lanes, lanes / shape_of(ty).1));
        let (vector, inline) = (self.type_text(ty), self.dialect.inline);
        let name = self.text(|printer| printer.put_helper_name(label, ty));
        _ = writeln!(self.out, "{inline}{vector} {name}({vector} a, {vector} b)\n{{");
        if self.program.target == Target::OpenCl {
            let lane = |at: u8| format!("{}.s{:x}", if at < lanes { 'a' } else { 'b' }, at % lanes);
            let list = sources.map(lane).collect::<Vec<_>>().join(", ");
            _ = writeln!(self.out, "  return ({vector}) ({list});\n}}");
            return;
        }
        let list = sources.map(|at| at.to_string()).collect::<Vec<_>>().join(", ");
        let mask = self.type_text(mask_of(ty));
        _ = writeln!(
            self.out,
            "#ifdef __clang__\n  return __builtin_shufflevector(a, b, {list});\n\
             #else\n  return __builtin_shuffle(a, b, ({mask}) {{{list}}});\n#endif\n}}"
        );
    }
}

/// Where the shuffle `label` takes `lane` from, counting on from the first vector into the second.
/// An element takes `parts` lanes.
fn source(label: &str, lane: u8, lanes: u8, parts: u8) -> u8 {
    let (is_odd, part) = (lane % 2, lane % parts);
    match label {
        "reals" => lane - is_odd,
        "imags" => lane - is_odd + 1,
        "alternate" => lane + is_odd * lanes,
        "cross" => (lane ^ 1) + (1 - is_odd) * lanes,
        "evens" => 2 * lane - part,
        _ => 2 * lane - part + parts,
    }
}

/// The vector of signed integers with the lanes of `ty`.
pub(super) fn mask_of(ty: Type) -> Type {
    let (lane, lanes) = shape_of(parts_of(ty));
    let signed = [Scalar::Int8, Scalar::Int16, Scalar::Int32, Scalar::Int64];
    Type::Vector(signed[lane.size().ilog2() as usize], lanes)
}

fn find(label: &str, target: Target, ty: Type) -> Option<&'static str> {
    let is_widest = target == Target::C
        && matches!(ty, Type::Vector(Scalar::Float32, 16) | Type::Vector(Scalar::Float64, 8));
    let language = if target == Target::C { " C" } else { " OpenCL" };
    TEMPLATES.split("//# ").skip(1).find_map(|section| {
        let (targets, text) = section.strip_prefix(label)?.split_once('\n')?;
        (targets.is_empty() || targets == language || is_widest && targets == " C 512")
            .then(|| text.trim_end())
    })
}
