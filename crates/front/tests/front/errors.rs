//! Whole diagnostics. Each file in `errors/` holds cases with blank lines between them.
//!
//! In a `.knl` file, a line that starts with `{[` is a domain and the others are the body.

use std::path::Path;

use warpwright_front::{FortranOptions, kernel, parse_fortran};
use warpwright_ir::Source;

fn refusal(file: &str, case: &str) -> String {
    let error = if file.ends_with(".knl") {
        let (domains, body): (Vec<_>, Vec<_>) =
            case.lines().partition(|line| line.starts_with("{["));
        kernel(&domains, &body.join("\n")).err()
    } else {
        parse_fortran(&Source::new(file, case), &FortranOptions::default()).err()
    };
    let error = error.unwrap_or_else(|| panic!("this case of {file} is accepted:\n{case}"));
    format!("{:?}: {error}", error.kind())
}

#[test]
fn refusals_name_the_cause_the_place_and_the_fix() {
    for entry in
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/front/errors").read_dir().unwrap()
    {
        let entry = entry.unwrap();
        let file = entry.file_name().into_string().unwrap();
        let cases = std::fs::read_to_string(entry.path()).unwrap();
        let refusals: Vec<String> = cases.split("\n\n").map(|case| refusal(&file, case)).collect();
        insta::assert_snapshot!(file.clone(), refusals.join("\n\n"), &file);
    }
}
