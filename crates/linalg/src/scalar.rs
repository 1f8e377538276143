//! The floating-point types of the kernels, and run-time SIMD dispatch.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

/// A floating-point type: `f32` for heuristics, `f64` for proofs.
pub trait Real:
    faer::traits::RealField + num_traits::Float + num_traits::NumAssign + Default + Send + Sync + 'static
{
    /// Rounds `value` to this type.
    fn from_f64(value: f64) -> Self;

    /// Converts to `f64`, which is exact.
    fn as_f64(self) -> f64;

    /// Computes `output = a·b` or `output += a·b` on one thread. The implementations are not generic, so only this
    /// crate compiles faer's kernels.
    fn multiply_matrices(output: MatMut<'_, Self>, accumulate: Accum, a: MatRef<'_, Self>, b: MatRef<'_, Self>);
}

macro_rules! impl_real {
    ($float:ty) => {
        impl Real for $float {
            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn as_f64(self) -> f64 {
                self.into()
            }

            fn multiply_matrices(
                output: MatMut<'_, Self>,
                accumulate: Accum,
                a: MatRef<'_, Self>,
                b: MatRef<'_, Self>,
            ) {
                matmul(output, accumulate, a, b, 1.0, Par::Seq);
            }
        }
    };
}
impl_real!(f32);
impl_real!(f64);

/// Runs `kernel` with the widest SIMD instruction set that the processor supports.
///
/// Only inlined code is compiled for that instruction set, so mark the closure `#[inline(always)]`.
#[inline(always)]
pub fn dispatch_simd<R>(kernel: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(kernel)
}

/// Returns `[element(0), …, element(N - 1)]`. Unlike `std::array::from_fn`, it is always inlined.
#[inline(always)]
pub fn array_from_fn<T: Copy + Default, const N: usize>(mut element: impl FnMut(usize) -> T) -> [T; N] {
    let mut array = [T::default(); N];
    for (index, output) in array.iter_mut().enumerate() {
        *output = element(index);
    }
    array
}
