//! Draws the tables and their joins as an SVG diagram.
//!
//! The layout has one vertical layer per join distance from the target table, from left to right.

use indexmap::IndexMap;
use itertools::Itertools;
use maud::{Html, html};

use super::text::{format_grouped_count, group_digits, truncate_text};
use crate::relational::Tables;
use crate::store::{ColumnId, JoinCondition};

/// The maximum number of tables, and of columns per table. Those that the rules use have priority.
const MAX_TABLES: usize = 40;
const MAX_COLUMNS: usize = 12;

// Dimensions in pixels.
const CARD_WIDTH: usize = 200;
const LAYER_GAP: usize = 60;
const LINE_HEIGHT: usize = 20;
const HEADING_HEIGHT: usize = 48;

/// The number of characters that fit in a card's line, and in its title, whose font is larger.
const MAX_LINE_LENGTH: usize = 24;
const MAX_TITLE_LENGTH: usize = 21;
const TARGET_SUFFIX: &str = " (target)";

/// Ordered from left to right, then from top to bottom.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Point {
    x: usize,
    y: usize,
}

/// The box that represents a table.
struct TableCard {
    top_left: Point,
    columns: Vec<ColumnId>,
    omitted_column_count: usize,
}

impl TableCard {
    fn compute_height(&self) -> usize {
        let line_count = self.columns.len() + usize::from(self.omitted_column_count > 0);
        HEADING_HEIGHT + LINE_HEIGHT * line_count + LINE_HEIGHT / 2
    }

    /// The point on the card's left edge at the line of `column`, or at the heading if it is
    /// omitted.
    fn locate_column(&self, column: ColumnId) -> Point {
        let offset = match self.columns.iter().position(|&shown| shown == column) {
            Some(line_index) => HEADING_HEIGHT + LINE_HEIGHT * line_index + LINE_HEIGHT / 2 + 4,
            None => HEADING_HEIGHT / 2,
        };
        Point {
            x: self.top_left.x,
            y: self.top_left.y + offset,
        }
    }
}

pub struct SchemaDiagram<'a> {
    tables: &'a Tables,
    target: ColumnId,
    used_columns: Vec<ColumnId>,
    /// The `used_join_count` joins that the rules use, then the remaining foreign keys.
    joins: Vec<JoinCondition>,
    used_join_count: usize,
    /// Keyed by table index.
    cards: IndexMap<usize, TableCard>,
}

impl<'a> SchemaDiagram<'a> {
    pub fn new<'j>(
        tables: &'a Tables,
        target: ColumnId,
        used_columns: Vec<ColumnId>,
        used_joins: impl Iterator<Item = &'j JoinCondition>,
    ) -> SchemaDiagram<'a> {
        let used_joins = used_joins
            .cloned()
            .unique_by(normalize_direction)
            .collect_vec();
        let joins = used_joins
            .iter()
            .chain(&tables.foreign_keys)
            .cloned()
            .unique_by(normalize_direction)
            .collect();
        let mut diagram = SchemaDiagram {
            tables,
            target,
            used_columns,
            joins,
            used_join_count: used_joins.len(),
            cards: IndexMap::new(),
        };
        diagram.cards = diagram.lay_out_cards();
        diagram
    }

    pub fn table_count(&self) -> usize {
        self.cards.len()
    }

    fn is_table_used(&self, table_index: usize) -> bool {
        table_index == self.target.table
            || self
                .used_columns
                .iter()
                .any(|column| column.table == table_index)
    }

    fn lay_out_cards(&self) -> IndexMap<usize, TableCard> {
        let tables = &self.tables.database.tables;
        let layers = assign_layers(self.target.table, tables.len(), &self.joins)
            .into_iter()
            .sorted_by_key(|&(table_index, _)| !self.is_table_used(table_index))
            .take(MAX_TABLES);
        // The margin of 1 pixel keeps the cards' borders inside the image.
        let mut next_y_by_layer = vec![1; tables.len()];
        let mut cards = IndexMap::new();
        for (table_index, layer) in layers {
            let columns = self.select_columns(table_index);
            let card = TableCard {
                top_left: Point {
                    x: 1 + layer * (CARD_WIDTH + LAYER_GAP),
                    y: next_y_by_layer[layer],
                },
                omitted_column_count: tables[table_index].columns.len() - columns.len(),
                columns,
            };
            next_y_by_layer[layer] += card.compute_height() + LINE_HEIGHT;
            cards.insert(table_index, card);
        }
        cards
    }

    /// Prefers the target, then used columns, then join columns. The result is in the table's
    /// order.
    fn select_columns(&self, table_index: usize) -> Vec<ColumnId> {
        self.tables
            .database
            .column_ids(table_index)
            .sorted_by_cached_key(|&column| {
                (
                    column != self.target,
                    !self.used_columns.contains(&column),
                    !self.is_join_column(column),
                )
            })
            .take(MAX_COLUMNS)
            .sorted()
            .collect()
    }

    fn is_join_column(&self, column: ColumnId) -> bool {
        self.joins
            .iter()
            .flat_map(JoinCondition::column_id_pairs)
            .any(|(source, destination)| source == column || destination == column)
    }

    pub fn render_svg(&self) -> Html {
        let right_edges = self.cards.values().map(|card| card.top_left.x + CARD_WIDTH);
        let bottom_edges = self
            .cards
            .values()
            .map(|card| card.top_left.y + card.compute_height());
        let width = right_edges.max().unwrap_or(0) + LAYER_GAP / 2;
        let height = bottom_edges.max().unwrap_or(0) + 1;
        html! {
            svg width=(width) viewBox={ "0 0 " (width) " " (height) } role="img"
                aria-label="The tables and their joins" {
                // In reverse order, so that the used joins are painted on top.
                @for (index, join) in self.joins.iter().enumerate().rev() {
                    @if let Some(curve) = self.format_join_curve(join) {
                        path.link.used[index < self.used_join_count] d=(curve) {}
                    }
                }
                @for (&table_index, card) in &self.cards { (self.render_card(table_index, card)) }
            }
        }
    }

    /// Returns `None` if one of the joined tables is not shown.
    fn format_join_curve(&self, join: &JoinCondition) -> Option<String> {
        let (source, destination) = join.column_id_pairs().next()?;
        Some(format_curve(
            self.cards.get(&source.table)?.locate_column(source),
            self.cards
                .get(&destination.table)?
                .locate_column(destination),
        ))
    }

    fn render_card(&self, table_index: usize, card: &TableCard) -> Html {
        let table = &self.tables.database.tables[table_index];
        let translation = format!("translate({} {})", card.top_left.x, card.top_left.y);
        html! {
            g.card.used[self.is_table_used(table_index)] transform=(translation) {
                rect width=(CARD_WIDTH) height=(card.compute_height()) rx="8" {}
                text.title x="12" y="22" { (truncate_text(&table.name, MAX_TITLE_LENGTH)) }
                text.note x="12" y="39" { (format_grouped_count(table.row_count, "row")) }
                @for (line_index, &column) in card.columns.iter().enumerate() {
                    @let is_target = column == self.target;
                    @let suffix = if is_target { TARGET_SUFFIX } else { "" };
                    text.used[self.used_columns.contains(&column)].target[is_target]
                        x="12" y=(compute_baseline(line_index)) {
                        (truncate_text(&self.tables.database[column].name, MAX_LINE_LENGTH - suffix.len()))
                        (suffix)
                    }
                }
                @if card.omitted_column_count > 0 {
                    text.note x="12" y=(compute_baseline(card.columns.len())) {
                        "and " (group_digits(card.omitted_column_count)) " more"
                    }
                }
            }
        }
    }
}

/// The y coordinate of a line's text, relative to its card.
fn compute_baseline(line_index: usize) -> usize {
    HEADING_HEIGHT + LINE_HEIGHT * (line_index + 1) - 2
}

/// Gives a join and its reverse the same value.
fn normalize_direction(join: &JoinCondition) -> JoinCondition {
    join.clone().min(join.reversed())
}

/// Maps each table index to its distance from `target_table`, in breadth-first order. An
/// unreachable table is in layer 0.
fn assign_layers(
    target_table: usize,
    table_count: usize,
    joins: &[JoinCondition],
) -> IndexMap<usize, usize> {
    let mut layers = IndexMap::from([(target_table, 0)]);
    let mut queue_index = 0;
    while let Some((&table_index, &layer)) = layers.get_index(queue_index) {
        for join in joins {
            if join.from == table_index {
                layers.entry(join.to).or_insert(layer + 1);
            } else if join.to == table_index {
                layers.entry(join.from).or_insert(layer + 1);
            }
        }
        queue_index += 1;
    }
    for table_index in 0..table_count {
        layers.entry(table_index).or_insert(0);
    }
    layers
}

/// A cubic Bézier curve between two points on the left edges of cards. It leaves the left card's
/// right edge, and ends at the other card's left edge or, within one layer, at its right edge.
fn format_curve(first: Point, second: Point) -> String {
    let left = first.min(second);
    let right = first.max(second);
    let start_x = left.x + CARD_WIDTH;
    let end_x = if left.x == right.x { start_x } else { right.x };
    let control_x = start_x + LAYER_GAP / 2;
    let start_y = left.y;
    let end_y = right.y;
    format!("M{start_x} {start_y}C{control_x} {start_y} {control_x} {end_y} {end_x} {end_y}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::ColumnPair;

    #[test]
    fn layer_is_the_undirected_join_distance() {
        let joins = [(0, 1), (2, 0)].map(|(from, to)| JoinCondition {
            from,
            to,
            column_pairs: vec![ColumnPair { from: 0, to: 0 }],
        });
        let layers = assign_layers(1, 4, &joins).into_iter().collect_vec();
        assert_eq!(layers, [(1, 0), (0, 1), (2, 2), (3, 0)]);
    }

    #[test]
    fn curve_within_one_layer_returns_to_the_right_edge() {
        let start = Point { x: 1, y: 10 };
        assert_eq!(
            format_curve(Point { x: 261, y: 50 }, start),
            "M201 10C231 10 231 50 261 50"
        );
        assert_eq!(
            format_curve(start, Point { x: 1, y: 50 }),
            "M201 10C231 10 231 50 201 50"
        );
    }
}
