//! Reads numpy's subscripts, and gives each index its length.

use warpwright_ir::{Diagnostic, ErrorKind, Result};

/// numpy's limit too. Choosing an order takes time cubic in this.
const MOST_OPERANDS: usize = 64;

/// An index: a letter's code, or a higher number for an axis of the ellipsis.
pub(super) type Label = usize;

/// The label of the ellipsis's last axis. Those before it count upwards.
const ELLIPSIS: Label = 128;

/// An einsum with its ellipses spelled out.
pub(super) struct Notation {
    /// For each operand, the index of each axis. An axis that is broadcast has the length 1.
    pub inputs: Vec<Vec<Label>>,
    /// The indices that each operand really varies along, in order.
    pub moving: Vec<Vec<Label>>,
    pub output: Vec<Label>,
    /// By label.
    pub lengths: Vec<usize>,
}

impl Notation {
    pub fn parse(spec: &str, shapes: &[&[usize]]) -> Result<Notation> {
        Notation::read(&spec.replace(char::is_whitespace, ""), shapes)
            .map_err(|why| Diagnostic::new(ErrorKind::Value, format!("in `{spec}`, {why}")))
    }

    fn read(spec: &str, shapes: &[&[usize]]) -> Result<Notation, String> {
        let (inputs, output) = spec.split_once("->").map_or((spec, None), |(a, b)| (a, Some(b)));
        let texts: Vec<&str> = inputs.split(',').collect();
        if texts.len() != shapes.len() {
            return Err(format!(
                "there are subscripts for {} operands, but {} are given",
                texts.len(),
                shapes.len()
            ));
        } else if shapes.len() > MOST_OPERANDS {
            return Err(format!("there are more than {MOST_OPERANDS} operands"));
        }
        let inputs = texts.iter().zip(shapes).map(|(text, shape)| input_labels(text, shape.len()));
        let inputs: Vec<Vec<Label>> = inputs.collect::<Result<_, _>>()?;
        let all = inputs.concat();
        let broadcast =
            all.iter().max().map_or(0, |highest| (highest + 1).saturating_sub(ELLIPSIS));
        let output = match output {
            Some(text) => output_labels(text, &all, broadcast)?,
            None => {
                let is_single = |label: &Label| all.iter().filter(|&it| it == label).count() == 1;
                (ELLIPSIS..ELLIPSIS + broadcast)
                    .rev()
                    .chain((0..ELLIPSIS).filter(is_single))
                    .collect()
            }
        };
        let lengths = lengths(&inputs, shapes, ELLIPSIS + broadcast)?;
        let moving = inputs.iter().zip(shapes).map(|(labels, shape)| {
            let first_use =
                |axis: &usize| shape[*axis] != 1 && !labels[..*axis].contains(&labels[*axis]);
            (0..labels.len()).filter(first_use).map(|axis| labels[axis]).collect()
        });
        Ok(Notation { moving: moving.collect(), inputs, output, lengths })
    }
}

/// The letters before the ellipsis, and those after it if there is one.
fn letters(text: &str) -> Result<(Vec<Label>, Option<Vec<Label>>), String> {
    let read = |part: &str| -> Result<Vec<Label>, String> {
        let label = |c: char| match c {
            _ if c.is_ascii_alphabetic() => Ok(c as Label),
            '.' => Err(format!("`{text}` has a `.` that is not part of one `...`")),
            _ => Err(format!("`{c}` is not a letter")),
        };
        part.chars().map(label).collect()
    };
    match text.split_once("...") {
        Some((before, after)) => Ok((read(before)?, Some(read(after)?))),
        None => Ok((read(text)?, None)),
    }
}

fn spelled_out(before: Vec<Label>, axes: usize, after: Option<Vec<Label>>) -> Vec<Label> {
    before
        .into_iter()
        .chain((ELLIPSIS..ELLIPSIS + axes).rev())
        .chain(after.unwrap_or_default())
        .collect()
}

fn input_labels(text: &str, rank: usize) -> Result<Vec<Label>, String> {
    let (before, after) = letters(text)?;
    let named = before.len() + after.as_ref().map_or(0, Vec::len);
    if named > rank || after.is_none() && named < rank {
        return Err(format!("`{text}` names {named} axes, but its operand has {rank}"));
    }
    Ok(spelled_out(before, rank - named, after))
}

fn output_labels(text: &str, inputs: &[Label], broadcast: usize) -> Result<Vec<Label>, String> {
    let (before, after) = letters(text)?;
    if after.is_none() && broadcast > 0 {
        return Err("the operands' `...` stands for some axes, but the output has no `...`".into());
    }
    let output = spelled_out(before, broadcast, after);
    for (position, &label) in output.iter().enumerate() {
        if !inputs.contains(&label) {
            return Err(format!("the output's index {} is in no operand", describe(label)));
        } else if output[..position].contains(&label) {
            return Err(format!("the output has the index {} twice", describe(label)));
        }
    }
    Ok(output)
}

/// An axis of length 1 is broadcast against other operands, but not along a diagonal.
fn lengths(inputs: &[Vec<Label>], shapes: &[&[usize]], count: usize) -> Result<Vec<usize>, String> {
    let mut lengths = vec![1; count];
    for (operand, (labels, shape)) in inputs.iter().zip(shapes).enumerate() {
        for (axis, (&label, &length)) in labels.iter().zip(*shape).enumerate() {
            let own =
                labels[..axis].iter().position(|&it| it == label).map(|earlier| shape[earlier]);
            let others = Some(lengths[label]).filter(|&known| known != 1 && length != 1);
            if let Some(known) = own.or(others).filter(|&known| known != length) {
                let index = describe(label);
                return Err(format!(
                    "the index {index} has the length {known}, but {length} on axis {axis} of operand {operand}"
                ));
            }
            if length != 1 {
                lengths[label] = length;
            }
        }
    }
    Ok(lengths)
}

fn describe(label: Label) -> String {
    if label < ELLIPSIS { format!("`{}`", label as u8 as char) } else { "under `...`".into() }
}
