//! The named parameters of a connection to a server, from its connection string and the environment.
//!
//! No error message quotes a value, since a value may be a fragment of a password.

use std::str::FromStr;

use indexmap::IndexMap;
use itertools::Itertools;

use super::driver::{DriverError, DriverResult};
use crate::diagnostics::{find_closest_match, redact_secrets};

/// A parameter that a driver recognizes.
pub struct ParameterDefinition {
    pub name: &'static str,
    /// Supplies the value if the connection string does not.
    environment_variable: Option<&'static str>,
}

impl ParameterDefinition {
    pub const fn new(name: &'static str, environment_variable: Option<&'static str>) -> Self {
        ParameterDefinition {
            name,
            environment_variable,
        }
    }
}

pub struct ConnectionParameters {
    definitions: &'static [ParameterDefinition],
    values: IndexMap<&'static str, String>,
}

impl ConnectionParameters {
    pub fn new(definitions: &'static [ParameterDefinition]) -> ConnectionParameters {
        ConnectionParameters {
            definitions,
            values: IndexMap::new(),
        }
    }

    /// Matches `name` case-insensitively.
    pub fn resolve_name(&self, name: &str) -> Option<&'static str> {
        let mut known_names = self.definitions.iter().map(|definition| definition.name);
        known_names.find(|known_name| known_name.eq_ignore_ascii_case(name))
    }

    pub fn insert(&mut self, name: &'static str, value: impl Into<String>) {
        self.values.insert(name, value.into());
    }

    /// Like `insert`, for a `name` that the user wrote in `source_text`.
    pub fn try_insert(&mut self, name: &str, value: &str, source_text: &str) -> DriverResult<()> {
        if let Some(known_name) = self.resolve_name(name) {
            self.insert(known_name, value);
            return Ok(());
        }
        // What follows a secret may be the rest of it, after an unescaped separator.
        let mut cause = if redact_secrets(source_text).contains(name) {
            format!("unknown parameter `{name}`")
        } else {
            "unknown parameter in or after the password".into()
        };
        let known_names = self.definitions.iter().map(|definition| definition.name);
        if let Some(closest_name) = find_closest_match(name, known_names) {
            cause += &format!("; try `{closest_name}`");
        }
        Err(DriverError::Failed(cause))
    }

    /// Adds the values of `defaults` whose names have none.
    pub fn add_defaults(&mut self, defaults: ConnectionParameters) {
        for (name, value) in defaults.values {
            self.values.entry(name).or_insert(value);
        }
    }

    pub fn add_environment_defaults(&mut self) {
        for definition in self.definitions {
            if let Some(variable) = definition.environment_variable
                && let Some(value) = std::env::var_os(variable)
                && !value.is_empty()
            {
                let entry = self.values.entry(definition.name);
                entry.or_insert(value.to_string_lossy().into());
            }
        }
    }

    /// An empty value selects the built-in default, so it is `None`.
    pub fn get(&self, name: &str) -> Option<&str> {
        let value = self.values.get(name)?;
        (!value.is_empty()).then_some(value)
    }

    pub fn get_number<T: FromStr>(&self, name: &str) -> DriverResult<Option<T>> {
        self.get(name)
            .map(|value| value.trim().parse())
            .transpose()
            .map_err(|_| self.create_error(name, "is not a valid number"))
    }

    /// The one of `choices` that the value of `name` equals, ignoring case.
    pub fn get_choice(
        &self,
        name: &str,
        choices: &[&'static str],
    ) -> DriverResult<Option<&'static str>> {
        let Some(value) = self.values.get(name) else {
            return Ok(None);
        };
        match choices
            .iter()
            .find(|choice| choice.eq_ignore_ascii_case(value))
        {
            Some(choice) => Ok(Some(choice)),
            None => {
                let problem = format!("supports only {}", choices.iter().format(", "));
                Err(self.create_error(name, &problem))
            }
        }
    }

    /// Defaults to the name of the operating system's user, as `psql` does.
    pub fn get_user(&self) -> String {
        match self.get("user") {
            Some(user) => user.into(),
            None => whoami::username().unwrap_or_else(|_| "ilp".into()),
        }
    }

    /// An error that names the parameter and its environment variable, followed by `problem`.
    pub fn create_error(&self, name: &str, problem: &str) -> DriverError {
        let variable = self
            .definitions
            .iter()
            .find(|definition| definition.name == name)
            .and_then(|definition| definition.environment_variable);
        DriverError::Failed(match variable {
            Some(variable) => format!("`{name}` ({variable}) {problem}"),
            None => format!("`{name}` {problem}"),
        })
    }
}
