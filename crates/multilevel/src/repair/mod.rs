//! Makes arbitrary labels meet the constraints.

mod connectivity;
pub(crate) mod labels;
mod steiner;
