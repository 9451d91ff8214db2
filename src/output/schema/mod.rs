//! The output of `schema`: what was inferred about the input.

mod bias;
mod tables;

pub use bias::format_schema;
pub use tables::format_table_schema;

/// A line of a two-column list.
struct Definition {
    name: String,
    description: String,
}

/// Returns one indented line per definition, with the descriptions aligned.
fn align_definitions(definitions: impl Iterator<Item = Definition>) -> Vec<String> {
    let definitions: Vec<Definition> = definitions.collect();
    let width = definitions
        .iter()
        .map(|definition| definition.name.chars().count())
        .max()
        .unwrap_or(0);
    definitions
        .into_iter()
        .map(|Definition { name, description }| format!("  {name:width$}  {description}"))
        .collect()
}
