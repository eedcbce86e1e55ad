//! Numbers as people read them.

/// `1,234,567`
pub fn grouped(number: i128) -> String {
    let digits = number.unsigned_abs().to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{}{}", if number < 0 { "-" } else { "" }, groups.join(","))
}

/// Three significant digits and a metric prefix: `12.3 GB/s`, `450 µs`.
pub fn metric(value: f64, unit: &str) -> String {
    const PREFIXES: [&str; 10] = ["n", "µ", "m", "", "k", "M", "G", "T", "P", "E"];
    let thousands = if value > 0.0 { (value * 1.0005).log10().div_euclid(3.0) } else { 0.0 };
    let thousands = thousands.clamp(-3.0, 6.0) as i32;
    format!(
        "{} {}{unit}",
        significant(value / 1e3f64.powi(thousands)),
        PREFIXES[(thousands + 3) as usize]
    )
}

/// A size in the largest binary unit that divides it: `64 B`, `4 MiB`.
pub fn binary(bytes: usize) -> String {
    let power = (bytes.max(1).trailing_zeros() / 10).min(3);
    format!("{} {}", bytes >> (10 * power), ["B", "KiB", "MiB", "GiB"][power as usize])
}

/// Three significant digits, without trailing zeros.
pub fn significant(value: f64) -> String {
    let decimals = if value > 0.0 { (2.0 - value.log10().floor()).clamp(0.0, 12.0) } else { 0.0 };
    let text = format!("{value:.*}", decimals as usize);
    if decimals > 0.0 { text.trim_end_matches('0').trim_end_matches('.').to_owned() } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_rounded_and_grouped() {
        assert_eq!([grouped(0), grouped(999), grouped(-1234567)], ["0", "999", "-1,234,567"]);
        let shown = [0.0, 4.5e-4, 100.0, 999.9, 12_345e6].map(|value| metric(value, "B"));
        assert_eq!(shown, ["0 B", "450 µB", "100 B", "1 kB", "12.3 GB"]);
    }
}
