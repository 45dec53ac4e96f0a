/* The help pages, made from the table of commands and from the registry. */
#ifndef ASCQ_CLI_HELP_H
#define ASCQ_CLI_HELP_H

#include "ascq/registry.h"
#include "cli/command.h"

#include <stdio.h>

void print_overview(FILE *to, const command *const *commands, size_t count);
void print_command_help(const command *command);
void print_operator_help(const ascq_op *op);

#endif
