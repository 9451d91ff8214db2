//! Dense vector operations, and the solution of a positive definite system by Cholesky factorization.

pub fn add_vector(sums: &mut [f64], terms: &[f64]) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum += term;
    }
}

pub fn compute_dot_product(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}

/// The lower triangle `L` with `L * L^T = matrix`. A pivot below `min_pivot` is raised to it.
pub fn factorize_cholesky(mut matrix: Vec<Vec<f64>>, min_pivot: f64) -> Vec<Vec<f64>> {
    for row in 0..matrix.len() {
        for column in 0..=row {
            let remainder =
                matrix[row][column] - compute_dot_product(&matrix[row][..column], &matrix[column]);
            matrix[row][column] = if row == column {
                remainder.max(min_pivot).sqrt()
            } else {
                remainder / matrix[column][column]
            };
        }
    }
    matrix
}

/// Solves `factor * x = vector`.
pub fn substitute_forward(factor: &[Vec<f64>], mut vector: Vec<f64>) -> Vec<f64> {
    for (index, row) in factor.iter().enumerate() {
        vector[index] = (vector[index] - compute_dot_product(&row[..index], &vector)) / row[index];
    }
    vector
}

/// Solves `factor^T * x = vector`.
pub fn substitute_backward(factor: &[Vec<f64>], mut vector: Vec<f64>) -> Vec<f64> {
    for (index, row) in factor.iter().enumerate().rev() {
        vector[index] /= row[index];
        for column in 0..index {
            vector[column] -= row[column] * vector[index];
        }
    }
    vector
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cholesky_solves_a_linear_system() {
        // [[4, 2], [2, 10]] * [1, 2] = [8, 22].
        let factor = factorize_cholesky(vec![vec![4.0], vec![2.0, 10.0]], 0.0);
        assert_eq!(factor, [vec![2.0], vec![1.0, 3.0]]);
        assert_eq!(
            substitute_backward(&factor, substitute_forward(&factor, vec![8.0, 22.0])),
            [1.0, 2.0]
        );
    }
}
