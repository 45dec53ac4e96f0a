#include "check/corrections.h"

#include "formats/element.h"

#include <stdlib.h>

enum {
    MOST_BYTES = 32 << 20
};

void start_corrections(corrections *self, size_t total, int bits)
{
    end_corrections(self);
    self->bits = bits < 8 ? 8 : bits;
    self->total = total;
    self->kept = min_size(total, MOST_BYTES / (size_t)(self->bits / 8));
    self->is_lost = false;
}

void end_corrections(corrections *self)
{
    free(self->flips);
    self->flips = NULL;
}

/* `kept` or more for an element that has none. */
static size_t slot_of(const corrections *self, size_t element)
{
    const size_t head = self->kept / 2;
    const size_t gap = self->total - self->kept;
    return element < head ? element : element - head < gap ? self->kept : element - gap;
}

void add_corrections(corrections *self, size_t start, const difference *all, size_t count)
{
    if (self->is_lost)
        return;
    if (!self->flips) {
        void *own = calloc(self->kept, (size_t)self->bits / 8);
        if (!own) {
            self->is_lost = true;
            return;
        }
        if (!atomic_compare_exchange_strong(&self->flips, &(void *){NULL}, own))
            free(own);
    }
    void *flips = self->flips;
    for (const difference *one = all; one < all + count; one++) {
        const size_t slot = slot_of(self, start + one->miss.at.index);
        if (slot < self->kept)
            store_code(flips, self->bits, slot, one->code ^ one->miss.golden_code);
    }
}

bool find_correction(const corrections *self, size_t element, uint32_t *flips)
{
    const size_t slot = slot_of(self, element);
    if (slot >= self->kept)
        return false;
    *flips = self->flips ? load_code(self->flips, self->bits, slot) : 0;
    return true;
}
