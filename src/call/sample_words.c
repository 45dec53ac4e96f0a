/* Reads the lines of an operator's samples. */
#include "call/samples.h"

#include "call/job.h"

#include <stdlib.h>

typedef struct {
    sample_space *space;
    int axis;
    ascq_error *error;
} reader;

typedef ascq_status choice_reader(const reader *in, const char *choice, int64_t *value);

static bool is_capital(char letter)
{
    return 'A' <= letter && letter <= 'Z';
}

/* `count` if none of the first `count` inputs has the name. */
static int input_named(const ascq_op *op, int count, const char *name)
{
    int input = 0;
    while (input < count && strcmp(op->inputs[input].name, name) != 0)
        input++;
    return input;
}

static bool follows_an_input(const reader *in, int input, const char *choice, int64_t *value)
{
    const int leader = input_named(in->space->op, input, choice);
    *value = LIKE_FIRST_INPUT - leader;
    return leader < input;
}

static ascq_status read_dtype(const reader *in, const char *choice, int64_t *value)
{
    if (follows_an_input(in, in->axis - AXIS_DTYPES, choice, value))
        return ASCQ_OK;
    ascq_dtype dtype = ASCQ_NO_DTYPE;
    TRY(ascq_dtype_parse(choice, &dtype, in->error));
    *value = dtype;
    return ASCQ_OK;
}

/* Returns what follows the dimension. */
static const char *read_dim(const char *at, sample_shape *shape)
{
    char *end = NULL;
    const int factor = (int)strtol(at, &end, 10);
    shape->dims[shape->ndim].factor = end == at ? 1 : factor;
    shape->dims[shape->ndim].axis = is_capital(*end) ? AXIS_SIZES + *end++ - 'A' : 0;
    shape->dims[shape->ndim].divisor = *end == '/' ? (int)strtol(end + 1, &end, 10) : 1;
    shape->ndim++;
    return end;
}

static ascq_status read_shape(const reader *in, const char *choice, int64_t *value)
{
    sample_space *space = in->space;
    if (follows_an_input(in, in->axis - AXIS_SHAPES, choice, value))
        return ASCQ_OK;
    *value = LEFT_OUT;
    if (strcmp(choice, "-") == 0)
        return ASCQ_OK;
    sample_shape shape = {0};
    const char *rest = strcmp(choice, "()") == 0 ? "" : read_dim(choice, &shape);
    while (*rest == 'x' && shape.ndim < ASCQ_MAX_DIMS)
        rest = read_dim(rest + 1, &shape);
    shape.layout = *rest ? ASCQ_FRACTAL_NZ : ASCQ_ND;
    if (*without_prefix(rest, ":NZ"))
        return refuse(in->error, "a shape is %s, but it must be like Rx2HxH/128", choice);
    if (space->shape_count == MAX_SAMPLE_SHAPES)
        return refuse(in->error, "a line has more than %d shapes", MAX_SAMPLE_SHAPES);
    *value = space->shape_count;
    space->shapes[space->shape_count++] = shape;
    return ASCQ_OK;
}

static ascq_status read_size(const reader *in, const char *choice, int64_t *value)
{
    int64_t size = 0;
    if (!parse_integer(choice, &size) || size < 0 || size > INT32_MAX)
        return refuse(in->error, "a size is %s, but it must be a whole number", choice);
    *value = size;
    return ASCQ_OK;
}

static ascq_status read_attr(const reader *in, const char *choice, int64_t *value)
{
    const ascq_op *op = in->space->op;
    const int index = in->axis - AXIS_ATTRS;
    ascq_attrs attrs = ascq_attrs_default(op);
    if (strcmp(choice, "-") != 0)
        TRY(ascq_attrs_set(op, &attrs, op->attrs[index].name, choice, in->error));
    *value = attr_bits(op, &attrs, index);
    return ASCQ_OK;
}

/* With no choices, the axis keeps what it had. */
static ascq_status read_choices(reader in, int axis, choice_reader *read, char *choices)
{
    sample_axis *to = &in.space->axes[axis];
    in.axis = axis;
    if (!choices || !*choices)
        return ASCQ_OK;
    for (to->count = 0; choices; to->count++) {
        if (to->count == MAX_SAMPLE_CHOICES)
            return refuse(in.error, "a word has more than %d choices", MAX_SAMPLE_CHOICES);
        TRY(read(&in, strsep(&choices, "|"), &to->values[to->count]));
    }
    return ASCQ_OK;
}

static ascq_status read_word(reader in, char *word)
{
    const ascq_op *op = in.space->op;
    const char *name = strsep(&word, "=");
    int index = input_named(op, op->input_count, name);
    if (index < op->input_count) {
        TRY(read_choices(in, AXIS_DTYPES + index, read_dtype, strsep(&word, ":")));
        return read_choices(in, AXIS_SHAPES + index, read_shape, word);
    }
    if (is_capital(name[0]) && !name[1])
        return read_choices(in, AXIS_SIZES + name[0] - 'A', read_size, word);
    if (strcmp(name, "ranks") == 0)
        return read_choices(in, AXIS_RANKS, read_size, word);
    TRY(find_name(NAMES_IN(op->attrs, op->attr_count), "attribute", name, &index, in.error));
    return read_choices(in, AXIS_ATTRS + index, read_attr, word);
}

static ascq_status read_words(reader in, const char *words)
{
    while (*(words += strspn(words, " "))) {
        const size_t length = strcspn(words, " ");
        text word = {""};
        if (length >= sizeof word.chars)
            return refuse(in.error, "the word %.32s... is too long", words);
        memcpy(word.chars, words, length);
        TRY(read_word(in, word.chars));
        words += length;
    }
    return ASCQ_OK;
}

static void offer(sample_axis *axis, int64_t value)
{
    if (!axis->count || value != axis->values[0])
        axis->values[axis->count++] = value;
}

static void offer_attr(const ascq_op *op, int index, sample_axis *axis)
{
    const ascq_attr_info *info = &op->attrs[index];
    const ascq_attrs defaults = ascq_attrs_default(op);
    offer(axis, attr_bits(op, &defaults, index));
    for (int i = 0; info->kind == ASCQ_ATTR_DTYPE && ascq_dtype_at(i) != ASCQ_NO_DTYPE; i++)
        if (ascq_dtype_at(i) != ASCQ_UINT64) /* It only carries bits. */
            offer(axis, ascq_dtype_at(i));
    for (int i = 0; info->kind == ASCQ_ATTR_BOOL && i < 2; i++)
        offer(axis, i);
    /* `accumulate` is ours, and no option of the kernel. */
    for (int i = 0; info->choices && info->choices != accumulate_names && info->choices[i]; i++)
        offer(axis, i);
}

static ascq_status check_complete(const sample_space *space, ascq_error *error)
{
    for (int i = 0; i < space->op->input_count; i++)
        if (!space->axes[AXIS_DTYPES + i].count || !space->axes[AXIS_SHAPES + i].count)
            return refuse(error, "%s needs a dtype and a shape", space->op->inputs[i].name);
    for (const sample_shape *shape = space->shapes; shape < space->shapes + space->shape_count;
         shape++)
        for (int i = 0; i < shape->ndim; i++)
            if (!space->axes[shape->dims[i].axis].count || shape->dims[i].divisor < 1)
                return refuse(error, "a shape has a size without a value, or divides by 0");
    return space->axes[AXIS_ROWS].count ? ASCQ_OK : refuse(error, "there is no size R");
}

static ascq_status read_space(reader in, const char *words)
{
    const ascq_op *op = in.space->op;
    if (!sample_line_count(op))
        return refuse(in.error, "its signature has no samples");
    for (int i = 0; i < op->attr_count; i++)
        offer_attr(op, i, &in.space->axes[AXIS_ATTRS + i]);
    TRY(read_words(in, op->collective ? "ranks=2|4|8" : "ranks=1"));
    TRY(read_words(in, signature_of(op)->samples[0]));
    TRY(read_words(in, words));
    return check_complete(in.space, in.error);
}

ascq_status read_sample_space(const ascq_op *op, const char *words, sample_space *space,
                              ascq_error *error)
{
    *space = (sample_space){.op = op};
    return in_context(error, op->name, read_space((reader){space, 0, error}, words));
}

int sample_line_count(const ascq_op *op)
{
    int count = 0;
    while (count < MAX_SAMPLE_LINES && signature_of(op)->samples[count])
        count++;
    return count;
}

ascq_status read_sample_line(const ascq_op *op, int line, sample_space *space, ascq_error *error)
{
    return read_sample_space(op, line ? signature_of(op)->samples[line] : "", space, error);
}
