//! The answer tables and the work queue of tabled top-down evaluation. The executor runs the rules.
//!
//! Each distinct call has a table. A recursive call reads the current answers of its table, and its
//! caller is queued again when that table grows. So cycles terminate, and recursion within a
//! component takes no native stack.

use std::collections::VecDeque;
use std::rc::Rc;

use indexmap::IndexMap;
use indexmap::map::Entry;
use rustc_hash::FxBuildHasher;

use crate::engine::compile::{AdornedPredicate, Catalog, PredicateId};
use crate::store::{Number, Relation, Tuple, Value, ValueStore};

/// The initial number of tables and answers that are kept between outermost calls.
const INITIAL_CAPACITY: usize = 1 << 18;
/// A call that adds more tables and answers than this is expensive to repeat, so the next eviction
/// doubles the capacity.
const EXPENSIVE_CALL_SIZE: usize = 1000;
const MAX_CAPACITY_DOUBLINGS: u32 = 6;
/// The approximate memory of a table without its inputs and answers.
const TABLE_BYTES: usize = 256;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TabledCall {
    pub predicate: AdornedPredicate,
    pub inputs: Tuple,
}

struct AnswerTable {
    /// The values of the output columns.
    answers: Rc<Relation>,
    /// The indexes of the tables that have read this one since it last grew.
    consumers: Vec<usize>,
    is_queued: bool,
}

/// The fixpoint computation of one component, started by a call from outside it.
struct CompletionFrame {
    component_index: usize,
    /// The tables from this index on are incomplete.
    first_table_index: usize,
    current_table_index: usize,
    /// Tables to evaluate, taken from the back.
    queue: VecDeque<usize>,
}

pub enum TableLookup {
    /// The answers are complete, or the caller will be queued again when they grow.
    Answers(Rc<Relation>),
    /// A frame was opened. The answers are complete once its queue is empty.
    Incomplete { table_index: usize },
}

/// A table whose rules are to be evaluated.
pub struct QueuedTable {
    pub table_index: usize,
    pub call: TabledCall,
    pub answers: Rc<Relation>,
}

/// `old`, and those rows of its superset `new` that are not a number above another.
pub fn discard_subsumed_answers(old: &Relation, new: &Relation, values: &ValueStore) -> Relation {
    let get_number = |row: &[Value]| values.as_number(row[0]).map(Number::to_f64);
    let min = new
        .rows()
        .filter_map(get_number)
        .fold(f64::INFINITY, f64::min);
    let mut answers = old.clone();
    for row in new
        .rows()
        .filter(|row| get_number(row).is_none_or(|number| number <= min))
    {
        answers.insert(row);
    }
    answers
}

#[derive(Default)]
pub struct TableStore {
    tables: IndexMap<TabledCall, AnswerTable, FxBuildHasher>,
    frames: Vec<CompletionFrame>,
    /// The number of tables and answers that the current outermost call has added.
    current_call_size: usize,
    /// The same for all earlier calls since the last eviction.
    retained_size: usize,
    /// The approximate memory of all tables.
    byte_count: usize,
    has_expensive_call: bool,
    capacity_doublings: u32,
}

impl TableStore {
    pub fn current_call_size(&self) -> usize {
        self.current_call_size
    }

    pub fn byte_count(&self) -> usize {
        self.byte_count
    }

    pub fn get_answers(&self, table_index: usize) -> Rc<Relation> {
        self.tables[table_index].answers.clone()
    }

    /// The complete tuples in all tables of a predicate, with duplicates.
    pub fn list_tuples(&self, id: PredicateId) -> Vec<Tuple> {
        let mut tuples = Vec::new();
        for (call, table) in &self.tables {
            if call.predicate.id == id {
                let input_columns = call.predicate.input_columns;
                for outputs in table.answers.rows() {
                    tuples.push(input_columns.interleave_values(&call.inputs, outputs));
                }
            }
        }
        tuples
    }

    /// Finds or creates the table of `call`.
    #[inline]
    pub fn register_call(&mut self, call: TabledCall, catalog: &Catalog) -> TableLookup {
        if self.frames.is_empty() {
            self.begin_outermost_call();
        }
        let AdornedPredicate { id, input_columns } = call.predicate;
        let entry = self.tables.entry(call);
        let table_index = entry.index();
        let is_new = matches!(entry, Entry::Vacant(_));
        let table = entry.or_insert_with(|| {
            self.byte_count += TABLE_BYTES + input_columns.len() * size_of::<Value>();
            let output_count = catalog.definitions.get_predicate(id).arity - input_columns.len();
            AnswerTable {
                answers: Rc::new(Relation::new(output_count)),
                consumers: Vec::new(),
                is_queued: true,
            }
        });
        self.current_call_size += usize::from(is_new);

        let component_index = catalog.get_component_index(id);
        if let Some(frame) = self.frames.last_mut()
            && frame.component_index == component_index
            && table_index >= frame.first_table_index
        {
            // A rule may repeat a call any number of times.
            if table.consumers.last() != Some(&frame.current_table_index) {
                table.consumers.push(frame.current_table_index);
                self.byte_count += size_of::<usize>();
            }
            if is_new {
                frame.queue.push_back(table_index);
            }
        } else if is_new {
            self.frames.push(CompletionFrame {
                component_index,
                first_table_index: table_index,
                current_table_index: table_index,
                queue: VecDeque::from([table_index]),
            });
            return TableLookup::Incomplete { table_index };
        }
        TableLookup::Answers(table.answers.clone())
    }

    /// Takes the next table from the innermost frame's queue. If that is empty, closes the frame.
    pub fn dequeue_table(&mut self) -> Option<QueuedTable> {
        let frame = self.frames.last_mut()?;
        let Some(table_index) = frame.queue.pop_back() else {
            self.frames.pop();
            return None;
        };
        frame.current_table_index = table_index;
        let entry = self.tables.get_index_mut(table_index);
        let (call, table) = entry.expect("no table is evicted while a frame is open");
        table.is_queued = false;
        Some(QueuedTable {
            table_index,
            call: call.clone(),
            answers: table.answers.clone(),
        })
    }

    /// Replaces a table's answers with a superset, and queues its consumers if there are new ones.
    pub fn update_answers(&mut self, table_index: usize, answers: Relation) {
        let table = &mut self.tables[table_index];
        if answers.len() == table.answers.len() {
            return;
        }
        self.current_call_size += answers.len() - table.answers.len();
        self.byte_count += answers.estimate_bytes() - table.answers.estimate_bytes();
        self.byte_count -= size_of_val(&table.consumers[..]);
        table.answers = Rc::new(answers);
        let frame = self.frames.last_mut().expect("a frame is open");
        for consumer_index in std::mem::take(&mut table.consumers) {
            let consumer = &mut self.tables[consumer_index];
            if !consumer.is_queued {
                consumer.is_queued = true;
                // A consumer runs after the calls that are already queued, so that it reads all
                // their answers in one pass.
                frame.queue.push_front(consumer_index);
            }
        }
    }

    /// Evicts all tables if they exceed the capacity.
    fn begin_outermost_call(&mut self) {
        self.has_expensive_call |= self.current_call_size > EXPENSIVE_CALL_SIZE;
        self.retained_size += std::mem::take(&mut self.current_call_size);
        if self.retained_size > INITIAL_CAPACITY << self.capacity_doublings {
            let doublings = self.capacity_doublings + u32::from(self.has_expensive_call);
            *self = TableStore {
                capacity_doublings: doublings.min(MAX_CAPACITY_DOUBLINGS),
                ..TableStore::default()
            };
        }
    }
}
