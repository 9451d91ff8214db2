//! The Python module. It converts arguments and results, calls `commands`, and handles signals.

mod agent;
mod conversion;
mod runner;
mod theory;

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::commands::{self, CommandError, CommandInput};
use agent::PyAgent;
use conversion::{convert_input, convert_usage_error, convert_weighted_input};
use runner::CommandRunner;
use theory::PyTheory;

pyo3::create_exception!(
    ilp,
    Error,
    PyException,
    "Invalid input, or a failed operation."
);

impl From<crate::Error> for PyErr {
    fn from(error: crate::Error) -> PyErr {
        Error::new_err(error.to_string().trim_start_matches("error: ").to_string())
    }
}

impl From<CommandError> for PyErr {
    fn from(error: CommandError) -> PyErr {
        match error {
            CommandError::Usage(diagnostic) => convert_usage_error(diagnostic),
            CommandError::Failed(error) => error.into(),
        }
    }
}

#[pyfunction]
#[pyo3(signature = (*inputs, **keywords))]
fn learn(
    py: Python,
    inputs: &Bound<PyTuple>,
    keywords: Option<&Bound<PyDict>>,
) -> PyResult<PyTheory> {
    learn_theory(py, convert_input(inputs, keywords)?)
}

#[pyfunction]
#[pyo3(signature = (frames, sample_weights, class_weights, /, **keywords))]
fn learn_weighted(
    frames: &Bound<PyDict>,
    sample_weights: Vec<f64>,
    class_weights: Vec<f64>,
    keywords: Option<&Bound<PyDict>>,
) -> PyResult<PyTheory> {
    let input = convert_weighted_input(frames, &sample_weights, &class_weights, keywords)?;
    learn_theory(frames.py(), input)
}

fn learn_theory(py: Python, input: CommandInput) -> PyResult<PyTheory> {
    let runner = CommandRunner {
        reports_input_notes: true,
        ..CommandRunner::default()
    };
    let result = runner.run_command(py, |context| commands::learn(input, None, context))?;
    Ok(PyTheory {
        text: result.to_string(),
        theory: result.theory,
    })
}

#[pymodule]
fn _ilp(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("Error", module.py().get_type::<Error>())?;
    module.add_function(wrap_pyfunction!(learn, module)?)?;
    module.add_function(wrap_pyfunction!(learn_weighted, module)?)?;
    module.add_class::<PyTheory>()?;
    module.add_class::<PyAgent>()
}
