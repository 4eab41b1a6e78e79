//! The chance that a group of items all precede the rest, in any order, with its derivatives.
//!
//! With `r_i` an item's worth over the rest's total, it is `∫ e^{−t} Π_i (1 − e^{−r_i t}) dt` over
//! `t > 0`: each item rings an exponential clock, and the rest's first rings at `t`.

use super::terms::Depth;
use crate::numeric::lanes::{self, LANES, Lanes, each};
use crate::runtime::error::Result;
use crate::runtime::{memory, parallel, simd};

/// Up to this size a recursion over the group's subsets is cheaper than the integral.
const MOST_BY_SUBSETS: usize = 4;
/// With no `|ln r|` above this, the recursion's products stay in range.
const NARROW_LEAD: f64 = 100.0;
/// Beyond this `|ln r|`, the integral changes by less than its rounding.
const FAR_LEAD: f64 = 300.0;
/// The integral stops where the log of its integrand is this far below its peak.
const NEGLIGIBLE: f64 = 38.0;

#[derive(Default)]
pub struct Precedence {
    /// Of the log of the chance, in each `ln r_i`.
    pub gradient: Vec<f64>,
    /// Minus its Hessian, row-major.
    information: Vec<f64>,
    leads: Vec<f64>,
    table: Vec<f64>,
    slopes: Vec<[Lanes; 2]>,
}

impl Precedence {
    pub fn information_row(&self, member: usize) -> &[f64] {
        &self.information[member * self.gradient.len()..][..self.gradient.len()]
    }

    /// Returns the log of the chance, for the group's log-worths and the log of the rest's total.
    #[inline(always)]
    pub fn work_out(&mut self, u: &[f64], log_rest: f64, depth: Depth) -> Result<f64> {
        self.gradient.clear();
        self.information.clear();
        if let [u] = u {
            let (lead, smaller) = (u - log_rest, (-(u - log_rest).abs()).exp());
            let scale = 1.0 / (1.0 + smaller);
            self.gradient.push(if lead > 0.0 { smaller * scale } else { scale });
            self.information.push(smaller * scale * scale);
            return Ok(lead.min(0.0) - smaller.ln_1p());
        }
        self.leads.clear();
        self.leads.extend(u.iter().map(|u| u - log_rest));
        let square = if depth == Depth::Information { u.len() * u.len() } else { 0 };
        memory::ensure(8.0 * square as f64, "the information in so large a tie")?;
        self.gradient.resize(u.len(), 0.0);
        self.information.resize(square, 0.0);
        let is_narrow = self.leads.iter().all(|lead| lead.abs() <= NARROW_LEAD);
        let log_chance = if u.len() <= MOST_BY_SUBSETS && is_narrow {
            self.by_subsets()
        } else {
            simd::dispatch(
                #[inline(always)]
                || self.by_integral(),
            )?
        };
        // Both leave the chance's own Hessian, over the chance.
        for (row, a) in self.information.chunks_mut(u.len()).zip(&self.gradient) {
            row.iter_mut().zip(&self.gradient).for_each(|(entry, b)| *entry = a * b - *entry);
        }
        Ok(log_chance)
    }

    /// `h(S) (1 + Σ_S r) = Σ_{i∈S} r_i h(S∖i)`, differentiated twice. A subset's entry in the table
    /// holds its chance, the gradient of that, and the Hessian if it is wanted.
    fn by_subsets(&mut self) -> f64 {
        let Self { gradient, information, leads: ratios, table, .. } = self;
        let (g, is_full) = (ratios.len(), !information.is_empty());
        let width = 1 + g + information.len();
        ratios.iter_mut().for_each(|lead| *lead = lead.exp());
        table.clear();
        table.resize(width << g, 0.0);
        table[0] = 1.0;
        // Adds the derivatives of `r_i · h` that fall on `r_i`, given those of `h`.
        let add_product = |into: &mut [f64], h: &[f64], i: usize, ratio: f64| {
            into[1 + i] += ratio * h[0];
            if is_full {
                let hessian = &mut into[1 + g..];
                hessian[i * g + i] += ratio * h[0];
                for (j, slope) in h[1..=g].iter().enumerate() {
                    hessian[i * g + j] += ratio * slope;
                    hessian[j * g + i] += ratio * slope;
                }
            }
        };
        for set in 1..1_usize << g {
            let members = || (0..g).filter(|i| set >> i & 1 == 1);
            let total = 1.0 + members().map(|i| ratios[i]).sum::<f64>();
            let (smaller, rest) = table.split_at_mut(set * width);
            let entry = &mut rest[..width];
            for i in members() {
                let (h, share) = (&smaller[(set ^ 1 << i) * width..][..width], ratios[i] / total);
                entry.iter_mut().zip(h).for_each(|(entry, h)| *entry += share * h);
                add_product(entry, h, i, share);
            }
            let mut own = [0.0; 1 + MOST_BY_SUBSETS];
            own[..=g].copy_from_slice(&entry[..=g]);
            members().for_each(|i| own[1 + i] -= ratios[i] / total * entry[0]);
            members().for_each(|i| add_product(entry, &own, i, -ratios[i] / total));
        }
        let whole = &table[table.len() - width..];
        let derivatives = gradient.iter_mut().chain(information);
        derivatives.zip(&whole[1..]).for_each(|(into, value)| *into = value / whole[0]);
        whole[0].ln()
    }

    /// The trapezoid rule in `y = ln t`, where the integrand is smooth and log-concave, so that the
    /// error falls exponentially with the step and is here that of rounding. Its peak has
    /// `1 ≤ t ≤ g + 1`. The nodes go right from that bound, and then left.
    #[inline(always)]
    fn by_integral(&mut self) -> Result<f64> {
        let Self { gradient, information, leads, table: ratios, slopes } = self;
        let g = leads.len();
        let (origin, step) = ((g as f64 + 1.0).ln(), 0.4 / (g as f64 + 2.0).sqrt());
        ratios.clear();
        ratios.extend(leads.iter().map(|lead| lead.clamp(-FAR_LEAD, FAR_LEAD).exp()));
        slopes.resize(g, [[0.0; LANES]; 2]);
        // The sums are in units of the highest node so far, and leave out `Π min(r_i, 1)`.
        let (mut peak, mut total) = (f64::NEG_INFINITY, 0.0);
        for (first, step) in [(origin, step), (origin - step, -step)] {
            let spacing: Lanes = each(|lane| (step * lane as f64).exp());
            for batch in 0.. {
                parallel::check_every((4096 / g).max(1), batch)?;
                let y = first + step * (batch * LANES) as f64;
                let start = y.exp();
                let times: Lanes = each(|l| start * spacing[l]);
                let mut logs: Lanes = each(|l| y + step * l as f64 - times[l]);
                // A product of eight factors stays in range.
                for (ratios, slopes) in ratios.chunks(8).zip(slopes.chunks_mut(8)) {
                    let mut product = [1.0; LANES];
                    for (&ratio, slopes) in ratios.iter().zip(slopes) {
                        let (rung, unit) = (ring(ratio, &times, slopes), 1.0 / ratio.min(1.0));
                        product = each(|l| product[l] * (rung[l] * unit));
                    }
                    logs = each(|l| logs[l] + lanes::ln(product[l]));
                }
                let highest = lanes::highest(&[logs]);
                if highest > peak {
                    let rescale = (peak - highest).exp();
                    let sums = gradient.iter_mut().chain(&mut *information).chain([&mut total]);
                    sums.for_each(|sum| *sum *= rescale);
                    peak = highest;
                }
                let weights: Lanes = each(|l| lanes::exp(logs[l] - peak));
                total += lanes::sum(&weights);
                for (i, [slope, x]) in slopes.iter().enumerate() {
                    let scale: Lanes = each(|l| weights[l] * slope[l]);
                    gradient[i] += lanes::sum(&scale);
                    if let Some(row) = information.get_mut(i * g..(i + 1) * g) {
                        for (sum, [other, _]) in row.iter_mut().zip(&*slopes) {
                            *sum += lanes::sum(&each(|l| scale[l] * other[l]));
                        }
                        row[i] += lanes::sum(&each(|l| scale[l] * (1.0 - slope[l] - x[l])));
                    }
                }
                if logs[LANES - 1] < peak - NEGLIGIBLE || total.is_nan() || total == 0.0 {
                    break;
                }
            }
        }
        gradient.iter_mut().chain(information).for_each(|sum| *sum /= total);
        Ok(peak + (total * step).ln() + leads.iter().map(|lead| lead.min(0.0)).sum::<f64>())
    }
}

/// The chance `1 − e^{−x}` that a clock has rung by each time, where `x = ratio × time`. Writes the
/// slope of its log in `ln ratio`, and x.
#[inline(always)]
fn ring(ratio: f64, times: &Lanes, [slopes, xs]: &mut [Lanes; 2]) -> Lanes {
    let mut rung = [0.0; LANES];
    for lane in 0..LANES {
        let x = -lanes::greater(-ratio * times[lane], -400.0);
        // The Taylor series of `(1 − e^{−x}) / x`, for where the difference would lose digits.
        let tail = 1.0 / 720.0 - x * (1.0 / 5040.0 - x * (1.0 / 40320.0));
        let series =
            1.0 - x * (0.5 - x * (1.0 / 6.0 - x * (1.0 / 24.0 - x * (1.0 / 120.0 - x * tail))));
        let silent = lanes::exp(-x);
        rung[lane] = if x < 0.05 { x * series } else { 1.0 - silent };
        (slopes[lane], xs[lane]) = (x * silent / rung[lane], x);
    }
    rung
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The log of the chance, its gradient and its information, end to end.
    fn work_out(u: &[f64]) -> Vec<f64> {
        let mut found = Precedence::default();
        let log_chance = found.work_out(u, 0.0, Depth::Information).unwrap();
        [vec![log_chance], found.gradient, found.information].concat()
    }

    #[test]
    fn equal_worths_precede_by_a_product_of_stages_under_each_method() {
        for size in [1, 2, MOST_BY_SUBSETS, MOST_BY_SUBSETS + 1, 100] {
            for lead in [-150.0, -3.0, 0.0, 4.0, 150.0] {
                let stage = |left: usize| -(f64::exp(-lead) / left as f64).ln_1p();
                let known: f64 = (1..=size).map(stage).sum();
                let found = work_out(&vec![lead; size])[0];
                assert!((found - known).abs() < 1e-12 * (1.0 - known), "{size}, {lead}: {found}");
            }
        }
    }

    #[test]
    fn derivatives_equal_differences_under_each_method() {
        for size in [1, MOST_BY_SUBSETS, MOST_BY_SUBSETS + 1] {
            let at = |moved: usize, step: f64| {
                let u = |i: usize| (i as f64 * 2.1).cos() * 2.0 + f64::from(i == moved) * step;
                work_out(&Vec::from_iter((0..size).map(u)))
            };
            for i in 0..size {
                let (here, up, down) = (at(i, 0.0), at(i, 1e-5), at(i, -1e-5));
                let slope = |entry: usize| (up[entry] - down[entry]) / 2e-5;
                assert!((here[1 + i] - slope(0)).abs() < 1e-8);
                let information = &here[1 + size + i * size..];
                assert!((0..size).all(|j| (information[j] + slope(1 + j)).abs() < 1e-8));
            }
        }
    }
}
