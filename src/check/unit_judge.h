/* One thread's judge of the elements under one scale, and of that scale. */
#ifndef ASCQ_CHECK_UNIT_JUDGE_H
#define ASCQ_CHECK_UNIT_JUDGE_H

#include "check/differences.h"
#include "check/scale_ranges.h"
#include "steps/tile_ranges.h"
#include "steps/units.h"

enum {
    NEAR_ULPS = 16 /* Roundings move a scale less than this. */
};

typedef struct {
    const checker *checker;
    const steps *s;
    const window_run *golden;
    int worker;
    tiles *tiles;
    tile_ranges *ranges;
    uint8_t top_codes[2];
    bool has_top_codes;
    /* Of the unit at hand: */
    unit unit;
    bool judges_alike; /* Its scale is so far from the golden's that the golden's codes may be
                          wrong. */
    /* Under the three tests of a product. Each is worked out only if the one before fails. */
    evaluation sure;
    evaluation likely;
    evaluation proven;
    bool is_sure;
    bool has_likely;
    bool has_proven;
} unit_judge;

size_t unit_judge_bytes(const steps *s);

/* `memory` has that many bytes, and is aligned. */
void open_unit_judge(unit_judge *self, const checker *checker, const window_run *golden, int worker,
                     void *memory);

/* Whether a part of the golden's window differs in an output of this stage. */
bool data_differs(const unit_judge *self, stage when, window part);

/* The same for the scales from one unit's to another's. */
bool scales_differ(const unit_judge *self, size_t first, size_t last);

/* Judges a unit's scales, and returns whether its data is still to be judged. With the golden's
 * statistics, its window may be a part of the unit. */
bool judge_scales(unit_judge *self, unit part, bool has_differing_data);

/* Judges a part of the golden's window, in the outputs of one stage: after the unit's steps, a part
 * of the unit at hand. */
void judge_data(unit_judge *self, stage when, window part);

typedef struct {
    range likely; /* The same as the next, where there is no statistical test. */
    range proven;
} allowed_ranges;

/* What an element of `part`, or a scale of it, is held to, even if it has the golden's bits. It
 * leaves the ranges of the unit's steps in `self->likely`, and notes nothing. */
allowed_ranges find_allowed(unit_judge *self, unit part, position at, float device);

/* Notes the widths of what a part of a row has of the product's sample. */
void sample_widths(unit_judge *self, window part);

ascq_status unit_judge_status(const unit_judge *self);

#endif
