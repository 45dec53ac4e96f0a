/* From the command line to a command, and from its status to the exit status. */
#include "cli/command.h"

#include "ascq/version.h"
#include "cli/files/staging.h"
#include "cli/help.h"
#include "cli/print.h"
#include "comm/comm.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static const command *const commands[] = {
    &command_gen,     &command_run,     &command_plan,  &command_check,
    &command_explain, &command_compare, &command_suite, &command_cast,
    &command_show,    &command_keys,    &command_info,
};

static ascq_status find_command(const char *name, const command **found, ascq_error *error)
{
    const char *names[COUNT_OF(commands)];
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        names[i] = commands[i]->name;
    int index = 0;
    TRY(find_name(NAMES(names, COUNT_OF(commands)), "command", name, &index, error));
    *found = commands[index];
    return ASCQ_OK;
}

static bool asks_for_help(const char *word)
{
    return strcmp(word, "help") == 0 || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

/* `cast` is both a command and an operator, and gets both pages. */
static ascq_status print_topic(const char *topic, ascq_error *error)
{
    const ascq_op *op = NULL;
    const command *found = NULL;
    ascq_op_find(topic, &op, error);
    if (find_command(topic, &found, strchr(topic, '_') ? NULL : error) == ASCQ_OK)
        print_command_help(found);
    if (op && found)
        putchar('\n');
    if (op)
        print_operator_help(op);
    return op || found ? ASCQ_OK : ASCQ_INVALID;
}

ascq_status find_mpi_program(path *program, ascq_error *error)
{
    path self = {""};
    if (readlink("/proc/self/exe", self.chars, sizeof self.chars - 1) < 0)
        return refuse_errno(error, "find", "this program's own file");
    return join_path(folder_of(self.chars).chars, "ascq-mpi", program, error);
}

static ascq_status hand_over_to_mpi(char **argv, ascq_error *error)
{
    path sibling;
    TRY(find_mpi_program(&sibling, error));
    execv(sibling.chars, argv);
    return refuse(error, "--mpi needs %s, which is built when CMake finds MPI: %s", sibling.chars,
                  strerror(errno));
}

static void discard_reports(const invocation *call)
{
    if (call->command == &command_check)
        discard_check_reports(call);
    if (call->command == &command_suite)
        discard_suite_reports(call);
}

static ascq_status run_command(invocation *call, int argc, char **argv)
{
    const ascq_op *op = NULL;
    const ascq_status found = find_command(argv[1], &call->command, call->error);
    if (found != ASCQ_OK && ascq_op_find(argv[1], &op, NULL) == ASCQ_OK)
        return argc > 2 && asks_for_help(argv[2])
                   ? print_topic(argv[1], call->error)
                   : refuse(call->error,
                            "%s is an operator; try `ascq gen %s ...` or `ascq help %s`", op->name,
                            op->name, op->name);
    TRY(found);
    const ascq_status parsed = parse_arguments(call, argc - 1, argv + 1);
    const bool wants_help = option_value(call, "help") != NULL;
    if (!wants_help && call->team->rank == 0)
        discard_reports(call);
    TRY(parsed);
    if (option_value(call, "mpi") && !call->team->transport)
        return hand_over_to_mpi(argv, call->error);
    TRY(team_require_same(call->team, "the command", wants_help ? "help" : call->command->name,
                          call->error));
    if (!wants_help)
        return call->command->run(call);
    print_command_help(call->command);
    if (call->word_count && ascq_op_find(call->words[0], &op, NULL) == ASCQ_OK) {
        putchar('\n');
        print_operator_help(op);
    }
    return ASCQ_OK;
}

static bool has_mpi_flag(int argc, char **argv)
{
    for (int i = 2; i < argc && strcmp(argv[i], "--") != 0; i++)
        if (strcmp(argv[i], "--mpi") == 0)
            return true;
    return false;
}

static ascq_status dispatch(invocation *call, int argc, char **argv)
{
    /* Before any refusal, since the other ranks wait for this one. */
    if (call->team->transport)
        TRY(check_transport(call->team->transport, call->error));
    else if (has_mpi_flag(argc, argv))
        hand_over_to_mpi(argv, NULL); /* If that fails, run_command says why. */

    if (argc < 2) {
        print_overview(stderr, commands, COUNT_OF(commands));
        return refuse(call->error, "a command is missing");
    }
    const bool wants_version = strcmp(argv[1], "--version") == 0;
    if (!wants_version && !asks_for_help(argv[1]))
        return run_command(call, argc, argv);
    TRY(team_require_same(call->team, "the command", "help", call->error));
    if (wants_version)
        printf("ascq %s\n", ascq_version());
    else if (argc > 2 && !asks_for_help(argv[2]))
        return print_topic(argv[2], call->error);
    else
        print_overview(stdout, commands, COUNT_OF(commands));
    return ASCQ_OK;
}

static ascq_status finish_output(ascq_error *error)
{
    errno = EIO;
    return fflush(stdout) == 0 && !ferror(stdout) ? ASCQ_OK
                                                  : refuse_errno(error, "write", "standard output");
}

/* Jansson drops what it cannot allocate, which would make a report wrong in silence. */
static void *allocate_or_end(size_t bytes)
{
    void *memory = malloc(bytes);
    if (!memory) {
        print_notice("out of memory");
        exit(EXIT_REFUSED);
    }
    return memory;
}

int run_command_line(int argc, char **argv, const ascq_transport *transport)
{
    json_set_alloc_funcs(allocate_or_end, free);
    discard_stagings_on_signals();
    team team = team_alone();
    if (transport)
        team = (struct team){transport->rank, transport->ranks, transport, {ASCQ_OK, ""}};
    ascq_error error = {ASCQ_OK, ""};
    invocation call = {.team = &team, .error = &error};

    ascq_status status = dispatch(&call, argc, argv);
    if (status == ASCQ_OK)
        status = finish_output(&error);
    status = team_agree(&team, status, &error);
    free_arguments(&call);
    if (status == ASCQ_OK)
        return call.mismatch ? EXIT_MISMATCH : EXIT_SUCCESS;
    if (team.rank == 0 || status == ASCQ_TRANSPORT_FAILED)
        print_notice("%s", error.message);
    return EXIT_REFUSED;
}
