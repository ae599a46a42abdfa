//! What every recorder needs: errors, switches, clocks and locks.

pub mod clock;
pub mod error;
pub mod forks;
pub mod problem;
pub mod switch;
pub mod system;
