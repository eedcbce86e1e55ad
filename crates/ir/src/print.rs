//! Kernels as text for people to read. Statements and rules print in the kernel language.

use std::fmt::{self, Display, Formatter};

use crate::{
    Action, AddressSpace, ArrayKind, Atomicity, AxisTag, Callable, Diagnostic, Expr, Item, Kernel,
    Name, NameMap, Offset, Order, Result, Role, Rule, Shape, Statement, SyncScope, Unit, Variable,
};

const RULE: &str = "---------------------------------------------------------------------------";

/// A part of a kernel's listing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Section {
    Name,
    Arguments,
    Domains,
    Tags,
    Variables,
    Rules,
    Instructions,
    Dependencies,
    Linearization,
}

/// Each section with its name, its letter and its heading.
const SECTIONS: [(Section, &str, char, &str); 9] = [
    (Section::Name, "name", 'n', "KERNEL:"),
    (Section::Arguments, "arguments", 'a', "ARGUMENTS:"),
    (Section::Domains, "domains", 'd', "DOMAINS:"),
    (Section::Tags, "tags", 't', "INAME TAGS:"),
    (Section::Variables, "variables", 'v', "TEMPORARIES:"),
    (Section::Rules, "rules", 'r', "SUBSTITUTION RULES:"),
    (Section::Instructions, "instructions", 'i', "INSTRUCTIONS:"),
    (Section::Dependencies, "dependencies", 'D', "DEPENDENCIES:"),
    (Section::Linearization, "linearization", 'l', "LINEARIZATION:"),
];

impl Section {
    /// The sections that `text` lists: names with commas between them, or their letters in a row.
    pub fn parse_list(text: &str) -> Result<Vec<Section>> {
        let mut sections = Vec::new();
        for word in text.split(',').map(str::trim) {
            let lettered = |letter| SECTIONS.iter().find(|row| row.2 == letter).map(|row| row.0);
            let named = SECTIONS.iter().find(|row| row.1.eq_ignore_ascii_case(word));
            let found =
                named.map(|row| vec![row.0]).or_else(|| word.chars().map(lettered).collect());
            let names = SECTIONS.map(|row| Name::new(row.1));
            sections.extend(found.ok_or_else(|| Diagnostic::unknown("section", word, names))?);
        }
        Ok(sections)
    }
}

/// How to list a kernel. By default, as [`Display`] does.
#[derive(Clone, Debug)]
pub struct Listing {
    /// What to show. Sections that would be empty are left out.
    pub sections: Vec<Section>,
    /// Whether a line stands between sections.
    pub separators: bool,
    /// Whether sections have headings.
    pub labels: bool,
}

/// All but the dependencies, which the statements show.
impl Default for Listing {
    fn default() -> Listing {
        let all = SECTIONS.iter().map(|row| row.0);
        let sections = all.filter(|&section| section != Section::Dependencies).collect();
        Listing { sections, separators: true, labels: true }
    }
}

impl Listing {
    /// The text for `kernel`.
    pub fn of(&self, kernel: &Kernel) -> String {
        let mut lines: Vec<String> = Vec::new();
        let separator = || self.separators.then(|| RULE.to_owned());
        for &(section, .., heading) in SECTIONS.iter().filter(|row| self.sections.contains(&row.0))
        {
            let mut body = section_lines(kernel, section);
            if !body.is_empty() {
                lines.extend(separator());
                match section {
                    _ if !self.labels => {}
                    Section::Name => body[0] = format!("{heading} {}", body[0]),
                    _ => lines.push(heading.into()),
                }
                lines.append(&mut body);
            }
        }
        lines.extend(separator());
        lines.join("\n")
    }
}

fn section_lines(kernel: &Kernel, section: Section) -> Vec<String> {
    match section {
        Section::Name => vec![kernel.name.to_string()],
        Section::Arguments => kernel.args.iter().map(|arg| arg.to_string()).collect(),
        Section::Domains => {
            let assumed = (!kernel.assumptions.is_universe())
                .then(|| format!("assuming {}", *kernel.assumptions));
            kernel.domains.iter().map(|domain| domain.to_string()).chain(assumed).collect()
        }
        Section::Tags => loop_lines(kernel),
        Section::Variables => {
            kernel.temporaries.iter().map(|variable| variable.to_string()).collect()
        }
        Section::Rules => kernel.rules.iter().map(|(name, rule)| rule.definition(*name)).collect(),
        Section::Instructions => statement_lines(kernel),
        Section::Dependencies => {
            let waiting =
                kernel.statements.iter().filter(|statement| !statement.depends_on.is_empty());
            waiting.map(|statement| format!("{}: {}", statement.id, statement.depends_on)).collect()
        }
        Section::Linearization => item_lines(kernel),
    }
}

fn loop_lines(kernel: &Kernel) -> Vec<String> {
    let line = |name: Name| {
        let entry = kernel.loops.get(&name).cloned().unwrap_or_default();
        let mut parts = vec![entry.tag.map_or("None".into(), |tag| tag.to_string())];
        parts.extend(entry.tags.iter().map(ToString::to_string));
        parts.extend((entry.slabs != (0, 0)).then(|| format!("slabs {:?}", entry.slabs)));
        format!("{name}: {}", parts.join(", "))
    };
    let priorities =
        kernel.priorities.iter().map(|order| format!("priority: {}", joined(order, ", ")));
    kernel.domains.loops().map(line).chain(priorities).collect()
}

/// The statements in order, with neighbours sharing `for` blocks.
fn statement_lines(kernel: &Kernel) -> Vec<String> {
    let declared: NameMap<usize> = kernel.domains.loops().zip(0..).collect();
    let (mut lines, mut open) = (Vec::new(), Vec::<Name>::new());
    let close = |lines: &mut Vec<String>, open: &mut Vec<Name>, kept: usize| {
        lines.extend((kept..open.len()).rev().map(|depth| indented(depth, "end")));
        open.truncate(kept);
    };
    for statement in kernel.statements.iter() {
        let kept = open.iter().take_while(|&&name| statement.within.contains(name)).count();
        close(&mut lines, &mut open, kept);
        let mut entered: Vec<Name> =
            statement.within.iter().filter(|name| !open.contains(name)).collect();
        let written =
            |name: &Name| statement.written_nest.iter().position(|written| written.name == *name);
        entered.sort_by_key(|name| (written(name).unwrap_or(usize::MAX), declared.get(name)));
        for name in entered {
            lines.push(indented(open.len(), format_args!("for {name}")));
            open.push(name);
        }
        lines.push(indented(open.len(), statement.text(false)));
    }
    close(&mut lines, &mut open, 0);
    lines
}

fn item_lines(kernel: &Kernel) -> Vec<String> {
    let Some(items) = &kernel.linearization else { return Vec::new() };
    let (positions, mut depth) = (kernel.statement_positions(), 0usize);
    let line = |item: &Item| {
        let text = match item {
            Item::Call(name) => format!("CALL KERNEL {name}"),
            Item::Return(name) => format!("RETURN FROM KERNEL {name}"),
            Item::Enter(name) => format!("for {name}"),
            Item::Leave(name) => format!("end {name}"),
            Item::Run(id) => match positions.get(id) {
                Some(&position) => format!("{}  {{id={id}}}", kernel.statements[position].action),
                None => id.to_string(),
            },
            Item::Barrier(barrier) => {
                format!("... {} barrier  # {}", barrier.sync, barrier.comment)
            }
        };
        depth = depth.saturating_sub(matches!(item, Item::Return(_) | Item::Leave(_)).into());
        let line = indented(depth, text);
        depth += usize::from(matches!(item, Item::Call(_) | Item::Enter(_)));
        line
    };
    items.iter().map(line).collect()
}

fn indented(depth: usize, text: impl Display) -> String {
    format!("{:1$}{text}", "", 2 * depth)
}

fn joined(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

impl Rule {
    /// The line that defines it as `name`.
    pub fn definition(&self, name: Name) -> String {
        match &self.parameters[..] {
            [] => format!("{name} := {}", self.body),
            parameters => format!("{name}({}) := {}", joined(parameters, ", "), self.body),
        }
    }
}

impl Statement {
    /// The action and its attributes.
    fn text(&self, with_loops: bool) -> String {
        let waiver = |(id, scope): &(Name, SyncScope)| match scope {
            SyncScope::Local => format!("{id}@local"),
            SyncScope::Global => format!("{id}@global"),
            SyncScope::Any => format!("{id}@any"),
        };
        let lists = [
            ("id", self.id.to_string()),
            ("inames", if with_loops { joined(&self.within, ":") } else { String::new() }),
            ("if", joined(&self.predicates, ":")),
            ("dep", joined(&self.depends_on, ":")),
            ("no_sync_with", joined(self.no_sync_with.iter().map(waiver), ":")),
            ("groups", joined(&self.groups, ":")),
            ("conflicts", joined(&self.conflicts_with_groups, ":")),
            ("priority", joined((self.priority != 0).then_some(self.priority), "")),
            ("tags", joined(self.tags.iter(), ":")),
        ];
        let lists = lists.iter().filter(|(_, list)| !list.is_empty());
        let special = match self.action {
            Action::Assign { atomicity: Some(Atomicity::Update), .. } => Some("atomic".into()),
            Action::Assign { atomicity: Some(Atomicity::Init), .. } => Some("atomic=init".into()),
            Action::Barrier { sync, memory } if sync != memory => {
                Some(format!("mem_kind={memory}"))
            }
            _ => None,
        };
        let attributes = lists.map(|(key, list)| format!("{key}={list}")).chain(special);
        format!("{}  {{{}}}", self.action, joined(attributes, ", "))
    }
}

impl Display for Statement {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text(true))
    }
}

impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&Listing::default().of(self))
    }
}

impl Display for Unit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let text = |(name, callable): (&Name, &Callable)| match callable {
            Callable::Kernel(kernel) => kernel.to_string(),
            Callable::Function(_) => format!("FUNCTION: {name}"),
        };
        f.write_str(&joined(self.callables.iter().map(text), "\n"))
    }
}

/// One line: its name, sort, type and shape, and whatever else is not the default.
impl Display for Variable {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let sort = match self.role {
            Role::Value { .. } => "value",
            Role::Temporary(_) => "temporary",
            Role::Array { kind: ArrayKind::Constant, .. } => "constant array",
            Role::Array { kind: ArrayKind::Image, .. } => "image",
            Role::Array { .. } => "array",
        };
        let direction = match (self.is_input() && !self.is_value(), self.is_output()) {
            (true, true) => "input and output ",
            (true, false) => "input ",
            (false, true) => "output ",
            (false, false) => "",
        };
        let dtype = self.dtype.map_or("auto".into(), |dtype| dtype.to_string());
        write!(f, "{}: {direction}{sort}, type: {dtype}", self.name)?;
        if !self.is_value() {
            self.storage().iter().try_for_each(|part| write!(f, ", {part}"))?;
        }
        if self.tags.is_empty() {
            Ok(())
        } else {
            write!(f, ", tags: {}", joined(self.tags.iter(), ":"))
        }
    }
}

impl Variable {
    fn storage(&self) -> Vec<String> {
        let list = |key: &str, items: &[Expr]| format!("{key}: ({})", joined(items, ", "));
        let temporary = self.as_temporary().cloned().unwrap_or_default();
        let parts = [
            Some(format!("shape: {}", self.shape)),
            self.axis_names.as_ref().map(|names| format!("axes: ({})", joined(names, ", "))),
            self.axes.as_ref().map(|tags| format!("dim_tags: ({})", joined(tags, ", "))),
            (self.axes.is_none() && self.order == Order::F).then(|| "order: F".into()),
            match &self.offset {
                Offset::At(Expr::Int(0)) => None,
                Offset::At(offset) => Some(format!("offset: {offset}")),
                Offset::Auto => Some("offset: auto".into()),
            },
            temporary.base_indices.map(|bases| list("base_indices", &bases)),
            temporary.storage_shape.map(|lengths| list("storage_shape", &lengths)),
            temporary.base_storage.map(|storage| format!("base_storage: {storage}")),
            self.space.map(|space| format!("aspace: {space}")),
            self.alignment.map(|bytes| format!("alignment: {bytes}")),
            temporary.initializer.map(|_| "initialized".into()),
            temporary.read_only.then(|| "read-only".into()),
            self.for_atomic.then(|| "atomic".into()),
        ];
        parts.into_iter().flatten().collect()
    }
}

impl Display for Shape {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let length = |length: &Option<Expr>| length.as_ref().map_or("None".into(), Expr::to_string);
        match self {
            Shape::Unknown => f.write_str("None"),
            Shape::Auto => f.write_str("auto"),
            Shape::Known(axes) => write!(f, "({})", joined(axes.iter().map(length), ", ")),
        }
    }
}

impl Display for AxisTag {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            AxisTag::Nested { level, pad_to: None } => write!(f, "N{level}"),
            AxisTag::Nested { level, pad_to: Some(multiple) } => {
                write!(f, "N{level}(pad={multiple})")
            }
            AxisTag::Stride(stride) => write!(f, "stride:{stride}"),
            AxisTag::AutoStride => f.write_str("stride:auto"),
            AxisTag::Separate => f.write_str("sep"),
            AxisTag::Vector => f.write_str("vec"),
        }
    }
}

impl Display for AddressSpace {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            AddressSpace::Private => "private",
            AddressSpace::Local => "local",
            AddressSpace::Global => "global",
        })
    }
}
