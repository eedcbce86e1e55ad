//! The kernels that make plane rotations from a few numbers.

use crate::catalog::{Class, Definition, Formula, Spread};

const CLASSES: &[Class] =
    &[Class { name: "scalar", rule: "there are no vectors", spread: Spread::Plain, sizes: &[] }];

pub(crate) static ROTG: Formula = Formula {
    name: "rotg",
    flags: &[],
    classes: CLASSES,
    define: |id, _| {
        let body = if id.precision.is_complex() { COMPLEX_GIVENS } else { REAL_GIVENS };
        let (own, real) = (id.precision.scalar(), id.precision.real().scalar());
        let definition =
            Definition::new(&[], body, "").array("a", own, "", "").array("b", own, "", "");
        Some(definition.array("c", real, "", "").array("s", own, "", ""))
    },
};

pub(crate) static ROTMG: Formula = Formula {
    name: "rotmg",
    flags: &[],
    classes: CLASSES,
    define: |id, _| {
        let own = id.precision.scalar();
        let body = MODIFIED_GIVENS.replace("<T>", &format!("<{}>", own.name()));
        let definition = Definition::new(&["{[step]: 0 <= step < steps}"], &body, "");
        let scalars = ["d1", "d2", "x1", "y1"]
            .into_iter()
            .fold(definition, |all, name| all.array(name, own, "", ""));
        (!id.precision.is_complex()).then(|| scalars.array("h", own, "5", "1"))
    },
};

/// `a` becomes the length, with the sign of the larger input. `b` becomes one number from which
/// the cosine and the sine both follow.
const REAL_GIVENS: &str = "
    <> f = a
    <> g = b
    if g == 0
        c = 1
        s = 0
        b = 0
    elif f == 0
        c = 0
        s = 1
        a = g
        b = 1
    else
        <> larger = f if fabs(f) > fabs(g) else g
        <> ratio = (g if fabs(f) > fabs(g) else f)/larger
        <> length = sqrt(1 + ratio*ratio)
        <> cosine = (f/larger)/length
        <> sine = (g/larger)/length
        c = cosine
        s = sine
        a = larger*length
        b = sine if fabs(f) > fabs(g) else 1/cosine if cosine != 0 else 1
    end";

/// Magnitudes are taken of numbers near one, so that none overflows or loses its digits.
const COMPLEX_GIVENS: &str = "
    larger_part(z) := maximum(fabs(real(z)), fabs(imag(z)))
    square(z) := real(z)*real(z) + imag(z)*imag(z)
    over(z, r) := real(z)/r + 1j*(imag(z)/r)
    <> f = a
    <> g = b
    if g == 0
        c = 1
        s = 0
    else
        <> unit = maximum(larger_part(f), larger_part(g))
        <> direction = 1 if f == 0 else over(f, larger_part(f))
        <> magnitude = sqrt(square(direction))
        <> phase = over(direction, magnitude)
        <> size = magnitude*(larger_part(f)/unit)
        <> other = over(g, unit)
        <> length = sqrt(size*size + square(other))
        c = size/length
        s = phase*over(conj(other), length)
        a = (phase*length)*unit
    end";

/// `form` says which elements of the matrix are stored: all (-1), those off the diagonal (0), those on
/// it (1) or none (-2). Powers of 4096 move from the weights into the matrix until both are moderate.
const MODIFIED_GIVENS: &str = "
    factor(w) := 4096 if 0 < fabs(w) <= 5.9604645e-8 else 0.000244140625 if 16777216 <= fabs(w) < INFINITY else 1
    <T> p1 = d1*x1
    <T> p2 = d2*y1
    <T> form = -1
    <T> h11 = 0
    <T> h12 = 0
    <T> h21 = 0
    <T> h22 = 0
    <T> w1 = 0
    <T> w2 = 0
    <T> x = 0
    <T> u = 0
    if d1 < 0
        form = -1
    elif p2 == 0
        form = -2
    elif fabs(p1*x1) > fabs(p2*y1)
        u = 1 + (p2/p1)*(y1/x1)
        if u > 0
            form = 0
            h11 = 1
            h12 = p2/p1
            h21 = -y1/x1
            h22 = 1
            w1 = d1/u
            w2 = d2/u
            x = x1*u
        end
    elif not (p2*y1 < 0)
        form = 1
        h11 = p1/p2
        h12 = 1
        h21 = -1
        h22 = x1/y1
        u = 1 + h11*h22
        w1 = d2/u
        w2 = d1/u
        x = y1*u
    end
    <int64> steps = 48 if factor(w1) != 1 or factor(w2) != 1 else 0
    for step
        form = -1
        <T> g1 = factor(w1)
        <T> g2 = factor(w2)
        w1 = w1*g1*g1
        w2 = w2*g2*g2
        x = x/g1
        h11 = h11/g1
        h12 = h12/g1
        h21 = h21/g2
        h22 = h22/g2
    end
    h[0] = form
    if form != -2
        d1 = w1
        d2 = w2
        x1 = x
        if form != 0
            h[1] = h11
            h[4] = h22
        end
        if form != 1
            h[2] = h21
            h[3] = h12
        end
    end";
