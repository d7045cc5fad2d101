/* SHAKE and ChaCha20, each in two calls that meet at `cut`. */
#include "chacha.h"
#include "shake.h"

void hash_in_two(uint8_t *out, int size, const uint8_t *in, int in_size, int cut)
{
    shake_pair(out, (size_t)size, in, (size_t)cut, in + cut, (size_t)(in_size - cut));
}

void stream_in_two(uint8_t *out, int size, const uint8_t *key, int cut)
{
    chacha generator;
    chacha_init(&generator, key);
    chacha_fill(&generator, out, (size_t)cut);
    chacha_fill(&generator, out + cut, (size_t)(size - cut));
}
