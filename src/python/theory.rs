//! The class `ilp.Theory`.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::conversion::{PredictionTuple, convert_from_json, convert_input, convert_state};
use super::runner::{CommandRunner, issue_warnings, run_interruptible};
use crate::commands::{self, CommandContext, CommandError, CommandInput};
use crate::control::Watch;
use crate::diagnostics::Source;
use crate::input::AgentState;
use crate::output;
use crate::syntax::warn_if_truncated;

/// Runs a command that applies a theory to `inputs`.
fn apply_theory<T: Send>(
    inputs: &Bound<PyTuple>,
    command: impl FnOnce(CommandInput, CommandContext) -> Result<T, CommandError> + Send,
) -> PyResult<T> {
    let input = convert_input(inputs, None)?;
    CommandRunner::default().run_command(inputs.py(), |context| command(input, context))
}

#[pyclass(frozen, module = "ilp", name = "Theory")]
pub struct PyTheory {
    pub text: String,
    pub theory: crate::Theory,
}

#[pymethods]
impl PyTheory {
    #[new]
    fn new(py: Python, text: String) -> PyResult<PyTheory> {
        let source = Source::new("the theory", text.as_str());
        issue_warnings(py, warn_if_truncated(&source).as_slice())?;
        let theory = run_interruptible(py, &Watch::default(), || crate::Theory::parse(&source))?;
        Ok(PyTheory { text, theory })
    }

    fn __str__(&self) -> &str {
        &self.text
    }

    fn __getnewargs__(&self) -> (&str,) {
        (&self.text,)
    }

    #[getter]
    fn clauses(&self) -> Vec<String> {
        self.theory
            .clauses
            .iter()
            .map(ToString::to_string)
            .collect()
    }

    #[getter]
    fn classes(&self) -> Vec<&str> {
        self.theory.classes()
    }

    #[getter]
    fn has_self_join(&self) -> bool {
        self.theory.has_self_join()
    }

    #[pyo3(signature = (*inputs))]
    fn predict(&self, inputs: &Bound<PyTuple>) -> PyResult<Vec<PredictionTuple>> {
        apply_theory(inputs, |input, context| {
            let classes = self.theory.classes();
            let mut predictions = Vec::new();
            commands::predict(&self.theory, input, context, &mut |prediction| {
                predictions.push(PredictionTuple::new(prediction, &classes));
            })?;
            Ok(predictions)
        })
    }

    #[pyo3(signature = (*inputs))]
    fn probabilities(&self, inputs: &Bound<PyTuple>) -> PyResult<Vec<Vec<f64>>> {
        apply_theory(inputs, |input, context| {
            commands::predict_probabilities(&self.theory, input, context)
        })
    }

    #[pyo3(signature = (example, *inputs))]
    fn explain(&self, example: &Bound<PyAny>, inputs: &Bound<PyTuple>) -> PyResult<String> {
        let example = example.to_string();
        apply_theory(inputs, |input, context| {
            commands::explain(&self.theory, input, &example, context)
        })
    }

    #[pyo3(signature = (to, *inputs))]
    fn export(&self, to: &str, inputs: &Bound<PyTuple>) -> PyResult<String> {
        let format = clap::ValueEnum::from_str(to, true).map_err(|_| {
            PyValueError::new_err(format!("`to` must be prolog, asp, sql or json, not `{to}`"))
        })?;
        apply_theory(inputs, |input, context| {
            commands::export(&self.theory, input, format, context)
        })
    }

    #[pyo3(signature = (*inputs))]
    fn report(&self, inputs: &Bound<PyTuple>) -> PyResult<String> {
        apply_theory(inputs, |input, context| {
            commands::build_report(&self.theory, input, None, context)
        })
    }

    #[pyo3(signature = (*inputs))]
    fn evaluate<'py>(&self, inputs: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
        let evaluation = apply_theory(inputs, |input, context| {
            commands::evaluate(&self.theory, input, context)
        })?;
        convert_from_json(
            inputs.py(),
            &output::evaluation_to_json(&self.theory, &evaluation),
        )
    }

    #[pyo3(signature = (facts, admissible, *inputs))]
    fn rank<'py>(
        &self,
        facts: &Bound<'py, PyAny>,
        admissible: Vec<Bound<'py, PyAny>>,
        inputs: &Bound<'py, PyTuple>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let record = convert_state(facts, &admissible)?;
        let state = AgentState::from_record(&record, &[])?;
        let ranking = apply_theory(inputs, |input, context| {
            commands::rank_actions(&self.theory, input, &state, context)
        })?;
        let actions = record.admissible.unwrap_or_default();
        let response = output::ranking_to_json(&self.theory, &actions, &ranking);
        convert_from_json(inputs.py(), &response["ranking"])
    }
}
