//! What the name of a column says about the time that it holds.

use super::names::has_any_word;

const AUDIT_WORDS: [&str; 22] = [
    "audit",
    "changed",
    "edited",
    "etl",
    "exported",
    "extracted",
    "imported",
    "ingested",
    "ingestion",
    "lastmodified",
    "lastupdate",
    "lastupdated",
    "load",
    "loaded",
    "modification",
    "modified",
    "modstamp",
    "refreshed",
    "sync",
    "synced",
    "update",
    "updated",
];
const BIRTH_WORDS: [&str; 6] = ["birth", "birthdate", "birthday", "birthyear", "born", "dob"];
const ENROLMENT_WORDS: [&str; 11] = [
    "enrolled",
    "founded",
    "hire",
    "hired",
    "join",
    "joined",
    "registered",
    "registration",
    "signed",
    "signup",
    "since",
];

/// Whether it is the time when the row was last written or copied, such as `updated_at`.
pub fn is_audit_name(name: &str) -> bool {
    has_any_word(name, &AUDIT_WORDS)
}

pub fn is_birth_name(name: &str) -> bool {
    has_any_word(name, &BIRTH_WORDS)
}

/// Whether it is the start of an entity's history, such as `signup_date`.
pub fn is_enrolment_name(name: &str) -> bool {
    has_any_word(name, &ENROLMENT_WORDS)
}

pub fn is_year_name(name: &str) -> bool {
    has_any_word(name, &["year", "season"])
}
