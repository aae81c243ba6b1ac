/* The stack of open phases, in which a call is one entry into a phase.
 * A context variable holds the latest call, so each thread and each task has a chain of its own.
 * Calls that have ended are stepped over, which saves setting the variable again. */
#include "native.h"

#include "base/number.h"
#include "marks/region.h"

static PyTypeObject *call_type;
static PyObject *get_latest, *set_latest, *gpu_probe;
static long long call_count;

static void free_call(PyObject *object)
{
    /* In a loop, since a chain can be longer than the C stack is deep. */
    for (struct jg_python_call *call = (struct jg_python_call *)object, *parent; call;
         call = parent) {
        parent = call->parent;
        Py_DECREF(call->name);
        PyObject_Free(call);
        Py_DECREF(call_type);
        if (parent && Py_REFCNT(parent) > 1) {
            Py_DECREF(parent);
            return;
        }
    }
}

bool jg_calls_prepare(void)
{
    static PyType_Slot slots[] = {{Py_tp_dealloc, (void *)free_call}, {0}};
    static PyType_Spec spec = {"jobgauge._native.call", sizeof(struct jg_python_call), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    call_type = (PyTypeObject *)PyType_FromSpec(&spec);
    JG_AUTO_OBJECT module = call_type ? PyImport_ImportModule("contextvars") : NULL;
    JG_AUTO_OBJECT latest =
        module ? PyObject_CallMethod(module, "ContextVar", "s", "jobgauge.phase") : NULL;
    get_latest = latest ? PyObject_GetAttrString(latest, "get") : NULL;
    set_latest = get_latest ? PyObject_GetAttrString(latest, "set") : NULL;
    return set_latest != NULL;
}

/* One from before a fork is the parent process's. */
static bool is_open(const struct jg_python_call *call)
{
    return call->is_open && call->call.generation == jg_region_generation;
}

static struct jg_python_call *first_open(struct jg_python_call *call)
{
    while (call && !is_open(call))
        call = call->parent;
    return call;
}

struct jg_python_call *jg_calls_find(const void *owner)
{
    /* The context keeps it alive. */
    JG_AUTO_OBJECT latest = PyObject_CallFunctionObjArgs(get_latest, Py_None, NULL);
    if (!latest)
        PyErr_Clear();
    struct jg_python_call *call =
        latest && Py_TYPE(latest) == call_type ? first_open((struct jg_python_call *)latest) : NULL;
    while (call && owner && call->owner != owner)
        call = first_open(call->parent);
    return call;
}

PyObject *jg_python_count_calls(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    return PyLong_FromLongLong(call_count);
}

PyObject *jg_python_set_gpu_probe(PyObject *Py_UNUSED(module), PyObject *probe)
{
    JG_AUTO_OBJECT earlier = gpu_probe;
    (void)earlier;
    gpu_probe = Py_NewRef(probe);
    Py_RETURN_NONE;
}

static void ask_gpu(int64_t *bytes, int64_t *peak_bytes)
{
    long long used = 0, peak = 0;
    JG_AUTO_OBJECT answer = gpu_probe ? PyObject_CallNoArgs(gpu_probe) : NULL;
    if (gpu_probe && answer != Py_None &&
        (!answer || !PyArg_ParseTuple(answer, "LL", &used, &peak))) {
        if (PyErr_ExceptionMatches(PyExc_KeyboardInterrupt))
            PyErr_SetInterrupt();
        PyErr_Clear();
    }
    *bytes = used;
    *peak_bytes = peak;
}

static void measure_gpu(struct jg_python_call *call)
{
    int64_t bytes, peak_bytes;
    ask_gpu(&bytes, &peak_bytes);
    call->call.gpu_added_kib = bytes / JG_KIB - call->gpu_bytes / JG_KIB;
    call->call.gpu_peak_kib = jg_max(jg_max(bytes, call->gpu_bytes),
                                     peak_bytes != call->gpu_peak_bytes ? peak_bytes : 0) /
                              JG_KIB;
}

struct jg_python_call *jg_calls_begin(const void *owner, PyObject *name, const char *metadata,
                                      bool is_function)
{
    struct jg_python_call *call = PyObject_New(struct jg_python_call, call_type);
    if (!call)
        return NULL;
    call->parent = jg_calls_find(NULL);
    Py_XINCREF((PyObject *)call->parent);
    call->owner = owner;
    call->name = Py_NewRef(name);
    call->is_open = false;
    JG_AUTO_OBJECT token = PyObject_CallFunctionObjArgs(set_latest, call, NULL);
    if (!token) {
        Py_DECREF(call);
        return NULL;
    }
    call->call.is_function = is_function;
    if (is_function)
        ask_gpu(&call->gpu_bytes, &call->gpu_peak_bytes);
    jg_call_begin(&call->call, call->parent ? &call->parent->call : NULL, PyBytes_AsString(name),
                  metadata);
    call->call.generation = jg_region_generation;
    call->is_open = true;
    call_count++;
    return call;
}

void jg_calls_end(struct jg_python_call *call)
{
    if (!is_open(call))
        return;
    call->is_open = false;
    /* The probe is Python, so another thread may drop the last reference meanwhile. */
    JG_AUTO_OBJECT held = Py_NewRef((PyObject *)call);
    (void)held;
    if (call->call.is_function)
        measure_gpu(call);
    jg_call_end(&call->call);
    struct jg_python_call *parent = call->parent;
    call->parent = first_open(parent);
    Py_XINCREF((PyObject *)call->parent);
    Py_XDECREF((PyObject *)parent);
}

PyObject *jg_calls_path(const struct jg_python_call *call)
{
    enum {
        DEEPEST = 16
    };
    JG_AUTO_OBJECT path = PyList_New(0);
    for (int depth = 0; path && call && depth < DEEPEST; call = first_open(call->parent), depth++) {
        char cut[JG_PHASE_NAME_BYTES];
        jg_marks_copy_name(cut, sizeof cut, PyBytes_AsString(call->name));
        JG_AUTO_OBJECT name = PyUnicode_FromString(cut);
        if (!name || PyList_Insert(path, 0, name) < 0)
            return NULL;
    }
    return Py_XNewRef(path);
}
