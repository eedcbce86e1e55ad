//! What the metadata tells: the line of each instruction, and the types of a kernel's parameters.

use super::tokens::Token::{self, Metadata, Sign, Text, Word};
use super::tokens::{tokens, unescaped};
use super::{Function, Instruction, Module, Type};
use crate::{
    Element, Error, Field, Number, Parameter, Place, Result, Signature, Space, unsupported,
};

/// The most runs of numbers in one struct.
const MOST_FIELDS: usize = 1 << 16;

/// One line of metadata.
#[derive(Clone, Copy)]
struct Node<'m, 't> {
    module: &'m Module<'t>,
    line: &'t str,
}

impl<'t> Module<'t> {
    /// An instruction without a line has that of its function's heading.
    pub fn place(&self, function: &Function<'_>, instruction: &Instruction<'_>) -> Place {
        let place = |line: Node<'_, 't>, scope: Node<'_, 't>| {
            let file = scope.child("file")?.text("filename")?;
            Some(Place { file, line: line.number("line").filter(|&line| line > 0)? as u32 })
        };
        let own = || {
            let location = self.node(instruction.location?)?;
            place(location, location.child("scope")?)
        };
        let heading = || self.attached(function, "dbg").and_then(|node| place(node, node));
        own().or_else(heading).unwrap_or(Place { file: String::new(), line: 0 })
    }

    pub fn signature(&self, kernel: &Function<'_>) -> Result<Signature> {
        let texts = |kind| self.attached(kernel, kind).map(Node::texts).unwrap_or_default();
        let (type_names, qualifiers) = (texts("kernel_arg_type"), texts("kernel_arg_type_qual"));
        let types = self.attached(kernel, "dbg").and_then(|it| it.child("type")?.child("types"));
        let described = texts("kernel_arg_name").into_iter().zip(type_names).zip(qualifiers);
        let described = described.zip(types.map(Node::children).unwrap_or_default());
        let mut parameters = Vec::new();
        for (operand, (((name, type_name), qualifiers), ty)) in
            kernel.parameters.iter().zip(described)
        {
            let (space, ty) = match operand.ty {
                Type::Opaque => {
                    return unsupported(format!("images and samplers, such as `{name}`"));
                }
                Type::Pointer(space) if operand.copied.is_none() => {
                    (space, ty.plain().and_then(|pointer| pointer.child("baseType")))
                }
                _ => (Space::Private, Some(ty)),
            };
            let element = element(ty.and_then(Node::plain))?;
            let is_const = qualifiers.contains("const");
            parameters.push(Parameter { name, type_name, space, is_const, element });
        }
        if parameters.len() != kernel.parameters.len() {
            return unsupported("this clang's description of the kernel's parameters");
        }
        let required_group = self.attached(kernel, "reqd_work_group_size").and_then(|node| {
            let words = tokens(node.line).filter_map(number);
            words.collect::<Vec<u64>>().try_into().ok()
        });
        Ok(Signature { kernel: unescaped(kernel.name), parameters, required_group })
    }

    fn attached(&self, function: &Function<'_>, kind: &str) -> Option<Node<'_, 't>> {
        self.node(function.attachments.get(kind)?)
    }

    fn node(&self, name: &str) -> Option<Node<'_, 't>> {
        Some(Node { module: self, line: self.metadata.get(name)? })
    }
}

/// `void`, and a struct that is only declared, are taken for bytes.
fn element(ty: Option<Node<'_, '_>>) -> Result<Element> {
    let Some(ty) = ty.filter(|ty| ty.bytes() > 0) else {
        return Ok(Element::of(Number::Unsigned(1), 1));
    };
    let mut fields = Vec::new();
    add_fields(ty, String::new(), 0, &mut fields)?;
    Ok(Element { bytes: ty.bytes(), fields })
}

fn add_fields(ty: Node<'_, '_>, path: String, offset: usize, into: &mut Vec<Field>) -> Result<()> {
    if into.len() > MOST_FIELDS {
        return unsupported(format!("a struct of more than {MOST_FIELDS} members"));
    }
    let unknown = || Error::Unsupported(format!("the type `{}`", ty.line));
    let members = ty.child("elements").map(Node::children).unwrap_or_default();
    match ty.word("tag") {
        Some(tag @ ("DW_TAG_structure_type" | "DW_TAG_union_type")) => {
            let used = if tag == "DW_TAG_union_type" { 1 } else { members.len() };
            for member in members.into_iter().take(used) {
                let name = member.text("name").map(|name| format!(".{name}")).unwrap_or_default();
                let offset = offset + member.number("offset").unwrap_or(0) as usize / 8;
                let ty = member.base().ok_or_else(unknown)?;
                add_fields(ty, format!("{path}{name}"), offset, into)?;
            }
        }
        Some("DW_TAG_array_type") => {
            let lengths = members.iter().map(|range| range.number("count").unwrap_or(0) as usize);
            let (count, item) = (lengths.product(), ty.base().ok_or_else(unknown)?);
            match item.scalar() {
                Some(number) => into.push(Field { path, offset, number, count }),
                None => (0..count).try_for_each(|position| {
                    let offset = offset + position * item.bytes();
                    add_fields(item, format!("{path}[{position}]"), offset, into)
                })?,
            }
        }
        // A pointer inside a buffer stays null.
        Some("DW_TAG_pointer_type") => {}
        _ => into.push(Field { path, offset, number: ty.scalar().ok_or_else(unknown)?, count: 1 }),
    }
    Ok(())
}

impl<'m, 't> Node<'m, 't> {
    /// The type behind its typedefs and qualifiers, unless that is `void`.
    fn plain(self) -> Option<Self> {
        let wrappers =
            ["DW_TAG_typedef", "DW_TAG_const_type", "DW_TAG_volatile_type", "DW_TAG_restrict_type"];
        if self.word("tag").is_some_and(|tag| wrappers.contains(&tag)) {
            self.base()
        } else {
            Some(self)
        }
    }

    fn base(self) -> Option<Self> {
        self.child("baseType")?.plain()
    }

    fn bytes(self) -> usize {
        self.number("size").unwrap_or(0) as usize / 8
    }

    fn scalar(self) -> Option<Number> {
        if self.word("tag") == Some("DW_TAG_enumeration_type") {
            return self.base()?.scalar();
        }
        let number = match self.word("encoding")? {
            "DW_ATE_boolean" => Number::Bool,
            "DW_ATE_float" => Number::Float(self.bytes()),
            "DW_ATE_signed" | "DW_ATE_signed_char" => Number::Signed(self.bytes()),
            _ => Number::Unsigned(self.bytes()),
        };
        number.name().map(|_| number)
    }

    fn field(self, key: &str) -> Option<Token<'t>> {
        let mut rest = tokens(self.line).skip_while(|token| *token != Word(key)).skip(1);
        (rest.next()? == Sign(':')).then(|| rest.next())?
    }

    fn child(self, key: &str) -> Option<Self> {
        if let Metadata(name) = self.field(key)? { self.module.node(name) } else { None }
    }

    fn word(self, key: &str) -> Option<&'t str> {
        if let Word(word) = self.field(key)? { Some(word) } else { None }
    }

    fn number(self, key: &str) -> Option<u64> {
        number(self.field(key)?)
    }

    fn text(self, key: &str) -> Option<String> {
        text(self.field(key)?)
    }

    /// The nodes in a list.
    fn children(self) -> Vec<Self> {
        let child = |token| if let Metadata(name) = token { self.module.node(name) } else { None };
        tokens(self.line).skip(1).filter_map(child).collect()
    }

    /// The strings in a list.
    fn texts(self) -> Vec<String> {
        tokens(self.line).filter_map(text).collect()
    }
}

fn number(token: Token<'_>) -> Option<u64> {
    if let Word(digits) = token { digits.parse().ok() } else { None }
}

fn text(token: Token<'_>) -> Option<String> {
    if let Text(text) = token { Some(unescaped(text)) } else { None }
}
