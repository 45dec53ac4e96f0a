/* A command of `ascq`, and one use of it. A command returns a status and never exits. */
#ifndef ASCQ_CLI_COMMAND_H
#define ASCQ_CLI_COMMAND_H

#include "ascq/options.h"
#include "ascq/tensor.h"
#include "cli/files/path.h"
#include "cli/team.h"
#include "core/util.h"

enum {
    EXIT_MISMATCH = 1,
    EXIT_REFUSED = 2
};

/* The sets of options that several commands share. */
enum {
    TAKES_JSON = 1,    /* --json */
    TAKES_CALL = 2,    /* --soc, --overflow-mode, --ranks, --key, --no-hardware-limits */
    TAKES_MACHINE = 4, /* --isa, --threads */
    TAKES_MPI = 8,     /* --mpi */
    TAKES_NAMING = 16  /* --format, --name */
};

typedef struct {
    const char *name;  /* Without the dashes. */
    const char *value; /* What the help calls its value, such as "DIR"; NULL for a flag. */
    const char *about;
} option_info;

typedef struct invocation invocation;

typedef struct {
    const char *name;
    const char *summary;  /* One line, for the list of commands. */
    const char *usage;    /* Whole lines, each from "ascq" on, with no newline after the last. */
    const char *about;    /* Likewise. */
    const char *examples; /* Likewise. */
    const option_info *options;
    size_t option_count;
    unsigned takes;
    ascq_status (*run)(invocation *call); /* A failure is printed, and is exit status 2. */
} command;

typedef struct {
    const char *name;
    const char *value;
} given_option;

struct invocation {
    const command *command;
    const char **words; /* The arguments that are no options. */
    int word_count;
    given_option *given;
    int given_count;
    bool json;
    int ranks;            /* --ranks, or 0. */
    ascq_options options; /* From the other options of TAKES_CALL, and TAKES_MACHINE. */
    team *team;           /* Never NULL; of one process without --mpi. */
    ascq_error *error;
    bool mismatch; /* Set it, and return ASCQ_OK, for exit status 1. */
};

extern const command command_gen, command_run, command_plan, command_cast, command_show,
    command_keys, command_info, command_check, command_explain, command_compare, command_suite;

/* Remove the earlier reports that a call would replace. They come first, even if its arguments are
 * refused, so that no old pass outlives a failure. */
void discard_check_reports(const invocation *call);
void discard_suite_reports(const invocation *call);

/* The whole program. `transport` is NULL unless MPI has been started. */
int run_command_line(int argc, char **argv, const ascq_transport *transport);

/* Where the program that --mpi hands over to would be: beside this one. */
ascq_status find_mpi_program(path *program, ascq_error *error);

/* Fills the words and options of `call`. argv[0] is the command's name. */
ascq_status parse_arguments(invocation *call, int argc, char **argv);
void free_arguments(invocation *call);

/* The options of a command in turn, shared ones too; NULL after the last. */
const option_info *command_option(const command *command, size_t index);

/* The value of the option's last use: "" for a flag, and NULL if it is absent. */
const char *option_value(const invocation *call, const char *name);

/* The value of each use in turn, from index 0; NULL after the last. */
const char *option_value_at(const invocation *call, const char *name, int index);

/* Refuses an absent option. */
ascq_status required_option(const invocation *call, const char *name, const char **value);

/* These leave `*value` alone if the option is absent. */
ascq_status option_integer(const invocation *call, const char *name, int64_t min, int64_t max,
                           int64_t *value);
ascq_status option_choice(const invocation *call, const char *name, name_list choices, int *value);

/* Reads the word [DTYPE:][SHAPE:][nz:]FILE, with the options --dtype and --shape. */
ascq_status parse_file_argument(const invocation *call, const char *word, ascq_tensor *tensor,
                                const char **file);

/* Splits "NAME=VALUE", where NAME is a `what` among `names`. */
ascq_status split_assignment(const char *argument, name_list names, const char *what, int *index,
                             const char **value, ascq_error *error);

/* Refuses fewer than `min` words or more than `max`, and quotes the usage. */
ascq_status require_words(const invocation *call, int min, int max);

#endif
