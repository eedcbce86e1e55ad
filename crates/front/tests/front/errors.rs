//! Whole diagnostics. Each file in `errors/` holds cases with blank lines between them.
//!
//! In a `.knl` file, a line that starts with `{[` is a domain and the others are the body.

use std::path::Path;

use warpwright_front::{FortranOptions, kernel, parse_fortran};
use warpwright_ir::{ErrorKind, Source};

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

#[test]
fn fortran_may_nest_to_its_limits_and_no_further() {
    let nested = |blocks: usize, calls: usize| {
        let value = "abs(".repeat(calls) + "x" + &")".repeat(calls);
        let (opening, closing) = ("if (x > 0) then\n".repeat(blocks), "end if\n".repeat(blocks));
        let text = format!("subroutine s(x, y)\n{opening}y = {value}\n{closing}end");
        parse_fortran(&Source::new("deep", text), &FortranOptions::default())
    };
    nested(100, 99).unwrap();
    for (blocks, calls) in [(50_000, 1), (1, 50_000)] {
        assert_eq!(*nested(blocks, calls).unwrap_err().kind(), ErrorKind::Limit);
    }
}
