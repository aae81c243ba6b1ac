/* The functions by which an interpreter reports its failures, and lets recorders read its stacks.
 */
#include "portable.h"

#include <signal.h>
#include <sys/syscall.h>

#include "base/buffer.h"
#include "base/number.h"
#include "base/units.h"
#include "marks/crash.h"
#include "marks/recorders.h"

static void release(PyObject **object)
{
    Py_DecRef(*object);
}
#define AUTO_OBJECT __attribute__((cleanup(release))) PyObject *

static PyObject *none(void)
{
    return Py_BuildValue("");
}

PyObject *jg_text_bytes(PyObject *text)
{
    PyObject *bytes = PyUnicode_AsUTF8String(text); /* quicker, but refuses surrogates */
    if (!bytes) {
        PyErr_Clear();
        bytes = PyUnicode_AsEncodedString(text, "utf-8", "backslashreplace");
    }
    if (!bytes || strlen(PyBytes_AsString(bytes)) == (size_t)PyBytes_Size(bytes))
        return bytes;
    AUTO_OBJECT with_nul = bytes;
    return PyObject_CallMethod(with_nul, "replace", "y#y", "", (Py_ssize_t)1, "\\x00");
}

static bool add_text(struct jg_buffer *strings, PyObject *text, size_t capacity, char ending)
{
    AUTO_OBJECT bytes = jg_text_bytes(text);
    if (!bytes || !jg_buffer_reserve(strings, capacity))
        return false;
    jg_marks_copy_name(strings->data + strings->size, capacity, PyBytes_AsString(bytes));
    strings->size += strlen(strings->data + strings->size);
    strings->data[strings->size++] = ending;
    return true;
}

static PyObject *report_failure(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    enum {
        KIND,
        EXCEPTION,
        MESSAGE,
        TRACEBACK,
        FRAMES,
        PARTS,
        MOST_PHASES = 16
    };
    static const size_t capacities[PARTS] = {16, 80, 1024, 12 << 10, 16 << 10};
    PyObject *parts[PARTS], *phases;
    int is_fatal;
    const char *only_to;
    if (!PyArg_ParseTuple(arguments, "UpUUUUO!z", &parts[KIND], &is_fatal, &parts[EXCEPTION],
                          &parts[MESSAGE], &parts[TRACEBACK], &parts[FRAMES], &PyList_Type, &phases,
                          &only_to))
        return NULL;
    JG_AUTO_BUFFER strings = {0};
    bool is_good = true;
    for (int i = 0; i < PARTS; i++)
        is_good = is_good && add_text(&strings, parts[i], capacities[i],
                                      i == TRACEBACK ? JG_FRAMES_SEPARATOR : '\0');
    for (Py_ssize_t i = 0; i < PyList_Size(phases) && i < MOST_PHASES; i++)
        is_good =
            is_good && add_text(&strings, PyList_GetItem(phases, i), JG_PHASE_NAME_BYTES, '\0');
    if (!is_good)
        return PyErr_Occurred() ? NULL : PyErr_NoMemory();
    const char *list[PARTS + MOST_PHASES + 1] = {0}, **next = list;
    JG_EACH_STRING (text, &strings)
        *next++ = text;
    const char *variable = getenv("RANK");
    int64_t rank = jg_clamp(jg_parse_count(variable ? variable : ""), -1, INT32_MAX);
    int64_t number = is_fatal + 2 * (rank + 1);
    if (only_to)
        jg_recorders_send_to(only_to, JG_MARK_FAILURE, number, list);
    else
        jg_recorders_send(JG_MARK_FAILURE, number, list);
    return none();
}

static PyObject *get_native_id(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    jg_crash_prepare_thread();
    return PyLong_FromLong(syscall(SYS_gettid));
}

/* faulthandler can write the current thread's stack in any version, without the GIL, but exports no
 * function for that. So we register it for a signal that Linux does not use, take the handler that
 * it installs, and put things back. faulthandler.enable() stays the job's. NULL with an exception.
 */
static void (*borrow_dumper(PyObject *faulthandler))(int)
{
    struct sigaction before, theirs;
    stack_t stack;
    sigaction(SIGSTKFLT, NULL, &before);
    sigaltstack(NULL, &stack);
    AUTO_OBJECT done =
        PyObject_CallMethod(faulthandler, "register", "iii", SIGSTKFLT, JG_CRASH_DUMP_FD, false);
    sigaction(SIGSTKFLT, &before, &theirs);
    sigaltstack(&stack, NULL);
    if (done && theirs.sa_handler == before.sa_handler)
        PyErr_SetString(PyExc_RuntimeError, "faulthandler has the signal already");
    return PyErr_Occurred() ? NULL : theirs.sa_handler;
}

/* Returns a stand-in for _thread.get_native_id, which also prepares the thread that calls it. */
static PyObject *catch_crashes(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    static PyMethodDef stand_in = {
        "get_native_id", get_native_id, METH_NOARGS,
        "get_native_id()\n--\n\nReturns the kernel's id of this thread."};
    AUTO_OBJECT faulthandler = PyImport_ImportModule("faulthandler");
    AUTO_OBJECT is_enabled =
        faulthandler ? PyObject_CallMethod(faulthandler, "is_enabled", NULL) : NULL;
    void (*dump)(int) = is_enabled ? borrow_dumper(faulthandler) : NULL;
    AUTO_OBJECT home = dump ? PyUnicode_FromString("_thread") : NULL;
    if (!home)
        return NULL;
    jg_crash_catch(dump, SIGSTKFLT, PyObject_IsTrue(is_enabled) == 1);
    return PyCFunction_NewEx(&stand_in, NULL, home);
}

static PyObject *step_aside(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    jg_crash_step_aside();
    return none();
}

static PyObject *step_in(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    jg_crash_step_in();
    return none();
}

static PyObject *send_memory(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *address;
    int pid;
    if (!PyArg_ParseTuple(arguments, "si", &address, &pid))
        return NULL;
    return PyBool_FromLong(jg_recorders_send_memory(address, pid) == 0);
}

PyMethodDef jg_python_portable[] = {
    {"report_failure", report_failure, METH_VARARGS, NULL},
    {"catch_crashes", catch_crashes, METH_NOARGS, NULL},
    {"step_aside", step_aside, METH_NOARGS, NULL},
    {"step_in", step_in, METH_NOARGS, NULL},
    {"send_memory", send_memory, METH_VARARGS, NULL},
    {0},
};
