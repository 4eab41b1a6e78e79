//! Small sets, as the bits of a word.

pub trait Bits {
    /// The places of the bits that are set, ascending.
    fn members(self) -> impl Iterator<Item = usize>;
}

macro_rules! words {
    ($($type:ty),+) => {$(
        impl Bits for $type {
            #[inline(always)]
            fn members(mut self) -> impl Iterator<Item = usize> {
                std::iter::from_fn(move || {
                    let first = (self != 0).then(|| self.trailing_zeros() as usize)?;
                    self &= self - 1;
                    Some(first)
                })
            }
        }
    )+};
}
words!(usize, u128);
