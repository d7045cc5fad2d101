//! The loops of twin.c, in Rust.
use std::hint::black_box;

mod g;

const VALUES: usize = 1024;
const POOL: usize = 1 << 16;

fn sum(count: u32, function: impl Fn(u64) -> (u64, i32)) -> u32 {
    let results = (0..u64::from(count) * VALUES as u64).map(|i| function(black_box(i & 0x3f_ffff)));
    results.fold(0, |total: u64, (m, e)| total.wrapping_add(m).wrapping_add(e as u64)) as u32
}

#[no_mangle]
pub extern "C" fn exps(count: u32) -> u32 {
    sum(count, g::exp)
}

#[no_mangle]
pub extern "C" fn coshes(count: u32) -> u32 {
    sum(count, |x| g::cosh(x as i64))
}

#[no_mangle]
pub extern "C" fn samples(count: u32) -> u32 {
    let (mut state, mut at, mut total) = (1u64, 0, 0u32);
    let pool: [u8; POOL] = std::array::from_fn(|_| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 56) as u8
    });
    let mut fill = |out: &mut [u8]| {
        at = if at + out.len() > POOL { 0 } else { at };
        out.copy_from_slice(&pool[at..at + out.len()]);
        at += out.len();
    };
    let mut z = [0; VALUES];
    for k in 0..count as usize {
        g::gaussian(&mut z, &mut fill);
        total = total.wrapping_add(z[k % VALUES] as u32);
    }
    total
}
