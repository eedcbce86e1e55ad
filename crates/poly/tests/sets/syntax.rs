//! What the parser accepts, and what it says about the rest.

use warpwright_poly::{Set, parse_domain, parse_map, parse_set};

use crate::{names, set};

#[test]
fn domains_print_as_isl_does() {
    let domain = parse_domain("{[i,j]: 0<=i<n and 0<=j<=i and (i+j) % 2 == 0}").unwrap();
    assert_eq!(
        domain.to_string(),
        "[n] -> { [i, j] : 0 <= i < n and 0 <= j <= i and (i + j) mod 2 = 0 }"
    );
    assert_eq!(parse_domain("{[]: }").unwrap().to_string(), "{ [] }");
    assert_eq!(
        parse_domain("{ [α, i'] : 0 <= α, i' < größe }").unwrap().parameters(),
        names("größe")
    );
    assert_eq!(
        parse_domain("{[i]: exists k: i = 2k and 0 <= i < n}").unwrap().set.to_string(),
        "0 <= i < n and i mod 2 = 0"
    );
}

#[test]
fn conditions_come_bare_or_in_braces() {
    let expected = set("n >= 1 and m >= 1 and n mod 4 = 0");
    for text in [
        "n, m >= 1 and n mod 4 = 0",
        "{ : n, m >= 1 && n % 4 == 0 }",
        "[n, m] -> { : n, m > 0 and n mod 4 = 0 }",
    ] {
        assert_eq!(set(text), expected);
    }
    assert_eq!(set(" "), Set::universe());
}

#[test]
fn a_map_has_distinct_names() {
    let map = parse_map("[n] -> { [i, j] -> [i, k = j + n, 2j] : i > 0 }").unwrap();
    assert_eq!(
        map.to_string(),
        "[n] -> { [i, j] -> [i', k, o2] : i = i' and j + n = k and 2*j = o2 and i >= 1 }"
    );
}

#[test]
fn errors_point_at_the_fault() {
    for (text, fault, message) in [
        ("{[i]: 0 <= i < n*m}", "n*m", "a product of two variables is not affine"),
        ("{[i]: i mod n = 0}", "i mod n", "division by a variable is not affine"),
        ("{[i]: i/0 = 0}", "i/0", "division by zero"),
        ("{[i]: 0 <= i < a[0]}", "a[", "a set cannot read the array `a`"),
        ("{[i]: 0 <= i < sqrt(n)}", "sqrt(n)", "there is no function `sqrt` of 1 argument(s)"),
        ("{[i]: 0 <= i < n", "", "expected `}`, but the text ends here"),
        (
            "{[i]: i and i < n}",
            "and",
            "expected a comparison such as `<`, `<=` or `=`, found `and`",
        ),
        ("{[i j]}", "j", "expected `,` or `]`, found `j`"),
        ("{[i]: i < 1.5}", ".", "unexpected character `.`"),
        (
            "{[i]: i < 99999999999999999999}",
            "99999999999999999999",
            "this number does not fit in 64 bits",
        ),
        (
            "{[i]; [i, j]}",
            "[i, j]",
            "the pieces of a union must have the same number of dimensions",
        ),
    ] {
        let error = parse_domain(text).unwrap_err();
        assert_eq!((&text[error.span], &*error.message), (fault, message));
    }
}

#[test]
fn hostile_texts_are_refused() {
    for opening in ["(", "-", "not ", "floor(", "exists a : ", "2*", "[", "2^"] {
        assert!(
            parse_set(&opening.repeat(100_000)).unwrap_err().message.contains("nested"),
            "{opening}"
        );
    }
    let cases: Vec<String> = (0..2)
        .map(|name| {
            (0..70).map(|value| format!("v{name} = {value}")).collect::<Vec<_>>().join(" or ")
        })
        .collect();
    let remainders: String = (50..100).rev().map(|modulus| format!(" mod {modulus}")).collect();
    for text in [
        format!("({})", cases.join(") and (")),
        format!("i{remainders} = 0"),
        format!("{}0 > 0", "min(a, b) + ".repeat(50)),
    ] {
        assert!(parse_set(&text).unwrap_err().message.contains("too complex"));
    }
}

#[test]
fn random_texts_never_panic() {
    let words: Vec<&str> =
        "i j n 0 1 2 9223372036854775807 ( ) [ ] , : ; + - * / // ^ mod < <= = != and or not exists min( floor( é ' }".split(' ').collect();
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let body: Vec<&str> =
            (0..rng.usize(1..9)).map(|_| words[rng.usize(..words.len())]).collect();
        let text = format!("{{ [i, j] : i < {} }}", body.join(" "));
        match parse_domain(&text) {
            Ok(domain) => assert_eq!(domain.dims, names("i j")),
            Err(error) => assert!(text.get(error.span).is_some(), "{text}"),
        }
    }
}
