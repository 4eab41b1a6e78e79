//! What any model needs to say how sure it is: inverses of precision matrices, and ranges of places.

pub mod bordered;
pub mod dense;
pub mod iterative;
pub mod places;
pub mod sparse;
