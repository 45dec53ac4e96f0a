/* Bad arguments get a status and a message, and no output is touched. */
#include "support/expect.h"

#include <stdlib.h>

typedef struct {
    sample *sample;
    outcome *result;
    ascq_call call;
} fixture;

/* Spoils a valid call, and returns words that the refusal must have. */
typedef const char *spoiler(fixture *given);

static ascq_tensor *last_input(const fixture *given)
{
    return &given->sample->inputs[0][given->call.ranks - 1];
}

static ascq_tensor *last_output(const fixture *given)
{
    return &given->result->tensors[given->result->plan.output_count > 1 &&
                                   given->result->tensors[1]->bytes][given->call.ranks - 1];
}

static void expect_all_refuse(spoiler *spoil)
{
    for (int i = 0; ascq_op_at(i / 4); i++) {
        fixture given = {.sample = random_call(ascq_op_at(i / 4), i, false)};
        given.result = outcome_new(given.sample, &given.sample->options, i);
        given.call = sample_call(given.sample);
        const ascq_tensor first = given.result->tensors[0][0];
        const uint64_t before = digest_of(0, &first, 1);
        if (first.bytes) {
            const char *message = spoil(&given);
            const ascq_options *options = &given.sample->options;
            ascq_error error;
            assert_int_equal(ascq_run(&given.call, given.result->outputs, options, NULL),
                             ASCQ_INVALID);
            ascq_run(&given.call, given.result->outputs, options, &error);
            expect_message(&error, message);
            assert_int_equal(digest_of(0, &first, 1), before);
        }
        outcome_free(given.result);
        sample_free(given.sample);
    }
}

static const char *drop_input(fixture *given)
{
    given->call.inputs[0] = NULL;
    return "is missing";
}

static const char *drop_output(fixture *given)
{
    given->result->outputs[given->result->plan.output_count - 1] = NULL;
    return "is missing";
}

static const char *drop_input_data(fixture *given)
{
    last_input(given)->data = NULL;
    return "is NULL";
}

static const char *drop_output_data(fixture *given)
{
    last_output(given)->data = NULL;
    return "is NULL";
}

TEST(missing_tensors_and_buffers_are_refused)
{
    expect_all_refuse(drop_input);
    expect_all_refuse(drop_output);
    expect_all_refuse(drop_input_data);
    expect_all_refuse(drop_output_data);
}

static const char *shorten_input(fixture *given)
{
    last_input(given)->bytes--;
    return " bytes, but";
}

static const char *shorten_output(fixture *given)
{
    last_output(given)->bytes--;
    return " bytes, but";
}

static const char *retype_output(fixture *given)
{
    last_output(given)->dtype = ASCQ_INT64;
    return "is int64";
}

TEST(buffers_one_byte_short_or_of_another_dtype_are_refused)
{
    expect_all_refuse(shorten_input);
    expect_all_refuse(shorten_output);
    expect_all_refuse(retype_output);
}

static const char *overlap_input(fixture *given)
{
    last_output(given)->data = (char *)last_input(given)->data + last_input(given)->bytes - 1;
    return "overlaps";
}

static const char *overlap_output(fixture *given)
{
    const ascq_tensor *first = given->result->tensors[0];
    if (last_output(given) == first)
        return overlap_input(given);
    last_output(given)->data = (char *)first->data + first->bytes - 1;
    return "overlaps";
}

TEST(an_output_that_shares_one_byte_is_refused)
{
    expect_all_refuse(overlap_input);
    expect_all_refuse(overlap_output);
}

static const char *overflow_shape(fixture *given)
{
    *last_input(given) = ascq_matrix(last_input(given)->dtype, INT64_C(1) << 32, INT64_C(1) << 32,
                                     last_input(given)->data, SIZE_MAX);
    return "too large";
}

static const char *negate_shape(fixture *given)
{
    last_input(given)->ndim = 1;
    last_input(given)->shape[0] = INT64_MIN;
    return "negative";
}

static const char *add_dimensions(fixture *given)
{
    last_input(given)->ndim = ASCQ_MAX_DIMS + 1;
    return "9 dimensions";
}

TEST(impossible_shapes_are_refused)
{
    expect_all_refuse(overflow_shape);
    expect_all_refuse(negate_shape);
    expect_all_refuse(add_dimensions);
    expect_refusal("matmul_all_reduce a=float16[0x10000000000,1] b=float16[1,0x10000000000]",
                   "too large");
    expect_refusal("cast dst_type=int8 x=int8[0,0x1000000000000,2]", "too large");
    expect_shapes("cast dst_type=int4 x=int8[0x1000000000000]", "int4[0x1000000000000]");
}

static const char *grow_options(fixture *given)
{
    given->sample->options.struct_size += sizeof(int);
    return "options.struct_size";
}

static const char *grow_attrs(fixture *given)
{
    given->sample->attrs.struct_size += sizeof(int);
    return "attrs.struct_size";
}

static const char *zero_attrs(fixture *given)
{
    given->sample->attrs = (ascq_attrs){0};
    return "_INIT macro";
}

TEST(a_newer_or_uninitialized_struct_is_refused)
{
    expect_all_refuse(grow_options);
    expect_all_refuse(grow_attrs);
    expect_all_refuse(zero_attrs);
}

TEST(an_older_struct_is_not_read_past_its_size_and_gets_the_later_defaults)
{
    sample *given = parse_call("ascend_quant_v2 x=float16[2]{1.25,3} scale=float16[1]{2}");
    /* These end where their allocations end. */
    uint32_t *attrs = memcpy(malloc(8), (uint32_t[]){8, true}, 8);
    uint32_t *options = memcpy(malloc(8), (uint32_t[]){8, ASCQ_ASCEND950}, 8);
    ascq_call call = sample_call(given);
    call.attrs = attrs;
    int8_t values[2];
    const ascq_tensor y = ascq_vector(ASCQ_INT8, 2, values, sizeof values);
    ascq_plan plan;
    assert_int_equal(ascq_plan_call(&call, (void *)options, &plan, NULL), ASCQ_OK);
    assert_int_equal(plan.key, 64);
    assert_int_equal(ascq_run(&call, (const ascq_tensor *[]){&y}, (void *)options, NULL), ASCQ_OK);
    assert_memory_equal(values, "\x05\x0C", 2);
    free(attrs);
    free(options);
    sample_free(given);
}

static const char *spoil_threads(fixture *given)
{
    given->sample->options.threads = ASCQ_MAX_THREADS + 1;
    return "threads is 1025";
}

static const char *spoil_isa(fixture *given)
{
    given->sample->options.isa = 99;
    return "isa is 99";
}

static const char *spoil_soc(fixture *given)
{
    given->sample->options.soc = -1;
    return "soc is -1";
}

static const char *spoil_dtype(fixture *given)
{
    last_input(given)->dtype = 64;
    return "it must be";
}

TEST(values_outside_an_enum_or_a_range_are_refused)
{
    expect_all_refuse(spoil_threads);
    expect_all_refuse(spoil_isa);
    expect_all_refuse(spoil_soc);
    expect_all_refuse(spoil_dtype);
}

TEST(null_arguments_are_refused)
{
    sample *given = parse_call("cast dst_type=int8 x=int8[1]{}");
    const ascq_call call = sample_call(given);
    const ascq_tensor *x = call.inputs[0];
    const ascq_op *op = call.op;
    ascq_plan plan;
    static ascq_verdict verdict;
    int index = 0;
    const ascq_status statuses[] = {
        ascq_plan_call(NULL, NULL, &plan, NULL),
        ascq_plan_call(&call, NULL, NULL, NULL),
        ascq_plan_call(&(ascq_call){0}, NULL, &plan, NULL),
        ascq_run(NULL, NULL, NULL, NULL),
        ascq_run(&call, NULL, NULL, NULL),
        ascq_generate(NULL, NULL, NULL, NULL),
        ascq_check(NULL, NULL, NULL, NULL, &verdict, NULL),
        ascq_check(&call, NULL, NULL, NULL, &verdict, NULL),
        ascq_check(&call, &x, NULL, NULL, NULL, NULL),
        ascq_compare(NULL, NULL, NULL, NULL, NULL, NULL),
        ascq_compare(x, x, NULL, NULL, NULL, NULL),
        ascq_matmul(NULL, NULL, NULL, NULL, NULL, NULL),
        ascq_cast(x, NULL, NULL, NULL, NULL),
        ascq_cast(NULL, NULL, x, NULL, NULL),
        ascq_ascend_quant_v2(NULL, NULL, NULL, NULL, NULL, NULL, NULL),
        ascq_flat_quant(NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
        ascq_swiglu_group_quant(NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
        ascq_quant_all_reduce(2, NULL, NULL, NULL, NULL, NULL, NULL),
        ascq_matmul_all_reduce(2, NULL, NULL, NULL, NULL, NULL, NULL),
        ascq_matmul_reduce_scatter(2, NULL, NULL, NULL, NULL, NULL, NULL),
        ascq_all_gather_matmul(2, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
        ascq_op_find(NULL, &op, NULL),
        ascq_op_find("cast", NULL, NULL),
        ascq_op_input(NULL, "x", &index, NULL),
        ascq_op_output(op, NULL, &index, NULL),
        ascq_op_attr(op, "saturate", NULL, NULL),
        ascq_attrs_set(op, NULL, "saturate", "1", NULL),
        ascq_attrs_set(NULL, &given->attrs, "saturate", "1", NULL),
        ascq_attrs_set(op, &given->attrs, "saturate", NULL, NULL),
        ascq_attrs_get(op, &given->attrs, "saturate", NULL, NULL),
        ascq_dtype_parse(NULL, &(ascq_dtype){0}, NULL),
        ascq_dtype_parse("int8", NULL, NULL),
        ascq_soc_parse(NULL, &(ascq_soc){0}, NULL),
        ascq_isa_parse("scalar", NULL, NULL),
        ascq_data_kind_parse(NULL, &(ascq_data_kind){0}, NULL),
        ascq_distribution_parse(NULL, &(ascq_distribution){0}, NULL),
        ascq_distribution_parse("bits", NULL, NULL),
        ascq_resolve_options(NULL, NULL, NULL, NULL),
        ascq_encode(ASCQ_INT8, 0, ASCQ_RINT, true, NULL, NULL),
        ascq_tensor_bytes(NULL, &(size_t){0}, NULL),
        ascq_tensor_bytes(x, NULL, NULL),
        ascq_nz_bytes(NULL, 0, &(size_t){0}, NULL),
        ascq_convert_layout(NULL, x, 0, NULL),
        ascq_convert_layout(x, NULL, 0, NULL)};
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        if (statuses[i] != ASCQ_INVALID)
            fail_msg("call %zu of the list gives %s", i, ascq_status_name(statuses[i]));
    assert_int_equal(ascq_tensor_count(NULL), -1);
    assert_null(ascq_op_key(NULL, 0));
    sample_free(given);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(missing_tensors_and_buffers_are_refused),
        cmocka_unit_test(buffers_one_byte_short_or_of_another_dtype_are_refused),
        cmocka_unit_test(an_output_that_shares_one_byte_is_refused),
        cmocka_unit_test(impossible_shapes_are_refused),
        cmocka_unit_test(a_newer_or_uninitialized_struct_is_refused),
        cmocka_unit_test(an_older_struct_is_not_read_past_its_size_and_gets_the_later_defaults),
        cmocka_unit_test(values_outside_an_enum_or_a_range_are_refused),
        cmocka_unit_test(null_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
