//! The common representation of the Lagrangian terms of constraints.

/// A term that adds one column to Ψ, one column to U, and a diagonal matrix to S.
pub(crate) struct ConstraintTerm<'a> {
    /// The column of Ψ, with one entry for each vertex.
    pub(crate) anchor: &'a [f64],
    /// The contributions to U and S, with one element for each vertex.
    pub(crate) rows: Vec<ConstraintRow>,
}

/// The contribution of a [`ConstraintTerm`] to row u of U and of S, in scaled edge weight units.
pub(crate) struct ConstraintRow {
    /// The summands of the entry of U. They are stored separately because the rounding error bound needs their
    /// absolute values (section 5).
    pub(crate) flow_summands: [f64; 2],
    /// The contribution to S_uu.
    pub(crate) diagonal: f64,
    /// The sum of the absolute values of the summands of `diagonal`.
    pub(crate) diagonal_magnitude: f64,
}
