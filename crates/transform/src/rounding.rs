//! Covering a length with pieces, for steps and for the recipes that choose their options.

/// The fewest pieces of `piece` that cover `length`, and at least one.
pub fn divided_up(length: i64, piece: i64) -> i64 {
    (length.max(1) - 1) / piece.max(1) + 1
}

/// The least positive multiple of `piece` that covers `length`.
pub fn rounded_up(length: i64, piece: i64) -> i64 {
    divided_up(length, piece) * piece
}
