//! libprio's exact discrete Gaussian sampler, on the benchmark's own sources of bytes.

use prio::dp::{distributions::DiscreteGaussian, Rational};
use rand::distr::Distribution;
use std::convert::Infallible;
use std::hint::black_box;

type Fill = unsafe extern "C" fn(*mut u8, *mut u8, usize);

/// The sampler asks for a few bytes at a time, so they are drawn ahead.
struct Source {
    fill: Fill,
    context: *mut u8,
    bytes: [u8; 1024],
    used: usize,
}

impl Source {
    fn take<const N: usize>(&mut self) -> [u8; N] {
        if self.used + N > self.bytes.len() {
            unsafe { (self.fill)(self.context, self.bytes.as_mut_ptr(), self.bytes.len()) };
            self.used = 0;
        }
        self.used += N;
        std::array::from_fn(|k| self.bytes[self.used - N + k])
    }
}

impl rand::TryRng for Source {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok(u32::from_le_bytes(self.take()))
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(u64::from_le_bytes(self.take()))
    }

    fn try_fill_bytes(&mut self, out: &mut [u8]) -> Result<(), Infallible> {
        out.fill_with(|| self.take::<1>()[0]);
        Ok(())
    }
}

/// Draws 1024 samples so many times. Sigma is taken to a tenth.
#[no_mangle]
pub extern "C" fn prio_draw(fill: Fill, context: *mut u8, sigma: f64, count: i32) {
    let tenths = if sigma < 100.0 { 10.0 } else { 1.0 };
    let ratio = Rational::from_unsigned((tenths * sigma) as u128, tenths as u128).unwrap();
    let gaussian = DiscreteGaussian::new(ratio).unwrap();
    let mut source = Source { fill, context, bytes: [0; 1024], used: 1024 };
    for _ in 0..1024 * count {
        black_box(gaussian.sample(&mut source));
    }
}
