//! Tests of the parts that the public interface hides.

mod optimizer;
mod soundness;
mod support;
mod verification;
