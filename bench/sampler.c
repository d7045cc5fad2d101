/* Draws 1024 samples so many times, from ChaCha20. */
#include "chacha.h"
#include "galactics.h"

int32_t draw(int count)
{
    const uint8_t key[CHACHA_KEY_BYTES] = {1};
    int32_t samples[1024] = {0};
    chacha generator;
    chacha_init(&generator, key);
    for (int i = 0; i < count; i++) {
        galactics_gaussian(samples, 1024, chacha_fill, &generator);
    }
    return samples[0];
}
