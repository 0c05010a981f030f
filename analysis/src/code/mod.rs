//! An app's methods: which are its own, and what its source calls them.

mod mapping;
mod methods;
#[cfg(test)]
mod tests;

pub use mapping::{MAX_MAPPING_BYTES, Mapping, MappingError};
pub use methods::{AppCode, CodeError, Counted};
