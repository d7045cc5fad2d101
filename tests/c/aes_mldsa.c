/* The masks from AES, in two calls that meet at `cut`. */
#include "aes_masks.h"

/* Returns 0 where there is no AES-NI. */
int stream_in_two(uint8_t *out, int size, const uint8_t *key, int cut)
{
#ifdef AES_NI
    if (has_aes_ni()) {
        aes_ctr generator;
        aes_init(&generator, key);
        aes_fill(&generator, out, (size_t)cut);
        aes_fill(&generator, out + cut, (size_t)(size - cut));
        return 1;
    }
#endif
    (void)out, (void)size, (void)key, (void)cut;
    return 0;
}
