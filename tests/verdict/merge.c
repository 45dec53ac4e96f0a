/* One report from those of the processes of an mpirun. */
#include "cli/verdict/merge.h"

#include "support/testing.h"

TEST(each_kind_of_observation_stands_once_with_the_ranks_that_made_it)
{
    static check_report parts[4];
    static check_report whole;
    const ascq_warning shifted = {"moved", "rows are shifted by 1"};
    parts[1].evidence = (ascq_evidence){.observation_count = 1, .observations = {shifted}};
    parts[2].evidence = (ascq_evidence){.observation_count = 2,
                                        .observations = {{"ratio", "the ratio is 2"}, shifted}};
    parts[3].evidence =
        (ascq_evidence){.observation_count = 1, .observations = {{"ratio", "the ratio is 3"}}};
    merge_reports(parts, 4, &whole);
    assert_int_equal(whole.evidence.observation_count, 2);
    assert_string_equal(whole.evidence.observations[0].words,
                        "on ranks 1-2, rows are shifted by 1");
    assert_string_equal(whole.evidence.observations[1].words, "on rank 2, the ratio is 2");
    assert_string_equal(whole.evidence.observations[1].id, "ratio");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_observation_stands_once_with_the_ranks_that_made_it)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
