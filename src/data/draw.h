/* Whole batches of random values, from the batch's own stream. */
#ifndef ASCQ_DATA_DRAW_H
#define ASCQ_DATA_DRAW_H

#include "data/random.h"

void draw_uniform(const batch *batch, float low, float high);

void draw_normal(const batch *batch, float mean, float deviation);

/* Uniform in magnitude, with either sign. */
void draw_magnitudes(const batch *batch, float low, float high);

/* Normal around 0; for llm data, heavy-tailed with the same deviation. */
void draw_bell(const batch *batch, float deviation);

/* Element i of a tensor belongs to channel i / run % count. */
typedef struct {
    size_t run;
    size_t count;
} channel_axis;

/* The same as draw_bell, but for llm data each channel is multiplied by its gain. */
void draw_activations(const batch *batch, float deviation, channel_axis channels);

/* 1, but in llm data from 8 to 32 for one channel in 64. All ranks have the same outliers. */
float channel_gain(const batch *batch, size_t channel, size_t channels);

void clamp_values(const batch *batch, float low, float high);

/* A place in a row-major matrix, for loops that should not divide at each element. */
typedef struct {
    size_t row;
    size_t column;
    size_t columns;
} cursor;

static inline cursor cursor_at(size_t index, size_t columns)
{
    return (cursor){index / columns, index % columns, columns};
}

static inline void advance(cursor *at)
{
    if (++at->column == at->columns) {
        at->column = 0;
        at->row++;
    }
}

#endif
