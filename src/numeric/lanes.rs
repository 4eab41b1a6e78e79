//! Floats side by side, in plain loops that the compiler vectorises.

use rand::RngExt;

use crate::runtime::random::Generator;

pub const LANES: usize = 8;
pub type Lanes = [f64; LANES];

#[inline(always)]
pub fn each<const N: usize>(value: impl Fn(usize) -> f64) -> [f64; N] {
    let mut lanes = [0.0; N];
    for (lane, slot) in lanes.iter_mut().enumerate() {
        *slot = value(lane);
    }
    lanes
}

#[inline(always)]
pub fn add(total: &mut Lanes, other: &Lanes) {
    *total = each(|lane| total[lane] + other[lane]);
}

#[inline(always)]
pub fn add_scaled(total: &mut Lanes, factor: f64, other: &Lanes) {
    *total = each(|lane| total[lane] + factor * other[lane]);
}

/// The greater of two numbers in one instruction, which `f64::max` is not, for the sake of NaN.
#[inline(always)]
pub fn greater(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

#[inline(always)]
pub fn highest(rows: &[Lanes]) -> f64 {
    let mut high = [f64::NEG_INFINITY; LANES];
    for row in rows {
        high = each(|lane| greater(row[lane], high[lane]));
    }
    across(&high, greater)
}

#[inline(always)]
pub fn sum(lanes: &Lanes) -> f64 {
    across(lanes, |a, b| a + b)
}

#[inline(always)]
fn across(v: &Lanes, join: impl Fn(f64, f64) -> f64) -> f64 {
    join(join(join(v[0], v[4]), join(v[2], v[6])), join(join(v[1], v[5]), join(v[3], v[7])))
}

/// Replaces each value by `e^(value − shift)`. No value may exceed `shift`.
#[inline(always)]
pub fn exponentiate(rows: &mut [Lanes], shift: f64) {
    for value in rows.as_flattened_mut() {
        *value = exp(*value - shift);
    }
}

/// `e^x` for x ≤ 0, within a few units in the last place, and 0 below `e^−500` so that products of
/// the results stay clear of slow subnormal numbers.
///
/// The library's `exp` is a call, which does not vectorise. Here `x = k ln 2 + r` with
/// `|r| ≤ ½ ln 2`, and `e^r` is its Taylor polynomial of degree 12, by Estrin's scheme.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    const FLOOR: f64 = -500.0;
    // Adding this rounds to a whole number, and leaves it plus the exponent's bias in the low bits.
    const ROUNDER: f64 = (3_u64 << 51) as f64 + 1023.0;
    const LN_2_HIGH: f64 = 0.693_147_180_369_123_8;
    const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;
    const C: [f64; 13] = {
        let (mut terms, mut degree) = ([1.0; 13], 1);
        while degree < 13 {
            terms[degree] = terms[degree - 1] / degree as f64;
            degree += 1;
        }
        terms
    };
    let clamped = greater(x, FLOOR);
    let rounded = clamped * std::f64::consts::LOG2_E + ROUNDER;
    let k = rounded - ROUNDER;
    let r = clamped - k * LN_2_HIGH - k * LN_2_LOW;
    let (r2, r4) = (r * r, (r * r) * (r * r));
    let low = (C[0] + r) + r2 * (C[2] + C[3] * r);
    let middle = (C[4] + C[5] * r) + r2 * (C[6] + C[7] * r);
    let high = (C[8] + C[9] * r) + r2 * (C[10] + C[11] * r) + r4 * C[12];
    let value = (low + r4 * (middle + r4 * high)) * f64::from_bits(rounded.to_bits() << 52);
    if x > FLOOR { value } else { 0.0 }
}

/// Replaces masses by their running totals, and returns the last.
#[inline(always)]
pub fn accumulate(masses: &mut [f64]) -> f64 {
    masses.iter_mut().fold(0.0, |total, mass| {
        *mass += total;
        *mass
    })
}

/// Draws an index in proportion to the masses whose running totals are given.
#[inline(always)]
pub fn invert(totals: &[f64], rng: &mut Generator) -> usize {
    let last = totals.len() - 1;
    let point = rng.random::<f64>() * totals[last];
    totals[..last].partition_point(|&total| total <= point)
}

/// Draws one of the first `len` values in proportion to `e^value`; the others must be −∞.
#[inline(always)]
pub fn draw(rows: &mut [Lanes], len: usize, rng: &mut Generator) -> usize {
    exponentiate(rows, highest(rows));
    let masses = &mut rows.as_flattened_mut()[..len];
    accumulate(masses);
    invert(masses, rng)
}
