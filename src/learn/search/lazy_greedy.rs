//! Lazy greedy selection of the class whose next rule is best, without searching every class each time.

use rayon::prelude::*;

use crate::diagnostics::Result;

/// A result that has at least this fraction of the highest bound is taken at once. Otherwise all the classes
/// with similar scores would be searched in every round.
const BOUND_TOLERANCE: f64 = 0.97;

pub struct Scored<T> {
    pub score: f64,
    pub value: T,
}

/// For each class the last score of its next rule. Scores seldom rise, so each serves as an upper bound.
pub struct LazyGreedyQueue {
    bounds: Vec<f64>,
}

impl LazyGreedyQueue {
    pub fn new(class_count: usize) -> LazyGreedyQueue {
        LazyGreedyQueue {
            bounds: vec![f64::INFINITY; class_count],
        }
    }

    /// With more than two classes, computes the first bounds in parallel.
    pub fn from_search<T>(
        class_count: usize,
        search: impl Fn(usize) -> Result<Option<Scored<T>>> + Sync,
    ) -> Result<LazyGreedyQueue> {
        if class_count <= 2 {
            return Ok(LazyGreedyQueue::new(class_count));
        }
        let bounds = (0..class_count)
            .into_par_iter()
            .map(|class| Ok(get_score(&search(class)?)));
        Ok(LazyGreedyQueue {
            bounds: bounds.collect::<Result<_>>()?,
        })
    }

    /// The best result of `search` over the classes, or `None` if no class has one.
    pub fn find_best<T>(
        &mut self,
        mut search: impl FnMut(usize) -> Result<Option<Scored<T>>>,
    ) -> Result<Option<T>> {
        let mut is_stale = vec![true; self.bounds.len()];
        let mut results: Vec<Option<T>> = self.bounds.iter().map(|_| None).collect();
        loop {
            // Of equal bounds a stale one goes first, so a class that had no rule is searched again before the end.
            let class = (0..self.bounds.len()).rev().max_by(|&a, &b| {
                self.bounds[a]
                    .total_cmp(&self.bounds[b])
                    .then(is_stale[a].cmp(&is_stale[b]))
            });
            let Some(class) = class else { return Ok(None) };
            if !is_stale[class] {
                return Ok(results[class].take());
            }
            let result = search(class)?;
            let old_bound = std::mem::replace(&mut self.bounds[class], get_score(&result));
            results[class] = result.map(|scored| scored.value);
            is_stale[class] = false;
            if old_bound.is_finite() && self.bounds[class] >= old_bound * BOUND_TOLERANCE {
                return Ok(results[class].take());
            }
        }
    }
}

fn get_score<T>(result: &Option<Scored<T>>) -> f64 {
    result
        .as_ref()
        .map_or(f64::NEG_INFINITY, |scored| scored.score)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The best class, and the classes that were searched.
    fn find_best(queue: &mut LazyGreedyQueue, scores: [f64; 3]) -> (Option<usize>, Vec<usize>) {
        let mut searched = Vec::new();
        let best = queue.find_best(|class| {
            searched.push(class);
            Ok(Some(Scored {
                score: scores[class],
                value: class,
            }))
        });
        (best.unwrap(), searched)
    }

    #[test]
    fn a_class_is_searched_again_only_while_its_bound_is_the_highest() {
        let mut queue = LazyGreedyQueue::new(3);
        assert_eq!(
            find_best(&mut queue, [5.0, 9.0, 2.0]),
            (Some(1), vec![0, 1, 2])
        );
        assert_eq!(
            find_best(&mut queue, [5.0, 3.0, 2.0]),
            (Some(0), vec![1, 0])
        );
    }
}
