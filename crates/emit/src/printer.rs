//! The printer's state, and the text that precedes the routines.

use rustc_hash::FxHashSet;
use warpwright_ir::{AddressSpace, Diagnostic, Name, NameMap, Result, Scalar, Scope, Target, Type};
use warpwright_lower::{Program, Stmt};

use crate::Form;
use crate::dialect::Dialect;
use crate::gang::Gang;
use crate::names::Names;

pub(crate) struct Printer<'p> {
    pub program: &'p Program,
    pub dialect: &'static Dialect,
    pub form: Form,
    pub names: Names<'p>,
    /// The elements' type and the space of each array, and the type of each parameter.
    pub declared: NameMap<(Type, AddressSpace)>,
    /// The text being printed, and how many blocks are open in it.
    pub out: String,
    pub depth: usize,
    /// Whether lanes pass values to each other through global memory.
    pub lanes_share_arrays: bool,
    /// The spelled type of each variable that holds part of a large expression in this routine.
    pub partials: Vec<String>,
    /// How many calls are open around what is being printed.
    pub open_calls: usize,
    pub gang: Gang,
    pub support: Support,
    preambles: Vec<&'p str>,
    refusal: Option<Diagnostic>,
}

/// What the routines need before them.
#[derive(Default)]
pub(crate) struct Support {
    /// Lines for the preprocessor.
    directives: Vec<&'static str>,
    /// Types and functions, each after those that it uses.
    definitions: String,
    defined: FxHashSet<(&'static str, Type, bool)>,
    uses_float64: bool,
}

impl<'p> Printer<'p> {
    pub fn new(program: &'p Program, form: Form) -> Printer<'p> {
        let dialect = Dialect::of(program.target);
        Printer {
            program,
            dialect,
            form,
            names: Names::new(program, dialect),
            declared: NameMap::default(),
            out: String::new(),
            depth: 0,
            lanes_share_arrays: has_global_fence(program),
            partials: Vec::new(),
            open_calls: 0,
            gang: Gang::default(),
            support: Support::default(),
            preambles: Vec::new(),
            refusal: None,
        }
    }

    /// Turns to the next program of the file.
    pub fn start(&mut self, program: &'p Program) {
        self.program = program;
        self.lanes_share_arrays = has_global_fence(program);
        self.names.start(program);
        self.declared.clear();
        let known = self.preambles.len();
        for preamble in &program.preambles {
            if !self.preambles[..known].contains(&preamble.code.as_str()) {
                self.preambles.push(&preamble.code);
            }
        }
    }

    pub fn into_preamble(mut self, tables: &str) -> Result<String> {
        if !self.preambles.is_empty() {
            self.allow_users_text();
        }
        if self.support.uses_float64 && self.program.target == Target::OpenCl {
            self.directive("#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n");
        }
        let (mut directives, mut text) = (self.support.directives.concat(), String::new());
        directives
            .extend(self.names.possible_macros.iter().flat_map(|name| ["#undef ", name, "\n"]));
        let users = self.preambles.iter().copied();
        for part in [&directives, &self.support.definitions]
            .map(String::as_str)
            .into_iter()
            .chain(users)
            .chain([tables])
        {
            if !part.trim().is_empty() {
                text.extend([part.trim_start_matches('\n').trim_end(), "\n\n"]);
            }
        }
        self.refusal.map_or(Ok(text), Err)
    }

    /// Printing goes on after a refusal; the first one is reported at the end.
    #[cold]
    pub fn refuse(&mut self, error: Diagnostic) {
        self.refusal.get_or_insert(error);
    }

    pub fn directive(&mut self, lines: &'static str) {
        if !lines.is_empty() && !self.support.directives.contains(&lines) {
            self.support.directives.push(lines);
        }
    }

    /// Users' text expects the standard library.
    pub fn allow_users_text(&mut self) {
        self.directive(self.dialect.standard_headers);
    }

    #[inline]
    pub fn note_type(&mut self, ty: Type) {
        self.support.uses_float64 |=
            matches!(ty.element(), Some(Scalar::Float64 | Scalar::Complex128));
    }

    /// Puts what `print` prints before the routines, unless `label` is already there for `ty`.
    pub fn define(&mut self, label: &'static str, ty: Type, print: impl FnOnce(&mut Self)) {
        if self.support.defined.insert((label, ty, self.gang.is_varying)) {
            let mut text = self.text(print);
            // Users join the code of several kernels in one file.
            if self.form == Form::Standalone && self.is_on_cpu() && !text.is_empty() {
                let name = self.text(|printer| printer.put_helper_name(label, ty));
                text = format!("#ifndef {name}_defined\n#define {name}_defined\n{text}#endif\n");
            }
            self.support
                .definitions
                .extend([text.as_str(), if text.is_empty() { "" } else { "\n" }]);
        }
    }

    /// What `print` prints, apart from the text in progress.
    pub fn text(&mut self, print: impl FnOnce(&mut Self)) -> String {
        let outer = (std::mem::take(&mut self.out), std::mem::take(&mut self.depth));
        print(self);
        self.depth = outer.1;
        std::mem::replace(&mut self.out, outer.0)
    }

    #[inline]
    pub fn put(&mut self, text: &str) {
        self.out.push_str(text);
    }

    #[inline]
    pub fn put_all<const N: usize>(&mut self, texts: [&str; N]) {
        texts.into_iter().for_each(|text| self.put(text));
    }

    pub fn put_number(&mut self, number: impl itoa::Integer) {
        self.out.push_str(itoa::Buffer::new().format(number));
    }

    pub fn put_name(&mut self, name: Name) {
        let spelling = self.names.spelling(name);
        self.put(spelling);
    }

    /// Prints the items with commas between them.
    pub fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut print: impl FnMut(&mut Self, T),
    ) {
        for (position, item) in items.into_iter().enumerate() {
            self.put(if position == 0 { "" } else { ", " });
            print(self, item);
        }
    }

    /// Prints an item of a list, on a new line if the one that began at `line_start` would get too long.
    pub fn wrapping(&mut self, line_start: &mut usize, print: impl FnOnce(&mut Self)) {
        const LINE_LENGTH: usize = 96;
        let start = self.out.len();
        print(self);
        if self.out.len() > *line_start + LINE_LENGTH && self.out[..start].ends_with(", ") {
            self.out.replace_range(start - 1..start, "\n    ");
            *line_start = start;
        }
    }

    pub fn indent(&mut self) {
        (0..self.depth).for_each(|_| self.put("  "));
    }

    pub fn line<const N: usize>(&mut self, texts: [&str; N]) {
        self.indent();
        self.put_all(texts);
        self.put("\n");
    }

    /// Prints `{`, the lines that `print` prints, and `}`.
    pub fn braces(&mut self, print: impl FnOnce(&mut Self)) {
        self.put("{\n");
        self.depth += 1;
        print(self);
        self.depth -= 1;
        self.indent();
        self.put("}");
    }

    /// Braces that end their line.
    pub fn block(&mut self, print: impl FnOnce(&mut Self)) {
        self.braces(print);
        self.put("\n");
    }
}

fn has_global_fence(program: &Program) -> bool {
    let mut found = false;
    for stmt in program.routines.iter().flat_map(|routine| &routine.body) {
        stmt.for_each(&mut |stmt| {
            found |= matches!(stmt, Stmt::Barrier { memory: Scope::Global, .. })
        });
    }
    found
}
