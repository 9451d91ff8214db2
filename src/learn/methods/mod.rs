//! The learning methods. FOIL, CrossMine and boost are parameters and criteria for [`search`](super::search),
//! and work in any hypothesis space. RILA searches level by level on counts, so it has its own loop.

pub mod boost;
pub mod crossmine;
pub mod foil;
pub mod rila;
