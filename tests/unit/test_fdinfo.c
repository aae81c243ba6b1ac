/* How busy a DRM client was between two scans, with a clock of the test's own. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "collect/gpu/fdinfo.h"
#include "unit.h"

static void scan(struct jg_drm_clients *clients, int64_t second, const char *engines)
{
    FILE *info = fopen("proc/7/fdinfo/5", "we");
    assert_non_null(info);
    fprintf(info, "drm-driver:\ti915\ndrm-client-id:\t7\n%s", engines);
    fclose(info);
    static struct jg_gpu_inventory board;
    pid_t pid = 7;
    board.tree = (struct jg_buffer){.data = (char *)&pid, .size = sizeof pid};
    board.now_us = second * JG_SECOND;
    jg_drm_clients_scan(clients, &board);
    board.tree = (struct jg_buffer){0};
}

static int percent_between(const char *before, const char *after)
{
    struct jg_drm_clients clients = {0};
    scan(&clients, 10, before);
    scan(&clients, 12, after);
    assert_int_equal(JG_ITEM_COUNT(&clients.list, struct jg_drm_client), 1);
    int percent = (int)(100 * JG_ITEMS(&clients.list, struct jg_drm_client)->busy_share + 0.5);
    jg_buffer_free(&clients.list);
    return percent;
}

TEST(a_client_is_as_busy_as_its_busiest_engine)
{
    char root[] = "fdinfo-XXXXXX";
    assert_non_null(mkdtemp(root));
    assert_int_equal(chdir(root), 0);
    setenv("JOBGAUGE_SYSROOT", ".", 1);
    jg_make_folders_above("proc/7/fd/5");
    jg_make_folders_above("proc/7/fdinfo/5");
    assert_int_equal(symlink("/dev/dri/renderD128", "proc/7/fd/5"), 0);

    assert_int_equal(percent_between("drm-engine-gfx:\t5 ns\n", "drm-engine-gfx:\t1000000005 ns\n"),
                     50);
    assert_int_equal(percent_between("", "drm-engine-render:\t1000000000 ns\n"
                                         "drm-engine-video: 1600000000 ns\n"
                                         "drm-engine-capacity-video:\t2\n"),
                     50);
    assert_int_equal(percent_between("drm-cycles-ccs:\t10\ndrm-total-cycles-ccs:\t100\n",
                                     "drm-cycles-ccs:\t60\ndrm-total-cycles-ccs:\t200\n"
                                     "drm-engine-capacity-ccs:\t2\n"),
                     25);

    static const char *const made[] = {"proc/7/fd/5",   "proc/7/fdinfo/5", "proc/7/fd",
                                       "proc/7/fdinfo", "proc/7",          "proc"};
    for (size_t i = 0; i < JG_COUNT(made); i++)
        assert_int_equal(remove(made[i]), 0);
    assert_int_equal(chdir(".."), 0);
    assert_int_equal(rmdir(root), 0);
}

RUN_TESTS(cmocka_unit_test(a_client_is_as_busy_as_its_busiest_engine))
