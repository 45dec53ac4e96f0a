/* Which of a device's files a command is asked to read, and how to judge them. */
#ifndef ASCQ_CLI_VERDICT_REQUEST_H
#define ASCQ_CLI_VERDICT_REQUEST_H

#include "cli/verdict/judge.h"

/* From --actual, --only and --rank, and those of read_check_options. */
ascq_status read_request(const invocation *call, const test_case *test, check_request *request);

#endif
