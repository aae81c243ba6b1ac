#include "recording/waits.h"

#include <assert.h>
#include <stdint.h>
#include <string.h>

#include "base/error.h"

const char *const jg_wait_names[JG_WAIT_KINDS] = {
    [JG_WAIT_NONE] = "",           [JG_WAIT_COLLECTIVE] = "collective",
    [JG_WAIT_MESSAGE] = "message", [JG_WAIT_GPU] = "gpu",
    [JG_WAIT_TORCH] = "torch",     [JG_WAIT_LOADER] = "loader",
    [JG_WAIT_QUEUE] = "queue",     [JG_WAIT_LOCK] = "lock",
    [JG_WAIT_JOIN] = "join",       [JG_WAIT_CHILD] = "child",
    [JG_WAIT_PIPE] = "pipe",       [JG_WAIT_FIFO] = "fifo",
    [JG_WAIT_SOCKET] = "socket",   [JG_WAIT_FILE] = "file",
    [JG_WAIT_POLL] = "poll",       [JG_WAIT_SLEEP] = "sleep",
    [JG_WAIT_PERSON] = "person",   [JG_WAIT_ELSEWHERE] = "elsewhere",
};

enum jg_wait_kind jg_wait_named(const char *name)
{
    enum jg_wait_kind kind = JG_WAIT_KINDS - 1;
    while (kind > JG_WAIT_NONE && strcmp(jg_wait_names[kind], name) != 0)
        kind--;
    return kind;
}

#define C10D "torch/distributed/"
#define DDP "torch/nn/parallel/distributed.py"

const struct jg_known_wait jg_known_waits[] = {
    {"", "", JG_WAIT_NONE, NULL},

    /* These mean the same in every library, and in a rank's own wrappers. */
    {"all_reduce", "", JG_WAIT_COLLECTIVE, NULL},
    {"allreduce", "", JG_WAIT_COLLECTIVE, NULL},
    {"all_gather", "", JG_WAIT_COLLECTIVE, NULL},
    {"allgather", "", JG_WAIT_COLLECTIVE, NULL},
    {"reduce_scatter", "", JG_WAIT_COLLECTIVE, NULL},
    {"all_to_all", "", JG_WAIT_COLLECTIVE, NULL},

    {"barrier", C10D, JG_WAIT_COLLECTIVE, NULL},
    {"barrier", "deepspeed/", JG_WAIT_COLLECTIVE, NULL},
    {"barrier", "horovod/", JG_WAIT_COLLECTIVE, NULL},
    {"monitored_barrier", C10D, JG_WAIT_COLLECTIVE, NULL},
    {"_store_based_barrier", C10D, JG_WAIT_COLLECTIVE, NULL},
    {"all_gather_into_tensor", C10D, JG_WAIT_COLLECTIVE, NULL},
    {"all_gather_single", C10D, JG_WAIT_COLLECTIVE, NULL},
    {"all_gather_object", C10D, JG_WAIT_COLLECTIVE, NULL},
    {"all_reduce_coalesced", C10D, JG_WAIT_COLLECTIVE, NULL},
    {"all_to_all_single", C10D, JG_WAIT_COLLECTIVE, NULL},
    {"broadcast", C10D, JG_WAIT_COLLECTIVE, NULL},
    {"broadcast_object_list", C10D, JG_WAIT_COLLECTIVE, NULL},
    {"gather", C10D, JG_WAIT_COLLECTIVE, NULL},
    {"gather_object", C10D, JG_WAIT_COLLECTIVE, NULL},
    {"reduce", C10D, JG_WAIT_COLLECTIVE, NULL},
    {"reduce_scatter_tensor", C10D, JG_WAIT_COLLECTIVE, NULL},
    {"reduce_scatter_single", C10D, JG_WAIT_COLLECTIVE, NULL},
    {"scatter", C10D, JG_WAIT_COLLECTIVE, NULL},
    {"scatter_object_list", C10D, JG_WAIT_COLLECTIVE, NULL},
    {"init_process_group", C10D, JG_WAIT_COLLECTIVE, NULL},
    {"new_group", C10D, JG_WAIT_COLLECTIVE, NULL},
    {"destroy_process_group", C10D, JG_WAIT_COLLECTIVE, NULL},
    {"_verify_param_shape_across_processes", C10D, JG_WAIT_COLLECTIVE, "DistributedDataParallel"},
    {"_sync_params_and_buffers", C10D, JG_WAIT_COLLECTIVE, "DistributedDataParallel"},
    {"_distributed_broadcast_coalesced", DDP, JG_WAIT_COLLECTIVE, "DistributedDataParallel"},
    {"_pre_forward", DDP, JG_WAIT_COLLECTIVE, "DistributedDataParallel"},
    {"sync_global_devices", "jax/", JG_WAIT_COLLECTIVE, NULL},
    {"synchronize", "horovod/", JG_WAIT_COLLECTIVE, NULL},
    {"wait_for_everyone", "accelerate/", JG_WAIT_COLLECTIVE, NULL},
    {"recv", C10D, JG_WAIT_MESSAGE, NULL},
    {"send", C10D, JG_WAIT_MESSAGE, NULL},
    {"recv_object_list", C10D, JG_WAIT_MESSAGE, NULL},
    {"send_object_list", C10D, JG_WAIT_MESSAGE, NULL},

    {"synchronize", "cuda/", JG_WAIT_GPU, NULL},
    {"synchronize", "torch/", JG_WAIT_GPU, NULL},
    {"backward", "torch/_tensor.py", JG_WAIT_TORCH, NULL},
    {"backward", "torch/autograd/__init__.py", JG_WAIT_TORCH, NULL},

    {"__next__", "torch/utils/data/dataloader.py", JG_WAIT_LOADER, "DataLoader"},
    {"__iter__", "torch/utils/data/dataloader.py", JG_WAIT_LOADER, "DataLoader"},
    {"__next__", "tensorflow/python/data/", JG_WAIT_LOADER, "tf.data"},
    {"__next__", "nvidia/dali/", JG_WAIT_LOADER, "DALI"},
    {"__next__", "/grain/", JG_WAIT_LOADER, "Grain"},

    {"get", "/queue.py", JG_WAIT_QUEUE, "Queue.get"},
    {"put", "/queue.py", JG_WAIT_QUEUE, "Queue.put"},
    {"join", "/queue.py", JG_WAIT_JOIN, "Queue.join"},
    {"get", "multiprocessing/queues.py", JG_WAIT_QUEUE, "Queue.get"},
    {"put", "multiprocessing/queues.py", JG_WAIT_QUEUE, "Queue.put"},
    {"join", "multiprocessing/queues.py", JG_WAIT_JOIN, "Queue.join"},
    {"recv", "multiprocessing/connection.py", JG_WAIT_QUEUE, "Connection.recv"},
    {"wait", "multiprocessing/connection.py", JG_WAIT_JOIN, "connection.wait"},
    {"__enter__", "multiprocessing/synchronize.py", JG_WAIT_LOCK, "Lock.acquire"},
    {"wait", "multiprocessing/synchronize.py", JG_WAIT_QUEUE, "Event.wait"},
    {"join", "multiprocessing/process.py", JG_WAIT_JOIN, "Process.join"},
    {"join", "multiprocessing/spawn.py", JG_WAIT_JOIN, "ProcessContext.join"},
    {"get", "multiprocessing/pool.py", JG_WAIT_JOIN, "Pool"},
    {"wait", "multiprocessing/pool.py", JG_WAIT_JOIN, "Pool"},
    {"next", "multiprocessing/pool.py", JG_WAIT_JOIN, "Pool.imap"},
    {"join", "multiprocessing/pool.py", JG_WAIT_JOIN, "Pool.join"},
    {"join", "/threading.py", JG_WAIT_JOIN, "Thread.join"},
    {"_shutdown", "/threading.py", JG_WAIT_JOIN, "Thread.join"},
    {"acquire", "/threading.py", JG_WAIT_LOCK, "Semaphore.acquire"},
    {"wait", "/threading.py", JG_WAIT_QUEUE, "threading's wait"},
    {"result", "concurrent/futures/", JG_WAIT_JOIN, "Future.result"},
    {"wait", "concurrent/futures/", JG_WAIT_JOIN, "futures.wait"},
    {"as_completed", "concurrent/futures/", JG_WAIT_JOIN, "futures.as_completed"},
    {"_retrieve", "joblib/parallel.py", JG_WAIT_JOIN, "joblib.Parallel"},
    {"queue_get", "dask/local.py", JG_WAIT_JOIN, "Dask"},
    {"select", "/selectors.py", JG_WAIT_POLL, NULL},
    {"wait", "/subprocess.py", JG_WAIT_CHILD, "Popen.wait"},
    {"communicate", "/subprocess.py", JG_WAIT_CHILD, "Popen.communicate"},

    {"sync", "distributed/utils.py", JG_WAIT_ELSEWHERE, "Dask"},
    {"get_objects", "ray/_private/worker.py", JG_WAIT_ELSEWHERE, "ray.get"},
    {"wait", "ray/_private/worker.py", JG_WAIT_ELSEWHERE, "ray.wait"},
    {"send_command", "py4j/", JG_WAIT_ELSEWHERE, "Spark"},
    {"wait", "submitit/", JG_WAIT_ELSEWHERE, "submitit"},
    {"start", "ipykernel/kernelapp.py", JG_WAIT_PERSON, "Jupyter"},
    {"start", "jupyter_server/serverapp.py", JG_WAIT_PERSON, "Jupyter"},
    {"prompt", "prompt_toolkit/", JG_WAIT_PERSON, NULL},
    {"wait", "_pyrepl/", JG_WAIT_PERSON, NULL},
};
static_assert(JG_COUNT(jg_known_waits) <= UINT8_MAX, "a stack's node has one byte for it");

int jg_known_wait_find(const char *file, const char *function)
{
    for (int i = 1; i < (int)JG_COUNT(jg_known_waits); i++) {
        const struct jg_known_wait *wait = &jg_known_waits[i];
        if (function[0] == wait->function[0] && strcmp(function, wait->function) == 0 &&
            strstr(file, wait->file))
            return i;
    }
    return 0;
}
