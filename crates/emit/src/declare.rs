//! Parameters, variables and tables.

use warpwright_ir::{AddressSpace, ArrayKind, HostArray, Name, Scalar, Target, Type};
use warpwright_lower::{Declaration, Parameter, Storage};

use crate::printer::Printer;
use crate::value::Precedence::Product;

impl Printer<'_> {
    pub fn tables(&mut self) {
        for table in &self.program.tables {
            self.names.add_table(table.name);
            self.declaration(table, self.dialect.table);
        }
    }

    pub fn parameter(&mut self, parameter: &Parameter) {
        match parameter.array {
            Some(ArrayKind::Image) if self.program.target == Target::OpenCl => {
                self.put(if parameter.is_written {
                    "__write_only image"
                } else {
                    "__read_only image"
                });
                self.put_number(parameter.image_rank);
                self.put("d_t ");
            }
            array => {
                self.parameter_type(parameter);
                self.put(match array {
                    None => " const ",
                    // A compiler may move an access through a restricted pointer across a barrier.
                    Some(_) if parameter.is_written && self.lanes_share_arrays => "",
                    Some(_) => self.dialect.restrict,
                });
            }
        }
        self.put_name(parameter.name);
    }

    /// The type of a value, or that of a pointer up to its `*`.
    pub fn parameter_type(&mut self, parameter: &Parameter) {
        let space =
            if parameter.array.is_some() { AddressSpace::Global } else { AddressSpace::Private };
        self.declared.insert(parameter.name, (parameter.ty, space));
        let Some(kind) = parameter.array else { return self.put_type(parameter.ty) };
        let is_constant = kind == ArrayKind::Constant && !parameter.is_written;
        self.put(self.dialect.pointers[if is_constant { 2 } else { 1 }]);
        // ISPC takes no `const` after the type in a cast.
        let [before, after] = match (parameter.is_written, self.program.target) {
            (true, _) => ["", " *"],
            (false, Target::Ispc) => ["const ", " *"],
            (false, _) => ["", " const *"],
        };
        self.put(before);
        self.put_type(parameter.ty);
        self.put(after);
    }

    pub fn pointer_qualifier(&self, space: AddressSpace) -> &'static str {
        match space {
            AddressSpace::Private => "",
            AddressSpace::Local => self.dialect.pointers[0],
            AddressSpace::Global => self.dialect.pointers[1],
        }
    }

    /// Declares scalars of one type that follow each other on shared lines.
    pub fn declarations(&mut self, declarations: &[Declaration]) {
        const ON_ONE_LINE: usize = 10;
        let is_plain = |declaration: &Declaration| {
            let Declaration { length, space, alignment, storage, ty, .. } = declaration;
            (length, space, alignment, storage)
                == (&None, &AddressSpace::Private, &None, &Storage::Own)
                && !matches!(ty, Type::Opaque(_))
        };
        for run in declarations
            .chunk_by(|a, b| a.ty == b.ty && is_plain(a) && is_plain(b))
            .flat_map(|run| run.chunks(ON_ONE_LINE))
        {
            if let [only] = run {
                self.declaration(
                    only,
                    if only.space == AddressSpace::Local { self.dialect.local } else { "" },
                );
                continue;
            }
            self.indent();
            self.put_type(run[0].ty);
            self.put(" ");
            self.list(run, |printer, declaration| printer.put_name(declaration.name));
            self.put(";\n");
        }
    }

    pub fn declare_own(&mut self, ty: Type, name: &str) {
        self.indent();
        self.put_type(ty);
        self.put_all([" ", name, ";\n"]);
    }

    fn declaration(&mut self, declaration: &Declaration, qualifier: &str) {
        self.declared.insert(declaration.name, (declaration.ty, declaration.space));
        self.indent();
        match &declaration.storage {
            Storage::Own => self.variable(declaration, qualifier, None),
            Storage::Initialized(values) => self.variable(declaration, qualifier, Some(values)),
            Storage::Alias(base) => self.alias(declaration, *base),
            Storage::Scratch(offset) => {
                let ty = self.type_text(declaration.ty);
                let name = self.names.spelling(declaration.name);
                self.put_all([
                    &ty,
                    " *",
                    // On a GPU, other lanes write to it too.
                    if self.is_on_cpu() { self.dialect.restrict } else { "const " },
                    name,
                    " = (",
                    &ty,
                    " *) (ww_scratch + ",
                ]);
                self.host_value(offset, Scalar::Int64, Product);
                self.put(")");
            }
        }
        self.put(";\n");
    }

    fn variable(&mut self, declaration: &Declaration, qualifier: &str, values: Option<&HostArray>) {
        self.put(qualifier);
        self.put_type(declaration.ty);
        self.put(" ");
        self.put_name(declaration.name);
        if let Some(length) = &declaration.length {
            // C has no empty arrays.
            let length = self.at_least(length, 1);
            self.put_all(["[", &length, "]"]);
        }
        if let Some(alignment) =
            declaration.alignment.filter(|_| self.program.target != Target::Ispc)
        {
            self.put_all([" __attribute__((aligned(", &alignment.to_string(), ")))"]);
        }
        if let Some(values) = values {
            self.put(" = ");
            match declaration.length {
                Some(_) => self.initializers(values.dtype, &values.bytes),
                None => self.initializer(values.dtype, &values.bytes),
            }
        }
    }

    /// A compiler may reorder accesses of different types unless it is told that they can overlap.
    fn alias(&mut self, declaration: &Declaration, base: Name) {
        let mut ty = self.type_text(declaration.ty);
        let is_retyped =
            self.declared.get(&base).is_some_and(|&(stored, _)| stored != declaration.ty);
        if is_retyped && matches!(self.program.target, Target::C | Target::OpenCl) {
            let shared = self.text(|printer| printer.put_helper_name("shared", declaration.ty));
            self.define("shared", declaration.ty, |printer| {
                printer.line(["typedef ", &ty, " __attribute__((may_alias)) ", &shared, ";"])
            });
            ty = shared;
        }
        let space = self.pointer_qualifier(declaration.space);
        let [name, base] = [declaration.name, base].map(|name| self.names.spelling(name));
        self.put_all([
            space,
            &ty,
            " *",
            self.dialect.uniform,
            "const ",
            name,
            " = (",
            space,
            &ty,
            " *) &",
            base,
            "[0]",
        ]);
    }
}
