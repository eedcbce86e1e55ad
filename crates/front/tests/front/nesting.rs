//! The order of execution that a definition implies.

use warpwright_front::kernel;
use warpwright_ir::{Item, Result, Space, nest};

/// Statements by their ids, and each loop as `i( … )`.
fn order(body: &str) -> Result<String> {
    let kernel = kernel(&["{[i, j]: 0 <= i, j < n}"], body)?;
    let word = |item: &Item| match item {
        Item::Enter(name) => format!("{name}("),
        Item::Run(id) => id.to_string(),
        _ => ")".into(),
    };
    Ok(nest(&Space::new(&kernel))?.iter().map(word).collect::<Vec<_>>().join(" "))
}

#[test]
fn loops_nest_by_their_statements_then_as_written_then_as_declared() {
    assert_eq!(order("x[i, j] = 1 {id=a}\ny[j] = 1 {id=b}").unwrap(), "j( i( a ) b )");
    assert_eq!(order("for j\nfor i\nx[i, j] = 1 {id=a}\nend\nend").unwrap(), "j( i( a ) )");
    assert_eq!(order("x[j, i] = 1 {id=a}").unwrap(), "i( j( a ) )");
}

#[test]
fn dependencies_come_before_priorities_and_those_before_the_text() {
    assert_eq!(order("y[i] = x[i] {id=a}\nx[j] = 1 {id=b}").unwrap(), "j( b ) i( a )");
    assert_eq!(order("x = 1 {id=a}\ny[i] = 1 {id=b, priority=1}").unwrap(), "i( b ) a");
    assert_eq!(order("x = 1 {id=a}\ny = 1 {id=b, priority=1, dep=a}").unwrap(), "a b");
}

#[test]
fn a_statement_stays_out_of_a_group_that_it_conflicts_with() {
    let body = "x = 1 {id=a, groups=g}\ny = 1 {id=b, conflicts=g}\nz = 1 {id=c, groups=g}";
    assert_eq!(order(body).unwrap(), "a c b");
}

#[test]
fn an_order_that_cannot_be_is_explained() {
    for (body, words) in [
        ("x = y\ny = x", "cycle"),
        ("x[i] = 1\ny[j] = 1\nz[i, j] = 1", "neither can enclose the other"),
        ("x[i] = 1 {id=a}\ny = 1 {id=b, dep=a}\nz[i] = 1 {dep=b}", "must finish before"),
    ] {
        let error = order(body).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}
