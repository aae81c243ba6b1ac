#include "base/clock.h"
#include "collect/launchers/clients.h"
#include "collect/launchers/mpirun.h"
#include "unit.h"

/* An underscore alone stands for a word that holds the rest of the line. */
static jg_word_list words_of(struct jg_words *words, const char *line)
{
    JG_AUTO_BUFFER strings = {0};
    const char *quoted = strstr(line, " _ ");
    for (const char *at = line; *at && at != quoted; at++)
        jg_buffer_add_byte(&strings, *at == ' ' ? '\0' : *at);
    jg_buffer_add_byte(&strings, '\0');
    if (quoted)
        jg_buffer_add_string(&strings, "%s", quoted + strlen(" _ "));
    return jg_words_copy(words, &strings);
}

static void expect(enum jg_client_use use, const char *const *lines)
{
    for (; *lines; lines++) {
        JG_AUTO_WORDS words = {0};
        words_of(&words, *lines);
        enum jg_client_use found = jg_client_judge(jg_words_unwrap(&words)).use;
        if (found != use)
            fail_msg("`%s` is %d, not %d", *lines, found, use);
    }
}
#define EXPECT(use, ...) expect(use, (const char *const[]){__VA_ARGS__, NULL})

TEST(launchers_are_found_behind_wrappers)
{
    EXPECT(JG_LAUNCHES, "srun app", "/usr/bin/srun -n4 app --version", "env A=b srun app",
           "env -i -u X --chdir=/tmp - A=/b srun app", "nice srun app", "nice -n 5 srun app",
           "nice -5 srun app", "nohup time -v -o f srun app", "timeout 1h srun app",
           "timeout -k 5 --signal=INT 1h srun app", "stdbuf -oL -e 0 srun app",
           "taskset -c 0-3 srun app", "taskset 0xf srun app",
           "numactl -N 0 --membind=0 -l srun app", "sudo -Eu me A=b srun app",
           "chrt -f 10 ionice -c 3 setsid -w srun app", "flock -w 5 lock srun app",
           "salloc -N 2 --exclusive srun app", "sh -c _ A=b srun app",
           "bash -lc _ exec env srun app", "flux run -n4 app", "flux-job attach f1",
           "aprun -n 4 app", "jsrun -n 4 app", "blaunch host app", "pbsdsh app");
}

TEST(some_clients_wait_for_their_work)
{
    EXPECT(JG_WAITS, "ssh host python a.py", "ssh -tp 22 -o A=b me@host -v app",
           "ssh host _ cd work && python a.py 2>&1", "ssh host _ ls; nice app",
           "sudo docker run image", "docker -H unix://x run --rm -it image app -d",
           "docker container run image", "docker compose -f a.yaml up", "docker exec box app",
           "kubectl -n x exec pod -- app", "sbatch --wait job.sh", "qsub -cwd -sync y job.sh",
           "qsub -W block=true job.sh", "bsub -K app", "ray job submit -- python a.py",
           "pdsh -w a,b app");
}

TEST(others_only_queue_it_or_do_a_chore)
{
    EXPECT(JG_ASIDE, "sbatch job.sh", "sbatch", "qsub job.sh", "bsub app", "condor_submit a.sub",
           "flux submit app", "flux batch job.sh", "docker run -dit image", "docker compose up -d",
           "ray job submit --no-wait -- app", "ssh host _ git-upload-pack 'a.git'",
           "ssh -l me host rsync --server -e.s . a", "ssh host sudo /bin/rsync --server",
           "ssh host _ cd data && tar x 2>&1", "ssh host mkdir -p a");
}

TEST(these_start_nothing)
{
    EXPECT(JG_STARTS_NOTHING, "", "srun", "srun --version", "srun -V", "env srun --help",
           "srun -N2 --test-only app", "sbatch --version", "sbatch --test-only job.sh", "docker ps",
           "docker build -t run .", "docker logs exec", "docker run --rm --help", "docker",
           "docker compose ps", "kubectl get pod run", "flux jobs", "flux start app", "ray start",
           "ray job list", "ssh", "ssh host", "ssh -V", "ssh -fNL 1:a:1 host", "ssh -W a:22 host",
           "ssh -s host sftp", "ssh -p", "salloc -N2 ./script", "salloc -J srun app", "env",
           "timeout", "env -u srun app", "sudo -u docker run", "time -o srun app", "echo srun app",
           "sh -c _ command -v sbatch", "sh -c _ work; sbatch next.sh", "sh -c", "sh -c _ ",
           "sh srun app", "podman run image", "mpirun app", "run app", "s app");
}

static void expect_advice(const char *line, const char *advice)
{
    JG_AUTO_WORDS words = {0};
    JG_AUTO_BUFFER text = {0};
    words_of(&words, line);
    struct jg_client_call call = jg_client_judge(jg_words_unwrap(&words));
    jg_client_advise(&text, &call, jg_words_first(&words));
    assert_string_equal(jg_buffer_text(&text), advice);
}

TEST(the_advice_keeps_the_wrappers_and_the_options)
{
    expect_advice("timeout 1h srun -lu -n 4 --mem=1G app -n",
                  "use `timeout 1h srun -lu -n 4 --mem=1G jobgauge run -- app -n`");
    expect_advice("srun --new-switch app", "use `srun [OPTIONS] jobgauge run -- COMMAND`");
    expect_advice("aprun -B app input", "use `aprun [OPTIONS] jobgauge run -- COMMAND`");
}

TEST(a_daemon_of_mpirun_is_known_by_its_whole_name)
{
    JG_AUTO_WORDS words = {0};
    /* As Open MPI 4 and 5, MPICH and Intel MPI start theirs. */
    assert_true(jg_starts_mpi_daemon(words_of(&words, "srun --nodes=1 orted -mca ess slurm")));
    assert_true(jg_starts_mpi_daemon(words_of(&words, "ssh -x b _ PATH=/a ; /a/prted --prtemca")));
    assert_true(jg_starts_mpi_daemon(words_of(&words, "ssh -x b \"/usr/bin/hydra_pmi_proxy\"")));
    assert_true(jg_starts_mpi_daemon(words_of(&words, "srun -N 2 /i/bin//hydra_bstrap_proxy")));
    assert_false(
        jg_starts_mpi_daemon(words_of(&words, "/i/hydra_bstrap_proxy /i/hydra_pmi_proxy")));
    assert_false(jg_starts_mpi_daemon(words_of(&words, "app sorted orted.txt")));
}

/* Of an mpirun that started Open MPI's daemon at time 0, and was last seen at `seen_us`. */
static bool has_proof(int64_t seen_us, int64_t children_faults, bool has_ended)
{
    JG_AUTO_WORDS words = {0};
    struct jg_mpirun mpirun = {.alone_since_us = JG_UNKNOWN};
    struct jg_stat stat = {0};
    jg_mpirun_take_client(&mpirun, &stat, 2, words_of(&words, "srun --nodelist=b orted"), 0);
    stat.children.of[JG_COUNT_MINOR_FAULTS] = children_faults;
    jg_mpirun_update(&mpirun, &stat, true, seen_us);
    if (has_ended)
        jg_mpirun_update(&mpirun, NULL, false, seen_us + JG_SECOND);
    return mpirun.verdict[0];
}

TEST(without_a_local_rank_the_ranks_are_elsewhere)
{
    assert_true(has_proof(5 * JG_SECOND, 0, true));
    assert_true(has_proof(100 * JG_SECOND, 0, false));
    assert_false(has_proof(5 * JG_SECOND, 0, false));  /* they may be yet to come */
    assert_false(has_proof(JG_SECOND / 2, 0, true));   /* or have been missed */
    assert_false(has_proof(5 * JG_SECOND, 100, true)); /* it waited for one */

    /* As on a login node, whence Open MPI asks for all the nodes and so lists none. */
    JG_AUTO_WORDS words = {0};
    struct jg_mpirun mpirun = {.alone_since_us = JG_UNKNOWN};
    jg_mpirun_take_client(&mpirun, &(struct jg_stat){0}, 2, words_of(&words, "srun -n1 orted"), 0);
    assert_string_equal(mpirun.verdict, "started its ranks through srun");
}

RUN_TESTS(cmocka_unit_test(launchers_are_found_behind_wrappers),
          cmocka_unit_test(some_clients_wait_for_their_work),
          cmocka_unit_test(others_only_queue_it_or_do_a_chore),
          cmocka_unit_test(these_start_nothing),
          cmocka_unit_test(the_advice_keeps_the_wrappers_and_the_options),
          cmocka_unit_test(a_daemon_of_mpirun_is_known_by_its_whole_name),
          cmocka_unit_test(without_a_local_rank_the_ranks_are_elsewhere))
