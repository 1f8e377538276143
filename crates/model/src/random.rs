//! Seeded random number generators. Each task has its own stream, so results do not depend on the order of the tasks.

use rand::SeedableRng;

/// An odd multiplier that spreads consecutive seeds over all 64 bits: 2⁶⁴ divided by the golden ratio.
const SEED_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

/// The generator. It is a specific algorithm, because `StdRng` may change between versions of `rand`.
pub type SeededRng = rand_xoshiro::Xoshiro256PlusPlus;

/// Creates the generator of the stream `stream_id` for the user's `seed`.
pub fn create_rng(seed: u64, stream_id: u64) -> SeededRng {
    SeededRng::seed_from_u64(seed.wrapping_mul(SEED_MULTIPLIER) ^ stream_id)
}

/// Creates a generator for a subtask, seeded from `rng`.
pub fn split_rng(rng: &mut SeededRng) -> SeededRng {
    SeededRng::from_rng(rng)
}
