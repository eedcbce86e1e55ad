//! Reading expressions, shapes and axis tags.

use warpwright_front::{parse_axis_tags, parse_expr, parse_exprs, parse_shape, parse_type};
use warpwright_ir::{ErrorKind, Expr, MAX_DEPTH, Op};

#[test]
fn operators_bind_as_in_python() {
    for (text, value) in [
        ("3*5//2", 7),
        ("3*5%4", 3),
        ("20//3*3", 18),
        ("10 - 3 - 2", 5),
        ("-2**2", -4),
        ("2**3**2", 512),
        ("-7//2", -4),
        ("1 << 2 + 1", 8),
        ("1 | 6 ^ 3 & 2", 5),
        ("not 1 < 0", 1),
        ("3 > 2 > 1", 1),
        ("1 or 0 and 0", 1),
        ("1 if 0 else 2 if 0 else 3", 3),
        ("if(2 > 1, 4, 5) + ~0 + True", 4),
        ("-9223372036854775808", i64::MIN),
    ] {
        assert_eq!(parse_expr(text).unwrap().as_int(), Some(value), "{text}");
    }
}

#[test]
fn every_spelling_prints_as_text_that_reads_back() {
    for (text, printed) in [
        ("a$x$y[i,j]+f$t(1)-b$u", "a$x$y[i, j] + f$t(1) - b$u"),
        ("f([]: a[()])", "f([]: a)"),
        ("a[[i*n]].re", "a[[i*n]].re"),
        ("0.1f*-2.f+1e-3+.5+2j", "0.1f*-2.0f + 0.001 + 0.5 + 2.0j"),
        ("float64(x)+int8(3)", "float64(x) + int8(3)"),
        ("f([i,j]:a[i,j],[]:b[0])", "f([i, j]: a[i, j], []: b[0])"),
        ("sum((i,j),a[i,j])", "reduce(sum, [i, j], a[i, j])"),
        ("max([i],a[i])", "reduce(max, [i], a[i])"),
        ("max(a[i],b)", "max(a[i], b)"),
        ("simul_reduce(product,i,x)", "simul_reduce(product, [i], x)"),
        ("argmin(i,(a[i],i))", "reduce(argmin, [i], a[i], i)"),
        ("reduce(segmented(sum),i,a[i],f[i])", "reduce(segmented(sum), [i], a[i], f[i])"),
        ("(x&1)==0", "(x & 1) == 0"),
        ("größe[ü] # a comment", "größe[ü]"),
        ("u\u{308}+स्त", "u\u{308} + स्त"),
        ("18446744073709551615", "uint64(18446744073709551615)"),
    ] {
        let expr = parse_expr(text).unwrap();
        assert_eq!(expr.to_string(), printed);
        assert_eq!(parse_expr(printed).unwrap(), expr);
    }
}

#[test]
fn a_long_sum_is_flat() {
    let sum = parse_expr(&vec!["a[i]"; 100_000].join(" - ")).unwrap();
    assert_eq!((sum.op(), sum.args().len(), sum.depth()), (Some(&Op::Sum), 100_000, 3));
}

#[test]
fn deep_nesting_is_refused() {
    let many = 100_000;
    let calls = |depth| "f(".repeat(depth) + "x" + &")".repeat(depth);
    for text in
        [calls(many), "(".repeat(many), "-".repeat(many), "x/".repeat(many), "x**".repeat(many)]
    {
        assert_eq!(*parse_expr(&text).unwrap_err().kind(), ErrorKind::Limit);
    }
    assert_eq!(parse_expr(&calls(MAX_DEPTH)).unwrap().depth(), MAX_DEPTH);
}

#[test]
fn shapes_types_and_lists() {
    for (text, printed) in
        [("n,m+1", "(n, m + 1)"), ("(n,)", "(n)"), ("(None, 3)", "(None, 3)"), ("", "()")]
    {
        assert_eq!(parse_shape(text).unwrap().to_string(), printed);
    }
    assert_eq!(parse_type("np.float32").unwrap().to_string(), "float32");
    assert_eq!(parse_type("int8x4").unwrap().to_string(), "int8x4");
    assert_eq!(parse_exprs("f(a, b), 2").unwrap()[1], Expr::Int(2));
}

#[test]
fn axis_tags_number_their_levels() {
    for (text, printed) in [
        ("c,c,vec", "N1 N0 vec"),
        ("f, sep, f", "N0 sep N1"),
        ("N1,N0(pad=4)", "N1 N0(pad=4)"),
        ("stride:max(n, 1),stride:auto", "stride:max(n, 1) stride:auto"),
    ] {
        let tags: Vec<String> =
            parse_axis_tags(text, None).unwrap().iter().map(ToString::to_string).collect();
        assert_eq!(tags.join(" "), printed);
    }
    for (text, message) in [
        ("c,f", "`c,f` puts two axes at level 1"),
        ("c", "`c` has 1 axis tags, for 2 axes"),
        ("c,x", "`x` is not an axis tag"),
    ] {
        assert_eq!(parse_axis_tags(text, Some(2)).unwrap_err().message(), message);
    }
}
