//! What plots share: logarithmic axes, the grid and text, as SVG.

use std::fmt::{self, Formatter};

use super::html::Escaped;
use crate::units::metric;

pub(super) const WIDTH: f64 = 720.0;
const HEIGHT: f64 = 400.0;
/// The edges of the plotting area.
pub(super) const LEFT: f64 = 100.0;
pub(super) const RIGHT: f64 = WIDTH - 20.0;
pub(super) const TOP: f64 = 12.0;
pub(super) const BOTTOM: f64 = HEIGHT - 48.0;

/// A logarithmic axis between two powers of ten.
pub(super) struct Axis {
    powers: std::ops::RangeInclusive<i32>,
    pixels: (f64, f64),
}

impl Axis {
    pub fn around(values: impl Iterator<Item = f64> + Clone, pixels: (f64, f64)) -> Axis {
        let logarithms = values.map(|value| value.log10().clamp(-30.0, 30.0));
        let least = logarithms.clone().fold(30.0, f64::min) - 0.2;
        let most = logarithms.fold(-30.0, f64::max) + 0.2;
        Axis { powers: least.floor() as i32..=most.ceil() as i32, pixels }
    }

    pub fn least(&self) -> f64 {
        10f64.powi(*self.powers.start())
    }

    pub fn at(&self, value: f64) -> f64 {
        let (least, most) = (f64::from(*self.powers.start()), f64::from(*self.powers.end()));
        self.pixels.0 + (value.log10() - least) / (most - least) * (self.pixels.1 - self.pixels.0)
    }

    fn ticks(&self) -> impl Iterator<Item = f64> + use<> {
        self.powers.clone().map(|power| 10f64.powi(power))
    }
}

/// Opens the `svg` element, and draws the grid. `spell` words the ticks across; `unit` is of those up.
pub(super) fn write_frame(
    f: &mut Formatter<'_>,
    title: &str,
    (x, y): (&Axis, &Axis),
    (spell, unit): (fn(f64) -> String, &str),
    across: &str,
) -> fmt::Result {
    writeln!(f, "<svg viewBox=\"0 0 {WIDTH} {HEIGHT}\" role=\"img\" aria-label=\"{title}\">")?;
    for tick in x.ticks() {
        writeln!(f, "<path class=\"grid\" d=\"M{:.1} {TOP}V{BOTTOM}\"/>", x.at(tick))?;
        write_text(f, "tick", (x.at(tick), BOTTOM + 17.0), "middle", &spell(tick))?;
    }
    for tick in y.ticks() {
        writeln!(f, "<path class=\"grid\" d=\"M{LEFT} {:.1}H{RIGHT}\"/>", y.at(tick))?;
        write_text(f, "tick", (LEFT - 8.0, y.at(tick) + 4.0), "end", &metric(tick, unit))?;
    }
    let middle = (LEFT.midpoint(RIGHT), HEIGHT - 8.0);
    write_text(f, "tick", middle, "middle", across)
}

pub(super) fn write_text(
    f: &mut Formatter<'_>,
    class: &str,
    (x, y): (f64, f64),
    anchor: &str,
    text: &str,
) -> fmt::Result {
    let text = Escaped(text);
    writeln!(
        f,
        "<text class=\"{class}\" x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\">{text}</text>"
    )
}
