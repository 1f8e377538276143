//! The two orders in which the vertices of an edge list can be indexed.

use tightcut_proof::string_enum;

string_enum! {
    /// The order of an edge list's vertices, and therefore of labels without ids.
    Order {
        /// By ascending id: numerically if all ids are integers, otherwise as text
        #[default]
        Ids,
        /// By first appearance in the file
        Appearance,
    }
}

/// The vertex order in which a file was read, and the permutation to the other order.
#[derive(Clone, Debug)]
pub struct VertexOrdering {
    /// The order that the graph has.
    pub order: Order,
    /// For each position in the other order, the index of that vertex in the graph. Empty if the two orders are equal.
    pub(super) permutation: Vec<u32>,
}

impl VertexOrdering {
    /// `permutation` lists the graph's vertex indices in the order that is not `order`.
    pub fn new(order: Order, permutation: Vec<u32>) -> Self {
        Self { order, permutation: if permutation.is_sorted() { Vec::new() } else { permutation } }
    }

    /// The order that the graph does not have, or `None` if both orders give the same indices.
    pub fn other_order(&self) -> Option<Order> {
        if self.permutation.is_empty() {
            return None;
        }
        Some(match self.order {
            Order::Ids => Order::Appearance,
            Order::Appearance => Order::Ids,
        })
    }
}
