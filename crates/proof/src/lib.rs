//! The certificate checker: it computes a proved lower bound from a dual solution, however that was obtained.
//!
//! This crate and the part of `tightcut-linalg` that it calls are the trusted base. An error in them could make a bound
//! false, whereas an error in the dual optimizer can only make it weak. Sections, lemmas, theorems and symbols in the
//! comments refer to `paper-notes/bound.md`.
//!
//! | module | content | in `bound.md` |
//! |---|---|---|
//! | [`dual`] | the problem, the dual variables and their feasibility | section 1 |
//! | `terms` | the terms of the matrix C, for which cut(x) ≥ xᵀCx | Lemma 1, sections 1 and 2 |
//! | [`operator`] | A = M^-½ C M^-½, and the norms in its rounding error bound | sections 2 and 5 |
//! | [`relaxations`] | from the eigenvalues of A to a bound on the objective | Theorems 2, 5 and 6, section 6 |
//! | [`certified_bound`] | the lower bound on those eigenvalues | Lemma 3, section 5 |
//! | [`definiteness`] | the test for positive definiteness | Lemma 4 |
//! | [`integrality`] | rounding a bound up for integer weights | Lemma 7 |

pub mod certified_bound;
pub mod definiteness;
pub mod dual;
pub mod integrality;
pub mod objective;
pub mod operator;
pub mod relaxations;
mod string_enum;
mod terms;
#[cfg(test)]
mod tests;
