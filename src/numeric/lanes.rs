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

/// `e^x` for x ≤ 700, within a few units in the last place, and 0 below `e^−500` so that products of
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

/// The logarithm of a positive normal number, to 14 digits, in steps that vectorise.
///
/// With `x = 2ᵏ m` and m within a factor √2 of 1, `ln m = 2 artanh((m − 1) / (m + 1))`.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    const SHIFTED: f64 = (1_u64 << 52) as f64;
    const ONE: u64 = 1_f64.to_bits();
    let biased = x.to_bits().wrapping_add(ONE - std::f64::consts::FRAC_1_SQRT_2.to_bits()) >> 52;
    let k = f64::from_bits(SHIFTED.to_bits() | biased) - (SHIFTED + 1023.0);
    let m = f64::from_bits(x.to_bits().wrapping_add(ONE).wrapping_sub(biased << 52));
    let t = (m - 1.0) / (m + 1.0);
    let (t2, t4) = (t * t, (t * t) * (t * t));
    let low = (2.0 + t2 * (2.0 / 3.0)) + t4 * (2.0 / 5.0 + t2 * (2.0 / 7.0));
    let high = (2.0 / 9.0 + t2 * (2.0 / 11.0)) + t4 * (2.0 / 13.0 + t2 * (2.0 / 15.0));
    k * std::f64::consts::LN_2 + t * (low + t4 * t4 * high)
}

/// `ln(1 + x)` for x ≥ 0, with what the sum rounds off put back.
#[inline(always)]
pub fn ln_1p(x: f64) -> f64 {
    let sum = 1.0 + x;
    ln(sum) + (x - (sum - 1.0)) / sum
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::tests::assert_draws_follow;

    #[test]
    fn exp_equals_the_librarys_down_to_its_floor_and_is_0_beyond() {
        for x in (-70_000..50_000).map(|step| f64::from(step) * -0.009_999_7) {
            assert!((exp(x) / x.exp() - 1.0).abs() <= 4.0 * f64::EPSILON, "{x}");
        }
        assert_eq!([0.0, -500.0, -1e300, f64::NEG_INFINITY].map(exp), [1.0, 0.0, 0.0, 0.0]);
    }

    #[test]
    fn ln_equals_the_librarys_near_1_and_at_every_scale() {
        for scale in [1e-12, 1e-4, 0.141_3] {
            for x in (-5000..5000).map(|step| (f64::from(step) * scale).exp()) {
                assert!((ln(x) - x.ln()).abs() <= 1e-13 * x.ln().abs(), "{x}");
                assert!((ln_1p(x) - x.ln_1p()).abs() <= 1e-13 * x.ln_1p(), "{x}");
            }
        }
    }

    #[test]
    fn draws_follow_the_exponentials_across_rows() {
        let weights = [1.0, 0.0, 3.0, 0.5, 2.0, 1.0, 1.0, 4.0, 0.0, 2.5];
        let log = |at: usize| 1000.0 + weights.get(at).map_or(f64::NEG_INFINITY, |&w| f64::ln(w));
        let rows: [Lanes; 2] = [each(log), each(|lane| log(LANES + lane))];
        assert_draws_follow(&weights, |rng| draw(&mut { rows }, weights.len(), rng) as u32);
    }
}
