// Lattigo's Gaussian sampler and its generator, as a C library for the benchmarks.
package main

/*
#include <stddef.h>
#include <stdint.h>

typedef void (*fill_function)(void *, uint8_t *, size_t);
static void call_fill(fill_function fill, void *ctx, uint8_t *out, size_t size) { fill(ctx, out, size); }
*/
import "C"

import (
	"unsafe"

	"github.com/tuneinsight/lattigo/v6/ring"
	"github.com/tuneinsight/lattigo/v6/utils/sampling"
)

// A polynomial of 1024 coefficients with one modulus, which is the least work for each sample.
var polynomials = must(ring.NewRing(1024, []uint64{0x1fffffffffe00001}))
var blake2b = must(sampling.NewKeyedPRNG([]byte{1}))

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type source struct {
	fill C.fill_function
	ctx  unsafe.Pointer
}

func (s source) Read(out []byte) (int, error) {
	C.call_fill(s.fill, s.ctx, (*C.uint8_t)(&out[0]), C.size_t(len(out)))
	return len(out), nil
}

//export lattigo_fill
func lattigo_fill(_ unsafe.Pointer, out *C.uint8_t, size C.size_t) {
	must(blake2b.Read(unsafe.Slice((*byte)(out), size)))
}

// With no `fill`, it takes Lattigo's own generator directly.
//
//export lattigo_draw
func lattigo_draw(fill C.fill_function, ctx unsafe.Pointer, sigma C.double, count C.int) {
	var generator sampling.PRNG = blake2b
	if fill != nil {
		generator = source{fill, ctx}
	}
	gaussian := ring.DiscreteGaussian{Sigma: float64(sigma), Bound: 12 * float64(sigma)}
	sampler, out := ring.NewGaussianSampler(generator, polynomials, gaussian, false), polynomials.NewPoly()
	for range int(count) {
		sampler.Read(out)
	}
}

func main() {}
