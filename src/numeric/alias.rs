//! Walker's alias method: a draw from any small law for one random word and one comparison.

use rand::Rng;

use crate::runtime::random::Generator;

pub struct Alias {
    /// For each cell of equal chance: the share of 2⁶⁴ that keeps it, and the value to take otherwise.
    cells: Vec<(u64, u32)>,
}

impl Alias {
    /// Builds the table as Vose (1991) does, from weights that are not all zero.
    pub fn new(weights: &[f64]) -> Self {
        assert!(!weights.is_empty(), "a law needs a value");
        let scale = weights.len() as f64 / weights.iter().sum::<f64>();
        let mut mass: Vec<f64> = weights.iter().map(|weight| weight * scale).collect();
        let mut cells: Vec<(u64, u32)> =
            (0..weights.len() as u32).map(|value| (0, value)).collect();
        let (mut light, mut heavy): (Vec<usize>, Vec<usize>) =
            (0..mass.len()).partition(|&value| mass[value] < 1.0);
        while let (Some(filled), Some(&donor)) = (light.pop(), heavy.last()) {
            cells[filled] = ((mass[filled] * 2_f64.powi(64)) as u64, donor as u32);
            mass[donor] -= 1.0 - mass[filled];
            if mass[donor] < 1.0 {
                light.extend(heavy.pop());
            }
        }
        Self { cells }
    }

    /// The high half of the product picks the cell, and the low half is uniform within it.
    #[inline(always)]
    pub fn draw(&self, rng: &mut Generator) -> u32 {
        let product = u128::from(rng.next_u64()) * self.cells.len() as u128;
        let cell = (product >> 64) as usize;
        // SAFETY: the word is below 2⁶⁴, so the high half is below the length, which is not 0.
        let (keep, other) = unsafe { *self.cells.get_unchecked(cell) };
        std::hint::select_unpredictable((product as u64) < keep, cell as u32, other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_holds_each_values_share_of_the_weights() {
        for weights in [&[3.0][..], &[1.0, 1.0, 1.0], &[0.0, 5.0, 1e-9, 2.0, 0.0, 0.25]] {
            let mut chances = vec![0.0; weights.len()];
            for (cell, &(keep, other)) in Alias::new(weights).cells.iter().enumerate() {
                let kept = keep as f64 / 2_f64.powi(64);
                chances[cell] += kept / weights.len() as f64;
                chances[other as usize] += (1.0 - kept) / weights.len() as f64;
            }
            let total: f64 = weights.iter().sum();
            for (chance, weight) in chances.iter().zip(weights) {
                assert!((chance - weight / total).abs() < 1e-15, "{weights:?}: {chances:?}");
            }
        }
    }

    #[test]
    fn draws_follow_the_weights() {
        let weights = [0.0, 5.0, 1.0, 2.0, 0.25];
        let table = Alias::new(&weights);
        crate::numeric::tests::assert_draws_follow(&weights, |rng| table.draw(rng));
    }
}
