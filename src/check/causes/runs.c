/* Runs of elements that hold what belongs elsewhere, or have it added. Each of a few errors is
 * followed to both sides, at every distance, until a run is too long for chance. */
#include "check/causes/patterns.h"

enum {
    ANCHORS = 24,
    MOST_UNSOLVED = 2,
    REACH = 48,         /* To each side of an anchor. */
    CONTROLS = 512,     /* Goldens against which the rarity of a value is measured. */
    FARTHEST = 1 << 19, /* But for whole rows. */
    RUN_BITS = 34       /* 2^22 distances, and 12 bits to spare. */
};

/* Elements are counted through the ranks. */
typedef struct {
    output_data *data;
    bool adds;
    int64_t stride; /* Within a run: along a row, or down a column. */
    int64_t total;
    int64_t anchor;
    int64_t work_left;
    /* From anchor - REACH on: the goldens that would explain each, and how unlikely that is. */
    range wanted[2 * REACH + 1];
    double bits[2 * REACH + 1];
    size_t count;
    int64_t anchors[ANCHORS];
    int64_t distances[ANCHORS];
} run_search;

static position position_of(const output_data *data, int64_t element)
{
    return (position){data->index, (int)((size_t)element / data->count),
                      (size_t)element % data->count};
}

static bool golden_at(const run_search *self, int64_t element, float *golden)
{
    uint32_t code = 0;
    if (element < 0 || element >= self->total ||
        !find_golden(self->data->checker, position_of(self->data, element), &code))
        return false;
    *golden = decode(self->data->format, code);
    return true;
}

static range wanted_at(const run_search *self, float value, float golden)
{
    if (!self->adds)
        return around(self->data, value);
    const float ulps = 2 * power_of_two(-self->data->format->fraction_bits);
    const float radius = (fabsf(value) + fabsf(golden)) * ulps + 2 * self->data->noise;
    return (range){value - golden - radius, value - golden + radius, false};
}

static void look_around(run_search *self, int64_t anchor)
{
    const output_data *data = self->data;
    const golden_sample *sample = &data->checker->samples[data->index];
    float controls[CONTROLS];
    size_t count = 0;
    for (size_t slot = 0; slot < SAMPLE_SIZE && count < CONTROLS; slot++)
        if (sample->is_known[slot * 1021 % SAMPLE_SIZE])
            controls[count++] = decode(data->format, sample->codes[slot * 1021 % SAMPLE_SIZE]);
    self->anchor = anchor;
    float before = NAN;
    for (int i = 0; i <= 2 * REACH; i++) {
        float golden = 0;
        self->wanted[i] = NO_VALUE;
        self->bits[i] = 0;
        if (!golden_at(self, anchor + (i - REACH) * self->stride, &golden))
            continue;
        const float value =
            actual_value(data->checker, position_of(data, anchor + (i - REACH) * self->stride));
        self->wanted[i] = wanted_at(self, value, golden);
        /* A value that is right where it lies, or that repeats, is no evidence of a move. */
        const bool tells =
            !holds(self->wanted[i], self->adds ? 0 : golden) && !holds(only(before), value);
        double alike = 0.5;
        for (size_t control = 0; tells && control < count; control++)
            alike += holds(self->wanted[i], controls[control]);
        self->bits[i] = tells ? bits_of_chance(alike / ((double)count + 1)) : 0;
        before = value;
    }
}

static bool matches(run_search *self, int offset, int64_t distance)
{
    float golden = 0;
    self->work_left--;
    return golden_at(self, self->anchor + offset * self->stride + distance, &golden) &&
           holds(self->wanted[REACH + offset], golden);
}

static bool has_run(run_search *self, int64_t distance, double least_bits)
{
    if (distance == 0 || !matches(self, 0, distance))
        return false;
    double bits = self->bits[REACH];
    for (int way = -1; way <= 1; way += 2)
        for (int offset = way; offset * way <= REACH && matches(self, offset, distance);
             offset += way)
            bits += self->bits[REACH + offset];
    return bits >= least_bits;
}

static bool find_distance(run_search *self, int64_t *distance)
{
    const output_data *data = self->data;
    /* A distance that is known costs no search, and so needs less evidence. */
    for (size_t i = 0; i < self->count; i++)
        if (has_run(self, *distance = self->distances[i], 1))
            return true;
    for (size_t i = 0; !self->adds && i < data->known_moves; i++)
        if (has_run(self, *distance = (int64_t)rint(data->moves[i] * (double)data->count), 0))
            return true;
    const int64_t strides[] = {(int64_t)data->view.columns, 1};
    for (size_t i = 0; i < COUNT_OF(strides); i++)
        for (int64_t steps = 1;
             steps <= FARTHEST && steps * strides[i] < self->total && self->work_left > 0; steps++)
            if (has_run(self, *distance = -steps * strides[i], RUN_BITS) ||
                has_run(self, *distance = steps * strides[i], RUN_BITS))
                return true;
    return false;
}

static text column_words(const output_data *data, position at)
{
    text words = {""};
    text_append(&words, "column %zu", at.index % data->view.columns);
    return words;
}

static void append_move(text *words, const run_search *self, size_t which, bool by_lines)
{
    const output_data *data = self->data;
    text (*place)(const output_data *, position) = !by_lines          ? element_words
                                                   : self->stride > 1 ? column_words
                                                                      : row_words;
    const int64_t element = self->anchors[which];
    text_append(words, "%s holds %swhat belongs %s %s",
                place(data, position_of(data, element)).chars, self->adds ? "its own plus " : "",
                by_lines ? "in" : "at",
                place(data, position_of(data, element + self->distances[which])).chars);
}

static void describe_moves(const run_search *self, text *words)
{
    const output_data *data = self->data;
    const int64_t columns = (int64_t)data->view.columns;
    const int64_t distance = *self->distances;
    const bool goes_down = self->stride > 1;
    bool by_lines = columns > 1;
    size_t other = 0;
    bool is_one_line = true;
    for (size_t i = 0; i < self->count; i++) {
        const int64_t anchor = self->anchors[i];
        by_lines &= goes_down ? (anchor + self->distances[i]) / columns == anchor / columns
                              : self->distances[i] % columns == 0;
        is_one_line &= goes_down ? anchor % columns == *self->anchors % columns
                                 : anchor / columns == *self->anchors / columns;
        other = other || self->distances[i] == distance ? other : i;
    }
    if (by_lines)
        text_append(words, "in %s, ", data->name);
    append_move(words, self, 0, by_lines);
    const int64_t steps =
        (distance < 0 ? -distance : distance) / (by_lines && !goes_down ? columns : 1);
    if (other) {
        text_append(words, ", ");
        append_move(words, self, other, by_lines);
        text_append(words, ", and so on");
    } else if (self->count > 1 && !(by_lines && is_one_line)) {
        text_append(words, ": all that is wrong comes from %zu %s%s %s", (size_t)steps,
                    !by_lines   ? "element"
                    : goes_down ? "column"
                                : "row",
                    steps > 1 ? "s" : "", distance < 0 ? "before" : "after");
    }
}

static bool find_runs(output_data *data, bool adds, size_t stride, cause *found)
{
    const checker *checker = data->checker;
    run_search self = {data, adds, (int64_t)stride, (int64_t)data->count * checker->verdict->ranks,
                       .work_left = (int64_t)(stride > 1 ? 2 : 8) * FARTHEST};
    size_t tried = 0;
    size_t filled = 0; /* As between rows that were stored too far apart. */
    for (position anchor; tried < ANCHORS && tried - self.count <= MOST_UNSOLVED &&
                          filled <= ANCHORS / 2 &&
                          find_anchor(checker, data->index, tried + filled, &anchor);) {
        if (looks_unwritten(checker, anchor) && data->errors->wrong > ANCHORS) {
            filled++;
            continue;
        }
        look_around(&self, (int64_t)((size_t)anchor.rank * data->count + anchor.index));
        self.anchors[self.count] = self.anchor;
        self.count += find_distance(&self, &self.distances[self.count]);
        tried++;
    }
    if (filled > ANCHORS / 2)
        return false;
    found->share = (double)self.count / (double)tried;
    if (found->share < LEAST_SHARE)
        return false;
    found->id = adds ? "added_elements" : "moved_elements";
    found->standing = SOLVED;
    describe_moves(&self, &found->words);
    if (filled > 1)
        text_append(&found->words, "; others hold a filling");
    for (data->known_moves = 0; !adds && data->known_moves < self.count; data->known_moves++)
        data->moves[data->known_moves] =
            (double)self.distances[data->known_moves] / (double)data->count;
    return true;
}

bool find_moved_runs(output_data *data, cause *found)
{
    return find_runs(data, false, 1, found) ||
           (data->view.columns > 1 && find_runs(data, false, data->view.columns, found));
}

bool find_added_runs(output_data *data, cause *found)
{
    return data->format->kind == FORMAT_BINARY && data->format->bits >= 16 &&
           find_runs(data, true, 1, found);
}
