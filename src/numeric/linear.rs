//! Small dense linear systems.

/// Solves `A x = b` in place of `b` by Cholesky's method, overwriting the row-major `a`.
/// Returns false unless `A` is positive definite.
pub fn solve_positive_definite(a: &mut [f64], b: &mut [f64]) -> bool {
    let n = b.len();
    for i in 0..n {
        for j in 0..=i {
            let rest = a[i * n + j] - (0..j).map(|l| a[i * n + l] * a[j * n + l]).sum::<f64>();
            if i == j && (rest <= 0.0 || !rest.is_finite()) {
                return false;
            }
            a[i * n + j] = if i == j { rest.sqrt() } else { rest / a[j * n + j] };
        }
    }
    for i in 0..n {
        b[i] = (b[i] - (0..i).map(|l| a[i * n + l] * b[l]).sum::<f64>()) / a[i * n + i];
    }
    for i in (0..n).rev() {
        b[i] = (b[i] - (i + 1..n).map(|l| a[l * n + i] * b[l]).sum::<f64>()) / a[i * n + i];
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_known_solution_comes_back() {
        let mut a = [4.0, 2.0, -2.0, 2.0, 10.0, 5.0, -2.0, 5.0, 6.0];
        let mut b = [-6.0, -3.0, 6.0];
        assert!(solve_positive_definite(&mut a, &mut b));
        assert!(b.iter().zip([1.0, -2.0, 3.0]).all(|(x, known)| (x - known).abs() < 1e-14));
    }

    #[test]
    fn singular_indefinite_and_undefined_matrices_are_refused() {
        for corner in [1.0, 0.5, f64::NAN, f64::INFINITY] {
            assert!(!solve_positive_definite(&mut [1.0, 1.0, 1.0, corner], &mut [1.0, 1.0]));
        }
    }
}
