//! The list of properties in a theory's `column` directive.

use crate::logic::{ColumnProfile, Term};

impl ColumnProfile {
    /// `None` if one of `properties` is invalid.
    pub(super) fn from_terms(properties: &[Term]) -> Option<ColumnProfile> {
        let mut profile = ColumnProfile::default();
        for property in properties {
            match property.as_callable()? {
                ("na_value", []) => profile.coding.has_na_value = true,
                ("ignore_case", []) => profile.coding.ignores_key_case = true,
                ("years_from", [year]) => {
                    profile.coding.first_year = Some(year.as_usize()?.try_into().ok()?);
                }
                ("unit", [unit]) => profile.coding.unit = Some(unit.as_category()?),
                ("range", [Term::Number(min), Term::Number(max)]) => {
                    profile.range = Some(*min..=*max);
                }
                ("values", [Term::List(values, None)]) => {
                    let categories = values.iter().map(Term::as_category);
                    profile.categories = categories.collect::<Option<_>>()?;
                }
                _ => return None,
            }
        }
        Some(profile)
    }

    pub(super) fn to_term(&self) -> Term {
        let mut properties = Vec::new();
        if self.coding.has_na_value {
            properties.push(Term::atom("na_value"));
        }
        if self.coding.ignores_key_case {
            properties.push(Term::atom("ignore_case"));
        }
        if let Some(year) = self.coding.first_year {
            properties.push(Term::call("years_from", [Term::int(year.into())]));
        }
        if let Some(unit) = &self.coding.unit {
            properties.push(Term::call("unit", [Term::Atom(unit.clone())]));
        }
        if let Some(range) = &self.range {
            let bounds = [*range.start(), *range.end()].map(Term::Number);
            properties.push(Term::call("range", bounds));
        }
        if !self.categories.is_empty() {
            let values = self.categories.iter().cloned().map(Term::Atom).collect();
            properties.push(Term::call("values", [Term::list(values, None)]));
        }
        Term::list(properties, None)
    }
}
