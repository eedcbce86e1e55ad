//! Reading the texts of a specification.

use std::collections::BTreeMap;
use std::sync::Arc;

use warpwright_ir::{Diagnostic, Kernel, Name, Origin, Result, Source};

use super::arguments::parts;
use crate::parse::{Body, BodyReader, parse_assumptions, parse_domain};
use crate::{BodyItem, KernelSpec, TextOr};

/// Gives the kernel its domains and assumptions. Returns the names in each `[n, m] ->`.
pub(super) fn read_domains(kernel: &mut Kernel, spec: &mut KernelSpec) -> Result<Vec<Name>> {
    let (mut origins, mut parameters) = (Vec::<Origin>::new(), Vec::new());
    for given in std::mem::take(&mut spec.domains) {
        let (domain, origin) = match given {
            TextOr::Value(domain) => (domain, Origin::default()),
            TextOr::Text(source) => {
                let source = with_defines(source, &spec.defines);
                let listed = source
                    .text
                    .trim_start()
                    .strip_prefix('[')
                    .and_then(|open| open.split_once(']'));
                parameters.extend(listed.into_iter().flat_map(|(names, _)| parts(names)));
                (parse_domain(&source)?, Origin::new(&source, 0..source.text.len()))
            }
        };
        let declared = |&name| Some((name, kernel.domains.home(name)?));
        if let Some((name, home)) = domain.dims.iter().find_map(declared) {
            return Err(Diagnostic::error(format!("two domains declare the loop `{name}`"))
                .at(&origins[home].narrowed_to(&name), "first here")
                .at(&origin.narrowed_to(&name), "and again here")
                .help("to use it as a bound, leave it out of the second domain's brackets"));
        }
        kernel.domains.push(domain);
        origins.push(origin);
    }
    check_nesting(kernel, &origins)?;
    read_assumptions(kernel, spec)?;
    Ok(parameters)
}

fn read_assumptions(kernel: &mut Kernel, spec: &mut KernelSpec) -> Result<()> {
    match spec.assumptions.take() {
        None => return Ok(()),
        Some(TextOr::Value(set)) => kernel.assumptions = set.into(),
        Some(TextOr::Text(source)) => {
            kernel.assumptions = parse_assumptions(&with_defines(source, &spec.defines))?.into()
        }
    }
    match kernel.assumptions.names().into_iter().find(|&name| kernel.is_loop(name)) {
        None => Ok(()),
        Some(name) => Err(Diagnostic::error(format!("the assumptions mention the loop `{name}`"))
            .help("assumptions are about parameters; bound a loop in its domain")),
    }
}

/// Refuses domains that bound each other, so that none of them can be outermost.
fn check_nesting(kernel: &Kernel, origins: &[Origin]) -> Result<()> {
    let domains = &kernel.domains;
    if domains.len() < 2 {
        return Ok(());
    }
    let mut inner = vec![Vec::new(); domains.len()];
    let mut waiting = vec![0; domains.len()];
    for (position, domain) in domains.iter().enumerate() {
        domain.set.for_each_var(&mut |name| {
            if let Some(home) = domains.home(name).filter(|&home| home != position) {
                inner[home].push(position);
                waiting[position] += 1;
            }
        });
    }
    let mut ready: Vec<usize> = (0..domains.len()).filter(|&at| waiting[at] == 0).collect();
    while let Some(outer) = ready.pop() {
        for &position in &inner[outer] {
            waiting[position] -= 1;
            ready.extend((waiting[position] == 0).then_some(position));
        }
    }
    match waiting.iter().position(|&count| count > 0) {
        None => Ok(()),
        Some(stuck) => Err(Diagnostic::error(format!(
            "the domain {} is bounded by domains that bound each other",
            *domains[stuck]
        ))
        .at(&origins[stuck], "")
        .help("put loops that bound each other in one domain")),
    }
}

pub(super) fn read_body(spec: &mut KernelSpec) -> Result<Body> {
    let mut reader = BodyReader::default();
    for item in std::mem::take(&mut spec.body) {
        match item {
            BodyItem::Text(source) => reader.read(&with_defines(source, &spec.defines))?,
            BodyItem::Statement(draft) => reader.add(*draft),
            BodyItem::Rule(name, rule) => reader.body.rules.push((name, rule, Origin::default())),
        }
    }
    reader.finish()
}

/// The text with each defined `WORD` and `${WORD}` replaced.
fn with_defines(source: Arc<Source>, defines: &BTreeMap<String, String>) -> Arc<Source> {
    if defines.is_empty() {
        return source;
    }
    let ends_word = |c: char| !c.is_alphanumeric() && c != '_';
    let (mut text, mut rest) = (String::new(), &source.text[..]);
    while let Some(first) = rest.chars().next() {
        let braced = rest.strip_prefix("${").and_then(|open| open.split_once('}'));
        let length = rest.find(ends_word).unwrap_or(rest.len()).max(first.len_utf8());
        let (word, after) =
            braced.filter(|(word, _)| defines.contains_key(*word)).unwrap_or(rest.split_at(length));
        text += defines.get(word).map_or(word, String::as_str);
        rest = after;
    }
    Arc::new(Source { name: source.name.clone(), first_line: source.first_line, text })
}
