//! The class `ilp.Agent`.

use std::path::{self, PathBuf};
use std::sync::Mutex;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use serde::{Deserialize, Serialize};

use super::conversion::{
    convert_action, convert_facts, convert_state, list_settings, parse_settings,
};
use super::runner::{CommandRunner, issue_warnings, run_interruptible};
use super::theory::PyTheory;
use crate::agent::{Agent, StoredAgent};
use crate::commands::{self, CommandError, CommandInput, InputSource};
use crate::control::lock_mutex;
use crate::diagnostics::Diagnostic;
use crate::input::AgentState;
use crate::logic::Theory;

/// The constructor's arguments, which are saved with the agent.
#[derive(Default, Serialize, Deserialize)]
struct AgentArguments {
    inputs: Vec<PathBuf>,
    settings: Vec<(String, String)>,
    is_frozen: bool,
    /// The text of the given policy, for its comments.
    policy_text: String,
}

#[pyclass(frozen, module = "ilp", name = "Agent")]
pub struct PyAgent {
    /// Locked only without the GIL, so that a thread that waits for it blocks no other.
    agent: Mutex<Agent>,
    arguments: AgentArguments,
    runner: CommandRunner,
}

impl PyAgent {
    fn from_stored(
        py: Python,
        stored: StoredAgent,
        arguments: AgentArguments,
    ) -> PyResult<PyAgent> {
        let settings = parse_settings(&arguments.settings)?;
        let source = InputSource::Paths(arguments.inputs.clone());
        let input = CommandInput { source, settings };
        let runner = CommandRunner::default();
        let mut agent =
            runner.run_command(py, |context| commands::create_agent(stored, input, context))?;
        agent.is_learning = !arguments.is_frozen;
        Ok(PyAgent {
            agent: Mutex::new(agent),
            arguments,
            runner,
        })
    }

    fn restore(py: Python, mut stored: StoredAgent) -> PyResult<PyAgent> {
        let arguments: Option<AgentArguments> = serde_json::from_value(stored.arguments.take())
            .map_err(|error| {
                crate::Error::from(Diagnostic::error(format!("invalid saved agent: {error}")))
            })?;
        PyAgent::from_stored(py, stored, arguments.unwrap_or_default())
    }

    fn format_file(&self, py: Python) -> PyResult<String> {
        let arguments = serde_json::to_value(&self.arguments)
            .map_err(|error| PyValueError::new_err(error.to_string()))?;
        Ok(py.detach(|| lock_mutex(&self.agent).format_file(arguments, true)))
    }
}

#[pymethods]
impl PyAgent {
    #[new]
    #[pyo3(signature = (*inputs, policy = None, learning = true, **keywords))]
    fn new(
        inputs: &Bound<PyTuple>,
        policy: Option<&PyTheory>,
        learning: bool,
        keywords: Option<&Bound<PyDict>>,
    ) -> PyResult<PyAgent> {
        let paths: Vec<PathBuf> = inputs.extract()?;
        let arguments = AgentArguments {
            inputs: paths
                .into_iter()
                .map(|path| path::absolute(&path).unwrap_or(path))
                .collect(),
            settings: list_settings(keywords)?,
            is_frozen: !learning,
            policy_text: policy.map(|policy| policy.text.clone()).unwrap_or_default(),
        };
        let policy = policy.map_or_else(Theory::default, |policy| policy.theory.clone());
        PyAgent::from_stored(inputs.py(), StoredAgent::from_policy(policy), arguments)
    }

    // Selecting an action is too fast to need an interruptible thread.
    fn act<'py>(
        &self,
        facts: &Bound<'py, PyAny>,
        admissible: Vec<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let state = AgentState::from_record(&convert_state(facts, &admissible)?, &[])?;
        let ranking = facts
            .py()
            .detach(|| lock_mutex(&self.agent).act(&state.facts, &state.actions))?;
        match ranking.first() {
            Some(best) => Ok(admissible[best.action_index].clone()),
            None => Err(PyValueError::new_err("`admissible` must not be empty")),
        }
    }

    fn demonstrate<'py>(
        &self,
        facts: &Bound<'py, PyAny>,
        admissible: Vec<Bound<'py, PyAny>>,
        action: &Bound<'py, PyAny>,
    ) -> PyResult<()> {
        let mut record = convert_state(facts, &admissible)?;
        record.action = Some(convert_action(action)?);
        let state = AgentState::from_record(&record, &[])?;
        let action = state.chosen_action.expect("the record has an action");
        Ok(facts
            .py()
            .detach(|| lock_mutex(&self.agent).demonstrate(&state.facts, &state.actions, action))?)
    }

    fn explain<'py>(
        &self,
        facts: &Bound<'py, PyAny>,
        admissible: Vec<Bound<'py, PyAny>>,
    ) -> PyResult<String> {
        let state = AgentState::from_record(&convert_state(facts, &admissible)?, &[])?;
        run_interruptible(facts.py(), &self.runner.watch, || {
            let mut agent = lock_mutex(&self.agent);
            agent.update_policy()?;
            agent.explain(&state.facts, &state.actions)
        })
    }

    fn reward(&self, py: Python, reward: f64) -> PyResult<()> {
        let (result, diagnostics) = py.detach(|| {
            self.runner.collect_diagnostics(|context| {
                commands::add_reward(&mut lock_mutex(&self.agent), reward, context)
            })
        });
        result.map_err(CommandError::Usage)?;
        issue_warnings(py, &diagnostics)
    }

    #[pyo3(signature = (facts = None, truncated = false))]
    fn end_episode(
        &self,
        py: Python,
        facts: Option<&Bound<PyAny>>,
        #[pyo3(from_py_with = is_truthy)] truncated: bool,
    ) -> PyResult<bool> {
        let facts = facts
            .map(|facts| PyResult::Ok(AgentState::parse_facts(&convert_facts(facts)?)?))
            .transpose()?;
        let is_update_due = py.detach(|| {
            let mut agent = lock_mutex(&self.agent);
            agent.close_episode(truncated, facts.as_deref());
            agent.is_update_due()
        });
        if !is_update_due {
            return Ok(false);
        }
        run_interruptible(py, &self.runner.watch, || {
            lock_mutex(&self.agent).update_policy_if_due()
        })
    }

    #[getter]
    fn policy(&self, py: Python) -> PyResult<PyTheory> {
        let theory = run_interruptible(py, &self.runner.watch, || {
            let mut agent = lock_mutex(&self.agent);
            agent.update_policy()?;
            Ok(agent.policy().clone())
        })?;
        Ok(PyTheory {
            text: theory.format_file_with_comments(&self.arguments.policy_text),
            theory,
        })
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        Ok(commands::write_agent(&path, &self.format_file(py)?)?)
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<PyAgent> {
        let stored = CommandRunner::default()
            .run_command(py, |context| Ok(commands::read_agent(&path, context)?))?;
        PyAgent::restore(py, stored)
    }

    #[staticmethod]
    fn _unpickle(py: Python, text: &str) -> PyResult<PyAgent> {
        PyAgent::restore(py, StoredAgent::parse("the pickle", text)?)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (String,))> {
        Ok((
            py.get_type::<PyAgent>().getattr("_unpickle")?,
            (self.format_file(py)?,),
        ))
    }
}

/// Gymnasium's flags may be NumPy's booleans, or integers.
fn is_truthy(value: &Bound<PyAny>) -> PyResult<bool> {
    value.is_truthy()
}
