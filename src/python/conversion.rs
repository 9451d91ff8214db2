//! Converts between Python objects and the arguments and results of commands.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use serde_json::{Value as Json, json};

use crate::commands::{CommandInput, InputSource};
use crate::diagnostics::Diagnostic;
use crate::input::{ColumnData, StateRecord, TableData};
use crate::model::ExamplePrediction;
use crate::settings::Settings;
use crate::store::{DictionaryColumn, Number};
use crate::task::RowWeights;

/// The number of cells that are converted between two runs of Python's signal handlers.
const SIGNAL_CHECK_ROW_COUNT: usize = 1 << 16;

pub fn convert_usage_error(diagnostic: Diagnostic) -> PyErr {
    match diagnostic.hint {
        Some(hint) => PyValueError::new_err(format!("{}; {hint}", diagnostic.text)),
        None => PyValueError::new_err(diagnostic.text),
    }
}

/// `inputs` is a tuple of paths, or of one dict that maps table names to data frames.
pub fn convert_input(
    inputs: &Bound<PyTuple>,
    keywords: Option<&Bound<PyDict>>,
) -> PyResult<CommandInput> {
    let source = match inputs.extract::<(Bound<PyDict>,)>() {
        Ok((tables,)) => InputSource::DataFrames(convert_frames(&tables)?),
        Err(_) => InputSource::Paths(inputs.extract()?),
    };
    Ok(CommandInput {
        source,
        settings: convert_settings(keywords)?,
    })
}

/// The input of `RuleClassifier.fit`. The weights are those of the rows of the first of `frames`.
pub fn convert_weighted_input(
    frames: &Bound<PyDict>,
    sample_weights: &[f64],
    class_weights: &[f64],
    keywords: Option<&Bound<PyDict>>,
) -> PyResult<CommandInput> {
    let mut tables = convert_frames(frames)?;
    let first_column = tables.first().and_then(|table| table.columns.first());
    let row_count = first_column.map(|column| column.cells.codes.len());
    for weights in [sample_weights, class_weights] {
        if row_count != Some(weights.len())
            || !weights
                .iter()
                .all(|&weight| weight.is_finite() && weight > 0.0)
        {
            return Err(PyValueError::new_err(
                "each row of the target table needs a finite weight above 0",
            ));
        }
    }
    tables[0].row_weights = RowWeights::new(sample_weights, class_weights);
    Ok(CommandInput {
        source: InputSource::DataFrames(tables),
        settings: convert_settings(keywords)?,
    })
}

fn convert_settings(keywords: Option<&Bound<PyDict>>) -> PyResult<Settings> {
    parse_settings(&list_settings(keywords)?)
}

pub fn parse_settings(pairs: &[(String, String)]) -> PyResult<Settings> {
    let mut settings = Settings::default();
    for (name, value) in pairs {
        settings.set(name, value).map_err(convert_usage_error)?;
    }
    Ok(settings)
}

/// The name and the value of each setting. `None` leaves one unset, and a list or tuple repeats it.
pub fn list_settings(keywords: Option<&Bound<PyDict>>) -> PyResult<Vec<(String, String)>> {
    let mut settings = Vec::new();
    for (name, value) in keywords.into_iter().flatten() {
        if value.is_none() {
            continue;
        }
        let values = if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
            value.extract()?
        } else {
            vec![value]
        };
        settings.extend(
            values
                .iter()
                .map(|value: &Bound<PyAny>| (name.to_string(), value.to_string())),
        );
    }
    Ok(settings)
}

fn convert_frames(frames: &Bound<PyDict>) -> PyResult<Vec<TableData>> {
    frames
        .iter()
        .map(|(name, table)| convert_frame(&name, &table))
        .collect()
}

fn convert_frame(name: &Bound<PyAny>, table: &Bound<PyAny>) -> PyResult<TableData> {
    let mut columns = Vec::new();
    for item in table.call_method0("items")?.try_iter()? {
        let (column_name, cells): (Bound<PyAny>, Bound<PyAny>) = item?.extract()?;
        // `tolist` turns NumPy scalars into Python's own types. A plain sequence has no such
        // method.
        let cells = cells.call_method0("tolist").unwrap_or(cells);
        columns.push(ColumnData {
            name: column_name.to_string().into(),
            cells: convert_column(&cells)?,
        });
    }
    Ok(TableData {
        name: name.to_string().into(),
        columns,
        row_weights: None,
    })
}

fn convert_column(cells: &Bound<PyAny>) -> PyResult<DictionaryColumn> {
    let mut column = DictionaryColumn::default();
    for (row, cell) in cells.try_iter()?.enumerate() {
        if row.is_multiple_of(SIGNAL_CHECK_ROW_COUNT) {
            cells.py().check_signals()?;
        }
        let cell = cell?;
        if let Ok(text) = cell.cast::<PyString>() {
            column.push_text(&text.to_cow()?);
        } else if let Ok(float) = cell.cast::<PyFloat>() {
            if float.value().is_finite() {
                column.push_number(Number::Float(float.value()));
            } else {
                column.push_missing();
            }
        } else if cell.is_exact_instance_of::<PyInt>()
            && let Ok(integer) = cell.extract()
        {
            column.push_number(Number::Int(integer));
        } else {
            match &*cell.str()?.to_cow()? {
                "None" | "NaT" | "<NA>" => column.push_missing(),
                text => column.push_text(text),
            }
        }
    }
    Ok(column)
}

/// Converts a scalar, or iterables of scalars that are nested at most `max_depth` deep.
fn convert_to_json(value: &Bound<PyAny>, max_depth: usize) -> PyResult<Json> {
    // A failed extraction raises an exception, which is slow.
    let is_sequence = value.is_instance_of::<PyTuple>() || value.is_instance_of::<PyList>();
    if let Ok(text) = value.cast::<PyString>() {
        Ok(json!(text.to_cow()?))
    } else if let Ok(boolean) = value.cast::<PyBool>() {
        Ok(json!(boolean.is_true()))
    } else if !is_sequence && let Ok(integer) = value.extract::<i64>() {
        Ok(json!(integer))
    } else if !is_sequence && let Ok(float) = value.extract::<f64>() {
        Ok(json!(float))
    } else if max_depth > 0 {
        value
            .try_iter()?
            .map(|item| convert_to_json(&item?, max_depth - 1))
            .collect()
    } else {
        Err(PyTypeError::new_err(format!(
            "{value} is neither a string nor a number"
        )))
    }
}

pub fn convert_from_json<'py>(py: Python<'py>, value: &Json) -> PyResult<Bound<'py, PyAny>> {
    py.import("json")?
        .call_method1("loads", (value.to_string(),))
}

pub fn convert_facts(facts: &Bound<PyAny>) -> PyResult<Vec<Vec<Json>>> {
    let report_type = || PyTypeError::new_err("`facts` must be an iterable of lists");
    let Json::Array(facts) = convert_to_json(facts, 2)? else {
        return Err(report_type());
    };
    let facts = facts.into_iter().map(|fact| match fact {
        Json::Array(elements) => Ok(elements),
        _ => Err(report_type()),
    });
    facts.collect()
}

pub fn convert_action(action: &Bound<PyAny>) -> PyResult<Json> {
    convert_to_json(action, 1)
}

pub fn convert_state(facts: &Bound<PyAny>, admissible: &[Bound<PyAny>]) -> PyResult<StateRecord> {
    let actions = admissible.iter().map(convert_action);
    Ok(StateRecord {
        facts: convert_facts(facts)?,
        admissible: Some(actions.collect::<PyResult<_>>()?),
        ..StateRecord::default()
    })
}

/// The Python tuple `(key, class, confidence, clause_index)`.
#[derive(IntoPyObject)]
pub struct PredictionTuple(String, Option<String>, f64, Option<usize>);

impl PredictionTuple {
    pub fn new(prediction: ExamplePrediction, classes: &[&str]) -> PredictionTuple {
        match prediction {
            ExamplePrediction::Atom(atom, prediction) => PredictionTuple(
                atom.to_string(),
                Some(prediction.holds.to_string()),
                prediction.confidence,
                prediction.clause_index,
            ),
            ExamplePrediction::Row(key, prediction) => PredictionTuple(
                key.into(),
                prediction.class_index.map(|index| classes[index].into()),
                prediction.confidence,
                prediction.clause_index,
            ),
        }
    }
}
