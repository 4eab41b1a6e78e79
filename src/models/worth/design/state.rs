//! The state of a search for the ratings, on scales on which a move of a large value counts in
//! proportion: `2 arsinh(x/2)` for a parameter, and `ln(1 + v/2)/3` for a row's variance.

use crate::numeric::lanes::{exp, greater, ln};
use crate::runtime::error::Result;
use crate::runtime::{memory, parallel, simd};

fn append(into: &mut Vec<f64>, values: &[f64], map: impl Fn(f64) -> f64 + Sync) -> Result<()> {
    let tasks = values.chunks(parallel::TASK_STEPS / 4).map(|own| (own, own.len()));
    let fill = |values: &[f64], into: &mut [f64]| {
        simd::dispatch(
            #[inline(always)]
            || into.iter_mut().zip(values).for_each(|(to, &value)| *to = map(value)),
        );
        Ok(())
    };
    memory::extend(into, tasks, WHAT, fill).map(drop)
}

const WHAT: &str = "the state of a search";

/// The parameters and the variances on those scales, and then the `rest`.
pub fn packed(parameters: &[f64], variances: &[f64], rest: &[f64]) -> Result<Vec<f64>> {
    let mut state = Vec::new();
    memory::reserve(&mut state, parameters.len() + variances.len() + rest.len(), WHAT)?;
    append(
        &mut state,
        parameters,
        #[inline(always)]
        |x| (2.0 * ln(x.abs() / 2.0 + (1.0 + x * x / 4.0).sqrt())).copysign(x),
    )?;
    append(
        &mut state,
        variances,
        #[inline(always)]
        |v| ln(1.0 + v / 2.0) / 3.0,
    )?;
    state.extend(rest);
    Ok(state)
}

/// The parameters, and the variances, which are not negative.
pub fn unpacked(of_parameters: &[f64], of_variances: &[f64]) -> Result<[Vec<f64>; 2]> {
    let (mut parameters, mut variances) = (Vec::new(), Vec::new());
    append(
        &mut parameters,
        of_parameters,
        #[inline(always)]
        |y| exp(y / 2.0) - exp(y / 2.0).recip(),
    )?;
    append(
        &mut variances,
        of_variances,
        #[inline(always)]
        |y| 2.0 * exp(greater(3.0 * y, 0.0)) - 2.0,
    )?;
    Ok([parameters, variances])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_state_is_as_the_library_finds_it_and_comes_back() {
        let (x, v) = ([-300.0, -0.7, 0.0, 1e-3, 12.0], [0.0, 0.4, 900.0]);
        let state = packed(&x, &v, &[7.0]).unwrap();
        let of_x = x.iter().map(|x| 2.0 * (x / 2.0).asinh());
        let expected = of_x.chain(v.iter().map(|v| (v / 2.0).ln_1p() / 3.0)).chain([7.0]);
        assert!(state.len() == 9 && state.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12));
        let back = unpacked(&state[..5], &state[5..8]).unwrap().concat();
        assert!(back.iter().zip(x.iter().chain(&v)).all(|(a, b)| (a - b).abs() < 1e-9));
    }
}
