/* The explanation of an element of a case, from its files; and the command that asks for it. */
#ifndef ASCQ_CLI_VERDICT_EXPLANATION_H
#define ASCQ_CLI_VERDICT_EXPLANATION_H

#include "ascq/explain.h"
#include "cli/verdict/judge.h"

/* In this process alone, whatever its team. Free `result->steps` whatever the status. */
ascq_status explain_case(const test_case *test, const check_request *request,
                         const ascq_element *element, ascq_explanation *result, ascq_error *error);

/* False if no element is wrong. */
bool find_first_wrong(const ascq_verdict *verdict, ascq_element *element);

/* One line for a shell, with all of `call` and `request` that bears on the element. To free(); NULL
 * if memory is short. */
char *explain_command(const invocation *call, const char *const case_words[], int count,
                      const test_case *test, const check_request *request,
                      const ascq_element *element);

#endif
