/* Which frame of a stack is its place. */
#include <stdio.h>

#include "recording/stack_table.h"
#include "unit.h"

#define LIB "/usr/lib/python3.12/"
#define SITE "/opt/env/lib/python3.12/site-packages/"

/* Frames as "FILE|LINE|FUNCTION" with lines of one digit, the outermost first. */
static void expect_place(const char *label, bool is_users, const char *const *frames)
{
    struct jg_stack_table table = {0};
    jg_stack stack = 0;
    for (; *frames; frames++) {
        char file[128], line[8], function[32];
        assert_int_equal(sscanf(*frames, "%127[^|]|%7[^|]|%31s", file, line, function), 3);
        uint32_t name = jg_stack_table_name(&table, file);
        stack = jg_stack_push(&table, stack, name, jg_stack_table_name(&table, function),
                              line[0] - '0');
    }
    assert_string_equal(jg_format_place(&table, stack).text, label);
    assert_string_equal(jg_format_place(&table, jg_stack_place(&table, stack)).text, label);
    assert_int_equal(jg_stack_is_of_user(&table, stack), is_users);
    jg_stack_table_free(&table);
}
#define EXPECT(label, is_users, ...) \
    expect_place(label, is_users, (const char *[]){__VA_ARGS__, NULL})

TEST(the_users_innermost_frame_is_the_place)
{
    EXPECT("data.py:2 in load", true, "train.py|1|<module>", SITE "torch/a.py|1|f",
           "/home/u/python3/data.py|2|load", SITE "pandas/io.py|3|read", LIB "gzip.py|4|read");
    EXPECT("model/__init__.py:2", true, "train.py|1|<module>",
           "<frozen importlib._bootstrap>|1|_load", "/src/model/__init__.py|2|<module>",
           "/usr/lib64/python3.14t/re.py|3|compile");
    EXPECT("train.py:1", true, "train.py|1|<module>", "<string>|2|__init__", "<attrs init>|3|f");
    EXPECT("<string>:1", true, "<string>|1|<module>", "/usr/lib/python3/dist-packages/a.py|2|f");
    EXPECT("<ipython-input-3-ab>:2", true, SITE "IPython/a.py|1|f",
           "<ipython-input-3-ab>|2|<module>");
}

TEST(files_of_one_name_are_told_apart_by_their_folders)
{
    EXPECT("b/utils.py:2 in g", true, "/src/a/utils.py|1|f", "/src/b/utils.py|2|g");
    EXPECT("utils.py:2 in g", true, SITE "a/utils.py|1|f", "/src/b/utils.py|2|g");
}

TEST(a_comprehension_belongs_to_its_line)
{
    EXPECT("a.py:5 in f", true, "a.py|5|f", "a.py|5|<listcomp>");
    EXPECT("a.py:5 in f", true, "a.py|5|f", SITE "pandas/apply.py|1|g", "a.py|5|<lambda>");
    EXPECT("a.py:6 in <listcomp>", true, "a.py|5|f", "a.py|6|<listcomp>");
}

TEST(without_one_a_package_comes_before_the_standard_library)
{
    EXPECT("agent.py:3 in run", false, "/opt/env/bin/torchrun|8|<module>",
           SITE "torch/agent.py|3|run", LIB "threading.py|4|wait");
    EXPECT("threading.py:4 in wait", false, LIB "runpy.py|1|run", LIB "threading.py|4|wait");
}

TEST(a_worker_is_not_at_the_line_that_started_it)
{
    EXPECT("worker.py:3 in loop", false, "train.py|1|<module>",
           LIB "multiprocessing/process.py|2|_bootstrap", SITE "torch/worker.py|3|loop",
           LIB "selectors.py|4|select");
    EXPECT("resource_tracker.py:2 in main", false, "<string>|1|<module>",
           LIB "multiprocessing/resource_tracker.py|2|main");
}

RUN_TESTS(cmocka_unit_test(the_users_innermost_frame_is_the_place),
          cmocka_unit_test(files_of_one_name_are_told_apart_by_their_folders),
          cmocka_unit_test(a_comprehension_belongs_to_its_line),
          cmocka_unit_test(without_one_a_package_comes_before_the_standard_library),
          cmocka_unit_test(a_worker_is_not_at_the_line_that_started_it))
