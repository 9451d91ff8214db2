//! All integration tests, in one binary so that they are linked once.

mod agent;
mod as_of;
mod cell_values;
mod command_flags;
mod commands;
mod database_catalog;
mod evaluator;
mod export_agreement;
mod exports;
mod fuzz;
mod golden;
mod golden_commands;
mod input_structure;
mod layers;
mod leaks;
mod learning;
mod library_checks;
mod limits;
mod lost_work;
mod manual;
mod misread_facts;
mod other_tools;
mod paths;
mod policy_learning;
#[cfg(feature = "servers")]
mod postgres_connections;
mod random_program;
mod recount;
mod report;
mod rila;
mod safety;
mod saved_agents;
mod saved_files;
#[cfg(feature = "servers")]
mod servers;
mod settings;
mod stored_theories;
mod support;
mod syntax;
mod table_input;
mod table_learning;
#[cfg(feature = "servers")]
mod trino_protocol;
mod wordnet;
