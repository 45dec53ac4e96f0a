/* A case: one call of an operator, and the files of its tensors. It owns no memory. */
#ifndef ASCQ_CLI_CASE_H
#define ASCQ_CLI_CASE_H

#include "ascq/registry.h"
#include "cli/command.h"
#include "cli/files/tensor_file.h"
#include "cli/print.h"

#define CASE_FILE_NAME "case.json"

enum {
    CASE_FORMAT = 1,
    MAX_CASE_BYTES = 1 << 20,
    DEFAULT_RANKS = 2
};

typedef struct {
    bool given;
    ascq_tensor tensor; /* No data. What is unknown (see unknown_tensor) comes from the file. */
    size_t strip;       /* Of an input in FRACTAL_NZ. Set by plan_case. */
    path file;          /* Within the case's folder; may hold "{rank}", or be empty. */
} case_tensor;

typedef struct {
    const ascq_op *op;
    int ranks;            /* 0 if not given; plan_case makes that 1 for what is no collective. */
    ascq_options options; /* The chip, a forced key, hardware limits, and this machine's. */
    ascq_attrs attrs;
    uint32_t given_attrs;
    case_tensor inputs[ASCQ_MAX_INPUTS];
    case_tensor outputs[ASCQ_MAX_OUTPUTS]; /* Those that the case states. */
    bool states_key;
    int stated_key;
    char about[1024];
    path folder; /* "" is the current one. */
    path source; /* The JSON file, or "". */

    ascq_plan plan; /* Set by plan_case. */
    warning_list warnings;
} test_case;

/* Building one in memory: start, set `ranks`, `options` and `about` directly, add, and plan. */
ascq_status start_case(test_case *test, const char *op_name, ascq_error *error);
ascq_status set_case_attr(test_case *test, const char *name, const char *value, ascq_error *error);
ascq_status set_case_input(test_case *test, const char *name, const ascq_tensor *tensor,
                           const char *file, ascq_error *error);

/* The same from "NAME=DTYPE:SHAPE", "NAME=FILE" or "ATTR=VALUE". */
ascq_status set_case_argument(test_case *test, const char *argument, ascq_error *error);

/* From JSON in memory. Touches no file. */
ascq_status parse_case(const char *json, size_t bytes, test_case *test, ascq_error *error);

/* From a JSON file, or the folder of a case.json. */
ascq_status read_case(const char *name, test_case *test, ascq_error *error);

/* From a command's words, which are CASE or OP NAME=VALUE..., and its options. Not yet planned. */
ascq_status case_from_invocation(const invocation *call, test_case *test);

/* Lays a command's options of the sets TAKES_CALL and TAKES_MACHINE over a case. */
ascq_status apply_call_options(const invocation *call, test_case *test);

/* Completes the inputs from their files' headers where the case lacks a dtype or a shape, plans,
 * refuses stated outputs or a key that disagree, and lists what is ignored. With a team of several,
 * it must be a collective of that many ranks, the same on all. `team` may be NULL. */
ascq_status plan_case(test_case *test, team *team, ascq_error *error);

/* Sets the inputs' strips, for a case whose inputs are described. */
ascq_status find_strips(test_case *test, ascq_error *error);

/* Plans the inputs as they stand, and nothing more. */
ascq_status try_plan(const test_case *test, ascq_plan *plan, ascq_error *error);

/* All from here on take a planned case. */

/* The name of the overflow mode; NULL if it is the chip's own, or the call has no chip. */
const char *unusual_overflow_mode(const test_case *test);

/* The operator, chip, key, kernel and outputs, and the warnings: as JSON, and as text. */
json_t *plan_json(const test_case *test);
void print_plan(const test_case *test);

/* The text of case.json, to free(). */
char *case_text(const test_case *test);

/* {"dtype", "shape"}, and "layout" unless it is ND. */
json_t *tensor_json(const ascq_tensor *tensor);

/* "NAME.bin", or for a collective "NAME.rank{rank}.bin", with the format's extension. */
path default_file_name(const test_case *test, const char *tensor_name, file_format format);

static inline size_t case_input_bytes(const test_case *test, int input)
{
    return bytes_with_strip(&test->inputs[input].tensor, test->inputs[input].strip);
}

/* open_tensor_file for an input. */
ascq_status open_input_file(const test_case *test, int input, const char *name, tensor_file *file,
                            ascq_error *error);

/* Where `rank` finds an input. */
ascq_status input_path(const test_case *test, int input, int rank, path *to, ascq_error *error);

/* The ranks whose files this process touches: all, or with a team of several, its own. */
typedef struct {
    int first;
    int count;
} rank_range;

/* A case's inputs in memory, ready for ascq_run or ascq_check. */
typedef struct {
    ascq_call call;
    ascq_options options; /* With the team's transport. */
    rank_range ranks;
    ascq_tensor *tensors; /* Input i of the r-th own rank is [i * ranks.count + r]. */
    mapping *maps;
} case_data;

/* Maps this process's input files, and ends with team_agree. Close it whatever the status. */
ascq_status open_case_data(const test_case *test, team *team, case_data *data, ascq_error *error);

/* The same with no data in the tensors yet, and without talking to the team. */
ascq_status start_case_data(const test_case *test, const team *team, case_data *data,
                            ascq_error *error);

/* Takes one that is zeroed. */
void close_case_data(case_data *data);

#endif
