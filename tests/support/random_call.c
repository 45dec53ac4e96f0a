/* Valid random calls. A new operator needs a row in `makers`. */
#include "support/sample.h"

#include "call/job.h"

typedef struct {
    sample *sample;
    rng *rng;
    bool is_large;
    bool is_unlimited; /* The hardware's limits are lifted. */
} draft;

static void add_filled(draft draft, int input, ascq_tensor model, int exponent)
{
    sample *sample = draft.sample;
    sample_add_input(sample, input, model);
    const bool is_shared = one_in(draft.rng, 5);
    const rng same_style = {roll(draft.rng)};
    for (int rank = 0; rank < sample->ranks; rank++) {
        rng own = one_in(draft.rng, 8) ? same_style : (rng){roll(draft.rng)};
        if (rank && is_shared)
            sample->inputs[input][rank] = sample->inputs[input][0];
        else
            fill_randomly(&own, &sample->inputs[input][rank], exponent);
    }
}

static void add_counts(draft draft, int input, ascq_tensor model, int most)
{
    sample_add_input(draft.sample, input, model);
    for (size_t i = 0; i < element_count(&model); i++) {
        const int64_t count = roll_between(draft.rng, 0, most);
        memcpy((char *)draft.sample->inputs[input][0].data + i * sizeof count, &count,
               sizeof count);
    }
}

/* Often at, or one off, a multiple of a vector's or a block's width. */
static int odd_size(rng *rng, int most)
{
    const int any = roll_between(rng, 1, most);
    if (one_in(rng, 2))
        return one_in(rng, 3) ? 1 + any % 9 % most : any;
    const int near = (int)round_up((size_t)any, PICK(rng, 8, 16, 32, 64));
    return (int)min_size(near + PICK(rng, -1, 0, 0, 1), most);
}

static int rows_for(draft draft, int row, int large_elements)
{
    return draft.is_large ? large_elements / row + roll_between(draft.rng, 1, 9)
                          : roll_between(draft.rng, 1, 6);
}

static ascq_tensor shaped(ascq_dtype dtype, int ndim, int64_t a, int64_t b, int64_t c, int64_t d)
{
    return ascq_tensor_of(dtype, ndim, (const int64_t[]){a, b, c, d}, NULL, 0);
}

static ascq_tensor matrix(ascq_dtype dtype, int64_t rows, int64_t columns)
{
    return shaped(dtype, 2, rows, columns, 0, 0);
}

static ascq_tensor vector(ascq_dtype dtype, int64_t length)
{
    return shaped(dtype, 1, length, 0, 0, 0);
}

static ascq_dtype any_dtype(rng *rng)
{
    return PICK(rng, ASCQ_FLOAT32, ASCQ_FLOAT32, ASCQ_FLOAT32, ASCQ_FLOAT16, ASCQ_BFLOAT16,
                ASCQ_INT8, ASCQ_UINT8, ASCQ_INT4, ASCQ_INT32, ASCQ_HIFLOAT8, ASCQ_FLOAT8_E5M2,
                ASCQ_FLOAT8_E4M3FN, ASCQ_FLOAT8_E8M0, ASCQ_FLOAT4_E2M1, ASCQ_FLOAT4_E1M2);
}

static void make_cast(draft draft)
{
    rng *rng = draft.rng;
    ascq_cast_attrs attrs = ASCQ_CAST_ATTRS_INIT;
    attrs.dst_type = any_dtype(rng);
    attrs.round_mode = roll_between(rng, ASCQ_DEFAULT_ROUNDING, ASCQ_HYBRID);
    attrs.saturate = roll_between(rng, -1, 1);
    memcpy(&draft.sample->attrs, &attrs, sizeof attrs);
    const int count = (draft.is_large ? 300000 : 0) + odd_size(rng, 700) - 1;
    add_filled(draft, 0, shaped(any_dtype(rng), count != 1, count, 0, 0, 0), 2);
}

static ascq_tensor quant_x(draft draft, ascq_dtype dtype, int multiple)
{
    rng *rng = draft.rng;
    const int columns = (int)round_up(odd_size(rng, one_in(rng, 8) ? 5000 : 300), multiple);
    const int heads = odd_size(rng, columns > 300 ? 3 : 12);
    const int batch =
        draft.is_large ? rows_for(draft, heads * columns, 300000) : roll_between(rng, 1, 3);
    ascq_tensor x = one_in(rng, 3) ? matrix(dtype, batch * heads, columns)
                                    : shaped(dtype, 3, batch, heads, columns, 0);
    if (one_in(rng, 12))
        x = vector(dtype, columns);
    if (one_in(rng, 30))
        x.shape[roll_between(rng, 0, x.ndim - 1)] = 0;
    return x;
}

static void make_ascend_quant_v2(draft draft)
{
    rng *rng = draft.rng;
    const bool is_950 = !one_in(rng, 3);
    ascq_ascend_quant_v2_attrs attrs = ASCQ_ASCEND_QUANT_V2_ATTRS_INIT;
    draft.sample->options.soc = is_950 ? ASCQ_ASCEND950 : roll_between(rng, 0, ASCQ_KIRIN9030);
    attrs.sqrt_mode = one_in(rng, 2);
    attrs.dst_type = PICK(rng, ASCQ_INT8, ASCQ_INT8, ASCQ_INT4, ASCQ_INT32, ASCQ_HIFLOAT8,
                          ASCQ_HIFLOAT8, ASCQ_FLOAT8_E4M3FN, ASCQ_FLOAT8_E5M2);
    attrs.round_mode = dtype_in(attrs.dst_type, FP8_DTYPES) ? ASCQ_QUANT_ROUND
                       : attrs.dst_type == ASCQ_HIFLOAT8
                           ? PICK(rng, ASCQ_QUANT_ROUND, ASCQ_QUANT_HYBRID, ASCQ_QUANT_HYBRID)
                           : roll_between(rng, ASCQ_QUANT_ROUND, ASCQ_QUANT_TRUNC);
    const ascq_dtype dtype = PICK(rng, ASCQ_FLOAT32, ASCQ_FLOAT16, ASCQ_BFLOAT16);
    ascq_tensor x =
        quant_x(draft, dtype, attrs.dst_type == ASCQ_INT32 ? 8 : 1 + (attrs.dst_type == ASCQ_INT4));
    if (!is_950 && one_in(rng, 8)) {
        const int rows = 16 * roll_between(rng, 1, draft.is_large ? 40 : 2);
        x = shaped(ASCQ_FLOAT32, 3, 2, rows, 64 * roll_between(rng, 0, 3), 0);
        x.layout = ASCQ_FRACTAL_NZ;
        attrs.round_mode = ASCQ_QUANT_ROUND;
    }
    const int axis = x.ndim - 1 - (x.ndim > 1 && one_in(rng, 2));
    attrs.axis = one_in(rng, 2) ? axis : axis - x.ndim;
    memcpy(&draft.sample->attrs, &attrs, sizeof attrs);

    const ascq_dtype narrow = x.dtype == ASCQ_FLOAT32 && one_in(rng, 4) ? ASCQ_FLOAT16 : x.dtype;
    ascq_tensor scale = shaped(narrow, one_in(rng, 3) ? x.ndim : 1, 1, 1, 1, 1);
    scale.shape[scale.ndim == 1 ? 0 : axis] = one_in(rng, 3) ? 1 : x.shape[axis];
    add_filled(draft, 0, x, 2);
    add_filled(draft, 1, scale, 1);
    if (one_in(rng, 2))
        add_filled(draft, 2, scale, 1);
}

/* The scalar reference takes M + N exact products an element, so one side stays short. */
static void flat_quant_sides(draft draft, int *m, int *n)
{
    rng *rng = draft.rng;
    *m = one_in(rng, 6) ? 1 : odd_size(rng, 36);
    *n = odd_size(rng, 40);
    if (one_in(rng, 4)) {
        *m = 16 * roll_between(rng, 1, 2);
        *n = 16 * roll_between(rng, 1, 2);
    } else if (!draft.is_large && one_in(rng, 5)) {
        const int longer = roll_between(rng, 60, draft.is_unlimited ? 300 : 256);
        const int shorter = odd_size(rng, 5);
        const bool is_tall = one_in(rng, 2);
        *m = is_tall ? longer : shorter;
        *n = is_tall ? shorter : longer;
    }
}

static void make_flat_quant(draft draft)
{
    static const float ratios[] = {1.0f, 1.0f, 0.9f, 0.5f, 0.3337f, 1e-3f, 1e-39f};
    static const float tops[] = {0.0f, 0.0f, 6.0f, 7.0f, 6.5f, 8.0f, 12.0f};
    rng *rng = draft.rng;
    const bool is_910b = one_in(rng, 2);
    ascq_flat_quant_attrs attrs = ASCQ_FLAT_QUANT_ATTRS_INIT;
    draft.sample->options.soc = is_910b ? ASCQ_ASCEND910B : ASCQ_ASCEND950;
    attrs.clip_ratio = ratios[roll(rng) % COUNT_OF(ratios)];
    attrs.dst_type_max = tops[roll(rng) % COUNT_OF(tops)];
    attrs.dst_dtype = is_910b || one_in(rng, 3) ? PICK(rng, ASCQ_INT4, ASCQ_INT4, ASCQ_INT32)
                                                 : ASCQ_FLOAT4_E2M1;
    attrs.group_list_type = roll_between(rng, 0, 2);
    memcpy(&draft.sample->attrs, &attrs, sizeof attrs);

    int m = 0;
    int n = 0;
    flat_quant_sides(draft, &m, &n);
    n = (int)round_up(n, attrs.dst_dtype == ASCQ_INT32 ? 8 : 2);
    const int tokens = draft.is_large ? rows_for(draft, m * n, 40000) : roll_between(rng, 1, 3);
    const ascq_dtype dtype = PICK(rng, ASCQ_FLOAT16, ASCQ_BFLOAT16);
    const bool skips_p2 = !is_910b && m % 16 == 0 && n % 16 == 0 && one_in(rng, 3);
    add_filled(draft, 0, shaped(dtype, 3, tokens, m, n, 0), 0);
    add_filled(draft, 1, matrix(dtype, m, m), -2);
    add_filled(draft, 2, skips_p2 ? matrix(dtype, 0, 0) : matrix(dtype, n, n), -2);
    if (is_910b && one_in(rng, 3))
        add_counts(
            draft, 3,
            shaped(ASCQ_INT64, 1 + (attrs.group_list_type == 2), roll_between(rng, 0, 3), 2, 0, 0),
            tokens / 2 + 1);
}

static ascq_swiglu_group_quant_attrs swiglu_attrs(rng *rng)
{
    static const float limits[] = {-1.0f, -1.0f, -1.0f, 7.0f, 0.3f, 100.0f, 1e-40f};
    static const float tops[] = {15.0f, 15.0f, 56.0f, 224.0f, 32768.0f, 0.7f, 1e30f};
    ascq_swiglu_group_quant_attrs attrs = ASCQ_SWIGLU_GROUP_QUANT_ATTRS_INIT;
    attrs.quant_mode = PICK(rng, 0, 0, 1, 1, 1, 2, 3, 3);
    attrs.dst_type = PICK(rng, ASCQ_FLOAT8_E4M3FN, ASCQ_FLOAT8_E5M2);
    attrs.round_scale = attrs.quant_mode == ASCQ_SWIGLU_MX || one_in(rng, 2);
    attrs.clamp_limit = limits[roll(rng) % COUNT_OF(limits)];
    attrs.dst_type_max = tops[roll(rng) % COUNT_OF(tops)];
    if (attrs.quant_mode == ASCQ_SWIGLU_MX && one_in(rng, 2))
        attrs.dst_type = PICK(rng, ASCQ_FLOAT4_E2M1, ASCQ_FLOAT4_E1M2);
    else
        attrs.output_origin = one_in(rng, 2);
    return attrs;
}

static void make_swiglu_group_quant(draft draft)
{
    rng *rng = draft.rng;
    const ascq_swiglu_group_quant_attrs attrs = swiglu_attrs(rng);
    memcpy(&draft.sample->attrs, &attrs, sizeof attrs);
    const bool is_hifloat8 = attrs.quant_mode >= ASCQ_SWIGLU_STATIC_HIFLOAT8;
    const int multiple = draft.is_unlimited ? 1 + dtype_in(attrs.dst_type, FP4_DTYPES)
                         : is_hifloat8      ? 16
                                            : 128;
    const int hidden = (int)round_up(odd_size(rng, one_in(rng, 12) ? 5000 : 400), multiple);
    const int rows = rows_for(draft, hidden, 140000);
    const ascq_dtype dtype =
        is_hifloat8 && one_in(rng, 3) ? ASCQ_FLOAT32 : PICK(rng, ASCQ_FLOAT16, ASCQ_BFLOAT16);
    add_filled(draft, 0,
               rows % 2 ? matrix(dtype, rows, 2 * hidden)
                        : shaped(dtype, 3, 2, rows / 2, 2 * hidden, 0),
               1);
    if (one_in(rng, 2))
        add_filled(draft, 1, vector(ASCQ_FLOAT32, rows), 0);
    const int groups = one_in(rng, 2) ? roll_between(rng, 1, 3) : 0;
    if (groups)
        add_counts(draft, 2, vector(ASCQ_INT64, groups),
                   is_hifloat8 ? (rows + groups - 1) / groups : rows);
    if (attrs.quant_mode == ASCQ_SWIGLU_STATIC_HIFLOAT8)
        add_filled(draft, 3, vector(ASCQ_FLOAT32, groups ? groups : 1), 3);
}

static void make_quant_all_reduce(draft draft)
{
    rng *rng = draft.rng;
    ascq_quant_all_reduce_attrs attrs = ASCQ_QUANT_ALL_REDUCE_ATTRS_INIT;
    attrs.output_dtype = PICK(rng, ASCQ_NO_DTYPE, ASCQ_FLOAT16, ASCQ_FLOAT32);
    memcpy(&draft.sample->attrs, &attrs, sizeof attrs);
    const int ranks = draft.is_unlimited ? PICK(rng, 1, 2, 2, 3, 3, 4, 5, 8, 9, SAMPLE_MAX_RANKS)
                                         : PICK(rng, 2, 2, 2, 2, 2, 4, 4, 8);
    draft.sample->ranks = ranks;
    const int hidden = draft.is_unlimited ? odd_size(rng, 400) : 128 * roll_between(rng, 8, 11);
    int rows = draft.is_large ? rows_for(draft, hidden, 280000 / ranks / ranks)
                              : roll_between(rng, 1, 2 + 6 / ranks);
    rows = (int)round_up(rows, draft.is_unlimited ? 1 : ranks);
    const ascq_dtype dtype = PICK(rng, ASCQ_INT8, ASCQ_HIFLOAT8, ASCQ_FLOAT8_E4M3FN,
                                  ASCQ_FLOAT8_E5M2, ASCQ_FLOAT4_E2M1, ASCQ_FLOAT4_E1M2);
    const bool is_mx = dtype_in(dtype, FP8_DTYPES | FP4_DTYPES) && one_in(rng, 2);
    add_filled(draft, 0, matrix(dtype, rows, hidden), 3);
    add_filled(draft, 1,
               is_mx ? shaped(ASCQ_FLOAT8_E8M0, 3, rows, (int64_t)ceil_div(hidden, 64), 2, 0)
                     : matrix(ASCQ_FLOAT32, rows, (int64_t)ceil_div(hidden, 128)),
               -3);
}

static void make_mc2(draft draft)
{
    rng *rng = draft.rng;
    const bool gathers = !strcmp(draft.sample->op->name, "all_gather_matmul");
    const bool scatters = !strcmp(draft.sample->op->name, "matmul_reduce_scatter");
    ascq_mc2_attrs attrs = ASCQ_MC2_ATTRS_INIT;
    attrs.trans_a = !gathers && one_in(rng, 2);
    attrs.trans_b = one_in(rng, 2);
    attrs.padding = (gathers || scatters) && one_in(rng, 2);
    attrs.gather_output = gathers && !attrs.padding && one_in(rng, 2);
    memcpy(&draft.sample->attrs, &attrs, sizeof attrs);

    const int ranks = draft.is_large ? PICK(rng, 1, 2) : PICK(rng, 1, 2, 2, 3, 3, 4, 8);
    draft.sample->ranks = ranks;
    int m = odd_size(rng, 2 + 24 / ranks);
    int n = odd_size(rng, 4 + 40 / ranks);
    int k = one_in(rng, 4) ? 256 : odd_size(rng, one_in(rng, 8) ? 1200 : 60);
    if (draft.is_large) {
        m = roll_between(rng, 40, 600) / ranks;
        n = 100000 / ranks / m;
        k = odd_size(rng, 12);
    }
    m = (int)round_up(m, scatters ? ranks : 1);
    const ascq_dtype dtype = PICK(rng, ASCQ_FLOAT16, ASCQ_BFLOAT16);
    add_filled(draft, 0, attrs.trans_a ? matrix(dtype, k, m) : matrix(dtype, m, k), 0);
    add_filled(draft, 1, attrs.trans_b ? matrix(dtype, n, k) : matrix(dtype, k, n), 0);
}

typedef void maker(draft draft);

static maker *maker_of(const ascq_op *op)
{
    static const struct {
        const char *name;
        maker *make;
    } makers[] = {{"cast", make_cast},
                  {"ascend_quant_v2", make_ascend_quant_v2},
                  {"flat_quant", make_flat_quant},
                  {"swiglu_group_quant", make_swiglu_group_quant},
                  {"quant_all_reduce", make_quant_all_reduce},
                  {"matmul_all_reduce", make_mc2},
                  {"all_gather_matmul", make_mc2},
                  {"matmul_reduce_scatter", make_mc2}};
    for (size_t i = 0; i < COUNT_OF(makers); i++)
        if (!strcmp(makers[i].name, op->name))
            return makers[i].make;
    give_up("%s has no row in %s", op->name, __FILE__);
}

static bool is_accepted(const sample *sample)
{
    const ascq_call call = sample_call(sample);
    job job;
    return plan_job(&call, &sample->options, &job, NULL) == ASCQ_OK &&
           check_job_inputs(&job) == ASCQ_OK;
}

/* Forces another key than the call's own, if one of a few tries can serve it. */
static void try_forcing_a_key(sample *sample, rng *rng)
{
    for (int tries = 0; tries < 3; tries++) {
        const int row = (int)(roll(rng) % sample->op->internals->key_count);
        sample->options.key = ascq_op_key(sample->op, row)->key;
        if (is_accepted(sample))
            return;
    }
    sample->options.key = ASCQ_ANY_KEY;
}

sample *random_call(const ascq_op *op, uint64_t seed, bool is_large)
{
    rng rng = {seed};
    rng.state = roll(&rng);
    for (int tries = 0; tries < 1000; tries++) {
        sample *made = sample_new(op, roll(&rng));
        made->options.no_hardware_limits = !one_in(&rng, 3);
        maker_of(op)((draft){made, &rng, is_large, made->options.no_hardware_limits});
        const ascq_soc soc = made->options.soc ? made->options.soc : op->default_soc;
        if (soc == ASCQ_ASCEND910B && seed % 4 == 3)
            made->options.overflow_mode = ASCQ_SATURATION;
        if (is_accepted(made)) {
            if (one_in(&rng, 4))
                try_forcing_a_key(made, &rng);
            return made;
        }
        sample_free(made);
    }
    give_up("%s refuses every random call", op->name);
}
