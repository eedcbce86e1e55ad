//! A report as text.

use std::fmt::{self, Display, Formatter};

use warpwright_trace::printable;

use super::{Block, Content, Report, Table};

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}", printable(&self.title), printable(&self.subtitle))?;
        for section in &self.sections {
            let blocks: Vec<Vec<String>> = section.blocks.iter().filter_map(lines).collect();
            if !blocks.is_empty() {
                write!(f, "\n\n{}", printable(&section.title))?;
            }
            for (position, block) in blocks.iter().enumerate() {
                f.write_str(if position == 0 { "" } else { "\n" })?;
                block
                    .iter()
                    .try_for_each(|line| write!(f, "\n  {}", printable(line.trim_end())))?;
            }
        }
        Ok(())
    }
}

fn lines(block: &Block) -> Option<Vec<String>> {
    match block {
        Block::Paragraph(text) => Some(vec![text.clone()]),
        Block::Lines(lines) => Some(lines.clone()),
        Block::Facts(facts) => {
            let width = facts.iter().map(|(label, _)| label.chars().count()).max()?;
            Some(facts.iter().map(|(label, value)| format!("{label:width$}  {value}")).collect())
        }
        Block::Table(table) => Some(table_lines(table)),
        Block::Code(_) | Block::Roofline(_) | Block::Curves(_) | Block::Listing(..) => None,
    }
}

fn table_lines(Table { columns, rows }: &Table) -> Vec<String> {
    let headings: Vec<String> = columns.iter().map(|column| column.0.to_owned()).collect();
    let width = |column: usize| {
        let cells = rows.iter().chain([&headings]).filter_map(|row| row.get(column));
        cells.map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..columns.len()).map(width).collect();
    let rule: Vec<String> = widths.iter().map(|&width| "-".repeat(width)).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(columns).zip(&widths).map(|((cell, column), &width)| {
            let padding = " ".repeat(width - cell.chars().count());
            if column.1 == Content::Number { padding + cell } else { cell.clone() + &padding }
        });
        cells.collect::<Vec<_>>().join("  ")
    };
    [&headings, &rule].into_iter().chain(rows).map(line).collect()
}
