/* MPI jobs that hang or only seem to, by name. Comments mark the lines to be named. It declares
 * what it needs of Open MPI, or with -DMPICH of that, since their headers bring a Fortran compiler.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifdef MPICH
typedef int handle;
#define WORLD 0x44000000
#define BYTE 0x4c00010d
#else
typedef void *handle;
extern char ompi_mpi_comm_world[], ompi_mpi_byte[];
#define WORLD ompi_mpi_comm_world
#define BYTE ompi_mpi_byte
#endif

int MPI_Init(int *count, char ***words);
int MPI_Finalize(void);
int MPI_Comm_rank(handle ranks, int *rank);
int MPI_Comm_size(handle ranks, int *size);
int MPI_Barrier(handle ranks);
int MPI_Send(const void *bytes, int count, handle type, int to, int tag, handle ranks);
int MPI_Recv(void *bytes, int count, handle type, int from, int tag, handle ranks, void *status);
int MPI_Iprobe(int from, int tag, handle ranks, int *has_come, void *status);

enum {
    CELLS = 1 << 16
};

static volatile double cells[CELLS];
static int rank, size;

static void say_hung(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    dprintf(STDOUT_FILENO, "hung %lld.%09ld\n", (long long)now.tv_sec, now.tv_nsec);
}

static void receive_wrong_tag(int polls)
{
    int64_t message = 0, status[8];
    int has_come = 0;
    if (rank == 0)
        MPI_Send(&message, sizeof message, BYTE, size - 1, 1, WORLD);
    if (rank < size - 1)
        return;
    say_hung();
    while (polls && !has_come)
        MPI_Iprobe(0, 2, WORLD, &has_come, status);                // stuck
    MPI_Recv(&message, sizeof message, BYTE, 0, 2, WORLD, status); // stuck
}

/* Nothing on its stack changes, and its only call is to MPI. */
static void solve(int64_t steps, int sweeps)
{
    for (int64_t step = 0; step < steps; step++) {
        for (int sweep = 0; sweep < sweeps; sweep++) {
            for (int i = 1; i < CELLS; i++)
                cells[i] = (cells[i] + cells[i - 1] + 1) / 2;
        }
        MPI_Barrier(WORLD);
    }
}

/* A compiler makes this a jump, which leaves no frame. */
__attribute__((noinline)) static void meet(void)
{
    MPI_Barrier(WORLD);
}

int main(int count, char **words)
{
    MPI_Init(&count, &words);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    const char *name = words[1];
    if (strcmp(name, "solver") == 0)
        solve(INT64_MAX, (int)strtol(words[2], NULL, 10));
    else if (strcmp(name, "one_at_work") == 0)
        solve(1, rank == 0 ? INT32_MAX : 0);
    else
        receive_wrong_tag(strcmp(name, "probe") == 0);
    if (strcmp(name, "probe") == 0)
        meet();
    else if (strcmp(name, "receive_at_end") != 0)
        MPI_Barrier(WORLD); // waits
    MPI_Finalize();         // waits
    return 0;
}
