//! The loop of bench/sampler.c, around a Rust module for one wide sigma.

#[path = "galactics.rs"]
mod noise;

type Fill = unsafe extern "C" fn(*mut u8, *mut u8, usize);

#[no_mangle]
pub extern "C" fn draw_from(fill: Fill, context: *mut u8, _: f64, count: i32) {
    let mut samples = [0; 1024 * noise::WORDS];
    for _ in 0..count {
        noise::gaussian_wide(&mut samples, &mut |out| unsafe { fill(context, out.as_mut_ptr(), out.len()) });
        std::hint::black_box(&mut samples);
    }
}
