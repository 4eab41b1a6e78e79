//! Why a kernel gave no answer.

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, PartialEq)]
pub enum Error {
    /// Bad input or a request past a limit. The message is for the user, and names the cure.
    Invalid(String),
    /// A row lists an item twice. It carries codes, because only the caller knows the labels.
    Repeated { row: usize, item: u32 },
    /// The caller asked the job to stop.
    Cancelled,
}

/// Returns `Error::Invalid` with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::runtime::error::Error::Invalid(format!($($message)+)).into());
        }
    };
}
pub(crate) use require;
