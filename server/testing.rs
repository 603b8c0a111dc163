//! Shared by the unit and property tests.

use proptest::test_runner::{Config, RngSeed};

/// The same cases on every run, unless `WARRANT_FUZZ_SEED` asks for others and many more of them.
pub fn seeded(cases: u32) -> Config {
    let seed: Option<u64> = std::env::var("WARRANT_FUZZ_SEED").ok().and_then(|seed| seed.parse().ok());
    let cases = if seed.is_some() { cases * 20 } else { cases };
    Config { cases, rng_seed: RngSeed::Fixed(seed.unwrap_or(1)), failure_persistence: None, ..Config::default() }
}
