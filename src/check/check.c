/* ascq_check: takes the device's outputs, has them judged, and reports. */
#include "call/agree.h"
#include "check/diagnosis.h"
#include "check/evidence.h"
#include "check/op_checks.h"
#include "comm/comm.h"
#include "core/float_env.h"
#include "core/memory.h"
#include "steps/list.h"

#include <stdio.h>
#include <stdlib.h>

static ascq_status take_output(checker *checker, int index, const ascq_tensor *tensors)
{
    const job *job = checker->job;
    const ascq_transport *transport = job->options.transport;
    const ascq_tensor *planned = &job->plan.outputs[index];
    ascq_output_verdict *output = &checker->verdict->outputs[index];
    output->name = job->op->outputs[index].name;
    output->shape = judged_output(job->op, index, planned);
    checker->actual[index] = tensors;
    for (int local = 0; tensors && local < local_ranks(job); local++) {
        const int rank = transport ? transport->rank : local;
        if (!wants_rank(job, rank) || (!tensors[local].data && planned->bytes))
            continue;
        const ascq_status status =
            check_tensor_like(output->name, &tensors[local], planned, job->error);
        if (local_ranks(job) > 1)
            add_error_context(job->error, status, "rank %d", rank);
        TRY(status);
        output->is_checked[rank] = true;
        output->checked_ranks++;
    }
    return ASCQ_OK;
}

static ascq_status take_actual(checker *checker, const ascq_tensor *const actual[])
{
    const job *job = checker->job;
    ascq_verdict *verdict = checker->verdict;
    REQUIRE_POINTER(job->error, verdict);
    REQUIRE_POINTER(job->error, actual);
    memset(verdict, 0, sizeof *verdict);
    verdict->op = job->op->name;
    verdict->ranks = job->ranks;
    verdict->output_count = job->plan.output_count;
    /* A rank that has nothing to check may still be needed by the others. */
    bool has_any = job->options.transport || checker->explains;
    for (int i = 0; i < job->plan.output_count; i++) {
        TRY(take_output(checker, i, actual[i]));
        has_any |= verdict->outputs[i].checked_ranks && (i == 0 || job->plan.outputs[i].bytes);
    }
    if (!has_any)
        return refuse(job->error,
                      "actual has no data, but at least one output, such as %s, is "
                      "needed",
                      job->op->outputs[0].name);
    return ASCQ_OK;
}

static ascq_finding finding_of(const checker *checker, const miss *miss)
{
    const ascq_tensor *shape = output_shape(checker, miss->at.output);
    const uint32_t code = actual_code(checker, miss->at);
    ascq_finding finding = {.rank = miss->at.rank,
                            .test = miss->test,
                            .code = code,
                            .golden_code = miss->golden_code,
                            .value = ascq_decode(shape->dtype, code),
                            .golden = ascq_decode(shape->dtype, miss->golden_code),
                            .low = has_numbers(miss->allowed) ? miss->allowed.low : NAN,
                            .high = has_numbers(miss->allowed) ? miss->allowed.high : NAN};
    if (shape->dtype == ASCQ_INT32) { /* A range holds floats, and so rounds the largest up. */
        finding.low = fmin(finding.low, INT32_MAX);
        finding.high = fmin(finding.high, INT32_MAX);
    }
    unravel_index(shape, logical_index(shape, miss->at.index), finding.index);
    text inputs = {""};
    checker->checks->describe(checker, miss->at, &inputs);
    snprintf(finding.inputs, sizeof finding.inputs, "%s", inputs.chars);
    return finding;
}

/* Names an inferred step on which most of an output's sampled errors rest. */
static void find_inferred_step(const checker *checker, const tally *errors)
{
    const char *named = NULL;
    size_t resting = 0;
    for (size_t i = 0; i < errors->kept.count; i++) {
        const position at = errors->kept.items[i].at;
        const float golden = decode(format_of(output_shape(checker, at.output)->dtype),
                                    errors->kept.items[i].golden_code);
        const char *step =
            checker->checks->inferred_step(checker, at, golden, actual_value(checker, at));
        resting += step != NULL;
        if (step && (!named || strcmp(step, named) < 0))
            named = step;
    }
    if (named && 2 * resting >= errors->kept.count)
        snprintf(checker->verdict->inferred_step, ASCQ_NOTE_SIZE, "%s", named);
}

static text where_text(const checker *checker, int output)
{
    const tally *errors = tally_of(checker, 0, output);
    const format *target = format_of(output_shape(checker, output)->dtype);
    text words = spread_text(&errors->spread, checker->verdict->outputs[output].checked_ranks);
    double share = 0;
    const text condition =
        golden_condition(&errors->values, target, &checker->samples[output], &share);
    const text trait = common_trait(&errors->values, target);
    if (*condition.chars)
        text_append(&words, ", only where %s", condition.chars);
    if (*trait.chars)
        text_append(&words, "; each wrong value %s", trait.chars);
    return words;
}

static void report_errors(const checker *checker)
{
    ascq_verdict *verdict = checker->verdict;
    for (int i = 0; i < verdict->output_count; i++) {
        ascq_output_verdict *output = &verdict->outputs[i];
        const tally *errors = tally_of(checker, 0, i);
        if (!output->wrong)
            continue;
        output->first = finding_of(checker, &errors->first);
        output->worst = finding_of(checker, &errors->worst);
        snprintf(output->where, sizeof output->where, "%s", where_text(checker, i).chars);
        find_inferred_step(checker, errors);
    }
}

/* All ranks take part if one has failed, since the model needs the data of each. */
static ascq_status look_for_causes(checker *checker, bool diagnoses)
{
    const job *job = checker->job;
    const ascq_transport *transport = job->options.transport;
    const uint8_t own = checker->verdict->passed ? 0 : 1 + 2 * diagnoses;
    uint8_t wishes[ASCQ_MAX_RANKS] = {own};
    if (transport)
        TRY(comm_all_gather(transport, &own, sizeof own, wishes, job->error));
    uint8_t wanted = 0;
    for (int rank = 0; rank < job->ranks; rank++)
        wanted |= wishes[rank];
    if (!wanted && !(diagnoses && may_be_suspect(checker)))
        return ASCQ_OK;
    const size_t bytes = checker->checks->memory_bytes(checker);
    checker->memory = allocate(bytes, job->error);
    TRY(comm_agree(transport, checker->memory ? ASCQ_OK : ASCQ_NO_MEMORY, job->error));
    if (checker->memory)
        memset(checker->memory, 0, bytes);
    if (!wanted)
        return look_into_pass(checker);
    report_errors(checker);
    return wanted > 1 ? diagnose(checker) : ASCQ_OK;
}

ascq_status open_checker(checker *checker, steps *list, const ascq_tensor *const actual[],
                         const ascq_check_options *given, ascq_check_options *chosen)
{
    const job *job = checker->job;
    TRY(overlay_struct("check_options", given, chosen, sizeof *chosen, job->error));
    TRY(overlay_struct("check_options.evidence", chosen->evidence, &(ascq_evidence){0},
                       sizeof(ascq_evidence), job->error));
    checker->proof_only = chosen->proof_only;
    TRY(check_job_inputs(job));
    TRY(take_actual(checker, actual));
    checker->checks = job->op->internals->checks;
    if (!checker->checks) {
        checker->steps = list;
        TRY(open_steps(job, list));
        checker->checks = has_matmul(list) ? &matmul_checks : &step_checks;
    }
    return open_tallies(checker);
}

void close_checker(checker *checker)
{
    free_tallies(checker);
    free(checker->memory);
    if (checker->steps)
        close_steps(checker->steps);
}

static ascq_status judge(checker *checker, const ascq_check_options *chosen)
{
    /* NOLINTNEXTLINE(*NullDereference): agreeing with other ranks never clears a failure. */
    TRY(checker->checks->judge(checker));
    close_tallies(checker);
    checker->verdict->passed = true;
    for (int i = 0; i < checker->verdict->output_count; i++)
        checker->verdict->passed &= !checker->verdict->outputs[i].wrong;
    TRY(weigh_evidence(checker));
    TRY(look_for_causes(checker, !chosen->no_diagnosis));
    if (chosen->strict && checker->evidence->warning_count)
        checker->verdict->passed = false;
    if (chosen->evidence) {
        checker->evidence->struct_size = chosen->evidence->struct_size;
        memcpy(chosen->evidence, checker->evidence, chosen->evidence->struct_size);
    }
    return ASCQ_OK;
}

ascq_status ascq_check(const ascq_call *call, const ascq_tensor *const actual[],
                       const ascq_check_options *check_options, const ascq_options *options,
                       ascq_verdict *verdict, ascq_error *error)
{
    fenv_t callers;
    enter_float_env(&callers);
    job job;
    ascq_error for_other_ranks;
    steps list;
    ascq_evidence evidence = ASCQ_EVIDENCE_INIT;
    checker checker = {.job = &job, .verdict = verdict, .evidence = &evidence};
    ascq_check_options chosen = ASCQ_CHECK_OPTIONS_INIT;
    ascq_status status = plan_job(call, options, &job, error ? error : &for_other_ranks);
    job.is_check = true;
    if (status == ASCQ_OK)
        status = open_checker(&checker, &list, actual, check_options, &chosen);
    status =
        agree_on_job(&job, chosen.proof_only ? "ascq_check, proof only" : "ascq_check", status);
    if (status == ASCQ_OK)
        status = judge(&checker, &chosen);
    if (status != ASCQ_OK && verdict)
        verdict->passed = false;
    close_checker(&checker);
    leave_float_env(&callers);
    return job.op ? in_context(job.error, job.op->name, status) : status;
}
