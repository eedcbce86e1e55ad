//! A vector at an aligned address, which a GPU moves in one instruction for each 16 bytes.

use warpwright_ir::typed::Value;
use warpwright_ir::{AddressSpace, Type};

use crate::printer::Printer;
use crate::value::Precedence::Any;

const WIDEST_ACCESS: usize = 16;

impl Printer<'_> {
    pub fn load_aligned(&mut self, elements: &Value) {
        self.put_repacking("unpack", elements.ty);
        self.put("(");
        self.as_words(elements, "const ");
        self.put(")");
    }

    pub fn store_aligned(&mut self, elements: &Value, value: &Value) {
        self.indent();
        self.as_words(elements, "");
        self.put(" = ");
        self.put_repacking("pack", elements.ty);
        self.put("(");
        self.value(value, Any);
        self.put(");\n");
    }

    /// `*(words *) (array + position)`
    fn as_words(&mut self, elements: &Value, qualifier: &str) {
        let words = self.words_type(elements.ty);
        self.through_pointer(&format!("{qualifier}{words}"), elements);
    }

    /// The integer of type `ty` whose bits start at `element`.
    pub fn load_bits(&mut self, ty: Type, element: &Value) {
        let ty = self.type_text(ty);
        self.through_pointer(&format!("const {ty}"), element);
    }

    fn through_pointer(&mut self, ty: &str, elements: &Value) {
        let Some(array) = elements.own_name() else { return };
        let space = self.declared.get(&array).map_or(AddressSpace::Global, |&(_, space)| space);
        self.put_all(["*(", self.pointer_qualifier(space), ty, " *) ("]);
        self.address(array, &elements.args[0]);
        self.put(")");
    }

    /// The name of a type that holds the bytes of `ty` in the target's own aligned vectors.
    fn words_type(&mut self, ty: Type) -> String {
        let name = self.text(|printer| printer.put_helper_name("words", ty));
        let (word, count) = match ty.size().unwrap_or(WIDEST_ACCESS) {
            4 => ("ushort2", 1),
            8 => ("uint2", 1),
            size => ("uint4", size / WIDEST_ACCESS),
        };
        self.define("words", ty, |printer| {
            printer.line([&format!("typedef struct {{ {word} words[{count}]; }} {name};")]);
        });
        name
    }

    /// Prints the name of the function that turns a vector into words (`pack`), or back.
    fn put_repacking(&mut self, label: &'static str, ty: Type) {
        let name = self.text(|printer| printer.put_helper_name(label, ty));
        let (vector, words) = (self.type_text(ty), self.words_type(ty));
        let (from, to) = if label == "pack" { (vector, words) } else { (words, vector) };
        self.define(label, ty, |printer| {
            let body = format!("union {{ {from} from; {to} to; }} both = {{a}}; return both.to;");
            printer.line([printer.dialect.inline, &format!("{to} {name}({from} a) {{ {body} }}")]);
        });
        self.put(&name);
    }
}
