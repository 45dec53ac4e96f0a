/* Among finite numbers, a step's range is the hull of its values at the ends of its operands, and a
 * free step adds one ulp. Those are the step's own vector form, so the ranges are element_range's
 * to the bit. An element is left to that where range.c has more to say: at an infinity or a NaN,
 * where a division or an exp comes near a subnormal, and at a choice between zeros. */
#include "simd/simd.h"
#include "steps/tile_ranges.h"

#define LEAST_PLAIN 0x1p-125f /* One ulp less is still normal. */

/* The two are the same array for a value that is known. */
typedef struct {
    const float *low;
    const float *high;
} ends;

typedef struct {
    evaluation *e;
    const tiles *t;
    window part;
    size_t lanes; /* The columns, in whole quads. */
    tile_ranges *ranges;
    ends values[MAX_STEPS];
} range_work;

#define FOR_LANES(i, work) for (size_t(i) = 0, end_ = (work)->lanes; (i) < end_; (i) += LANES)

ALWAYS_INLINE void leave(const range_work *work, size_t i, vi32 mask)
{
    store_u32(work->ranges->is_left + i, load_u32(work->ranges->is_left + i) | (vu32)mask);
}

ALWAYS_INLINE vi32 order_of_lanes(vf32 value)
{
    return (vi32)value ^ (vi32)((vu32)((vi32)value >> 31) >> 1);
}

ALWAYS_INLINE vi32 is_plain(ends a, size_t i)
{
    return (load_f32(a.low + i) >= LEAST_PLAIN) | (load_f32(a.high + i) <= -LEAST_PLAIN);
}

ALWAYS_INLINE vi32 spans_zero(ends a, size_t i)
{
    return (load_f32(a.low + i) <= 0) & (load_f32(a.high + i) >= 0);
}

ALWAYS_INLINE vf32 ulp_of(vf32 value)
{
    return (vf32)((vu32)value & F32_INFINITY) * 0x1p-23f;
}

static void leave_unless_finite(const range_work *work, ends a)
{
    FOR_LANES (i, work) {
        const vu32 largest =
            max_u32(magnitude_bits(load_f32(a.low + i)), magnitude_bits(load_f32(a.high + i)));
        leave(work, i, (vi32)largest >= (int32_t)F32_INFINITY);
    }
}

static void widen_by(const range_work *work, const float *values, const float *high, tile_ends *all)
{
    FOR_LANES (i, work) {
        const vf32 own = load_f32(values + i);
        const vf32 lowest = load_f32(all->low + i);
        const vf32 highest = load_f32(high + i);
        const vi32 order = order_of_lanes(own);
        store_f32(all->low + i, choose_f32(order < order_of_lanes(lowest), own, lowest));
        store_f32(all->high + i, choose_f32(order > order_of_lanes(highest), own, highest));
    }
}

/* Bit i of a corner: operand i is at its high end. */
static ends hull_of_corners(const range_work *work, const step *own, step_kind kind,
                            const ends in[MAX_OPERANDS], tile_ends *all)
{
    unsigned wide = 0;
    for (int i = 0; i < MAX_OPERANDS && own->operands[i] != ABSENT; i++)
        wide |= (unsigned)(in[i].low != in[i].high) << i;
    ends found = {all->low, all->low};
    for (unsigned corner = 0; corner <= wide; corner++) {
        if (corner & ~wide)
            continue;
        float values[TILE];
        work->t->forms->compute[kind](&(tile_operation){
            own, corner & 1 ? in[0].high : in[0].low, corner & 2 ? in[1].high : in[1].low,
            corner & 4 ? in[2].high : in[2].low, corner ? values : all->low, work->part.columns});
        if (corner) {
            widen_by(work, values, found.high, all);
            found.high = all->high;
        }
    }
    return found;
}

/* A dividend of zero is not rounded. */
static ends add_one_ulp(const range_work *work, const step *own, const ends in[], ends found,
                        tile_ends *all)
{
    const bool divides = own->kind == VECTOR_DIVIDE;
    FOR_LANES (i, work) {
        const vf32 low = load_f32(found.low + i);
        const vf32 high = load_f32(found.high + i);
        vi32 is_rounded = is_plain(found, i);
        vi32 is_exact = {0};
        if (divides) {
            is_rounded &= is_plain(in[0], i) & is_plain(in[1], i);
            is_exact = (load_f32(in[0].low + i) == 0) & (load_f32(in[0].high + i) == 0) &
                       is_plain(in[1], i);
        }
        leave(work, i, ~(is_rounded | is_exact));
        store_f32(all->low + i, choose_f32(is_exact, low, low - ulp_of(low)));
        store_f32(all->high + i, choose_f32(is_exact, high, high + ulp_of(high)));
    }
    return (ends){all->low, all->high};
}

static range range_in(ends a, size_t i)
{
    return (range){a.low[i], a.high[i], false};
}

static ends one_by_one(const range_work *work, const step *own, const ends in[], tile_ends *all)
{
    for (size_t i = 0; i < work->lanes; i++) {
        range found = only(1.0f);
        if (i < work->part.columns && !work->ranges->is_left[i])
            found =
                own->kind == PRODUCT
                    ? product_range(work->e, own, work->part.row, work->part.column + i)
                    : step_range(own, range_in(in[0], i), range_in(in[1], i), range_in(in[2], i));
        work->ranges->is_left[i] |= found.has_nan;
        all->low[i] = found.low;
        all->high[i] = found.high;
    }
    return (ends){all->low, all->high};
}

/* Of a value that all the elements share. */
static ends spread_range(const range_work *work, range own, tile_ends *all)
{
    FOR_LANES (i, work) {
        store_f32(all->low + i, splat_f32(own.has_nan ? NAN : own.low));
        store_f32(all->high + i, splat_f32(own.high));
    }
    return (ends){all->low, float_bits(own.low) == float_bits(own.high) ? all->low : all->high};
}

static ends arithmetic_ends(const range_work *work, const step *own, const ends in[],
                            tile_ends *all)
{
    switch (own->kind) {
    case EXP:
    case VECTOR_DIVIDE:
        return add_one_ulp(work, own, in, hull_of_corners(work, own, own->kind, in, all), all);
    case DIVIDE:
        FOR_LANES (i, work)
            leave(work, i, spans_zero(in[1], i));
        break;
    case MAXIMUM:
    case MINIMUM:
    case GREATER_OF:
        FOR_LANES (i, work)
            leave(work, i, spans_zero(in[0], i) & spans_zero(in[1], i));
        break;
    case CHOOSE:
        if (in[0].low != in[0].high)
            return one_by_one(work, own, in, all);
        break;
    case NAMED:
        if (own->is_free && own->named->of_range)
            return one_by_one(work, own, in, all);
        break;
    case STORE:
        return hull_of_corners(work, own, ROUND, in, all);
    case ADD:
    case SUBTRACT:
    case MULTIPLY:
    case FUSED_ADD:
    case FINITE_OR:
    case ROUND:
        break;
    default:
        return one_by_one(work, own, in, all);
    }
    return hull_of_corners(work, own, own->kind, in, all);
}

static ends ends_of(range_work *work, value at)
{
    if (work->values[at].low)
        return work->values[at];
    const step *own = &work->e->s->list[at];
    tile_ends *all = &work->ranges->steps[at];
    ends found = {work->t->values[at], work->t->values[at]};
    if (own->kind == SPREAD) {
        found = ends_of(work, own->operands[0]);
    } else if (own->stage == PER_UNIT || (own->stage == PER_CALL && own->is_free)) {
        found = spread_range(work, work->e->ranges[at], all);
    } else if (own->stage == AFTER_UNIT || own->is_free || own->kind == STORE) {
        ends in[MAX_OPERANDS] = {{all->low, all->low}};
        for (int i = 0; i < MAX_OPERANDS; i++)
            in[i] = own->operands[i] == ABSENT ? in[0] : ends_of(work, own->operands[i]);
        found = arithmetic_ends(work, own, in, all);
    }
    leave_unless_finite(work, found);
    return work->values[at] = found;
}

void TUNED(find_tile_ranges)(evaluation *e, tiles *t, value wanted, window part,
                             tile_ranges *ranges)
{
    evaluate_tile(t, part.row, part.column, part.columns);
    range_work work = {e, t, part, round_up(part.columns, QUAD), .ranges = ranges};
    const ends found = ends_of(&work, wanted);
    memcpy(ranges->found.low, found.low, part.columns * sizeof(float));
    memcpy(ranges->found.high, found.high, part.columns * sizeof(float));
}
