/* What `jobgauge._log_to` needs of the engine, above all to follow a recording as it grows. */
#include "native.h"

#include "base/clock.h"
#include "base/units.h"
#include "recording/records.h"
#include "views/export/windows.h"

static void free_windows(PyObject *capsule)
{
    jg_windows_free(PyCapsule_GetPointer(capsule, "windows"));
}

static PyObject *new_windows(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    struct jg_windows *windows = jg_windows_new();
    return windows ? PyCapsule_New(windows, "windows", free_windows) : PyErr_NoMemory();
}

static PyObject *feed_windows(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *capsule;
    const char *bytes;
    Py_ssize_t size;
    int ends_window;
    if (!PyArg_ParseTuple(arguments, "Oy#p", &capsule, &bytes, &size, &ends_window))
        return NULL;
    struct jg_windows *windows = PyCapsule_GetPointer(capsule, "windows");
    if (!windows)
        return NULL;
    JG_AUTO_BUFFER lines = {0};
    struct jg_error error;
    PyThreadState *thread = PyEval_SaveThread();
    int status = jg_windows_feed(windows, bytes, (size_t)size, ends_window, &lines, &error);
    PyEval_RestoreThread(thread);
    if (status < 0)
        return PyErr_Format(PyExc_ValueError, "%s", error.text);
    if (lines.failed)
        return PyErr_NoMemory();
    return Py_BuildValue("y#d", jg_buffer_text(&lines), (Py_ssize_t)lines.size,
                         jg_seconds(jg_windows_latest_us(windows)));
}

static PyObject *end_record(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    double seconds;
    int has_failed;
    if (!PyArg_ParseTuple(arguments, "dp", &seconds, &has_failed))
        return NULL;
    struct jg_end end;
    jg_fields_reset(jg_end_fields, &end);
    end.time_us = (int64_t)(seconds * JG_SECOND);
    end.detached = 1;
    end.block_failed = has_failed;
    JG_AUTO_BUFFER payload = {0};
    JG_AUTO_BUFFER record = {0};
    jg_fields_put(&payload, jg_end_fields, &end);
    jg_put_record(&record, JG_RECORD_END, &payload);
    return record.failed ? PyErr_NoMemory()
                         : PyBytes_FromStringAndSize(record.data, (Py_ssize_t)record.size);
}

static PyObject *parse_seconds(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *text;
    int64_t microseconds;
    struct jg_error error;
    if (!PyArg_ParseTuple(arguments, "s", &text))
        return NULL;
    return jg_parse_duration(text, &microseconds, &error) < 0
               ? PyErr_Format(PyExc_ValueError, "%s", error.text)
               : PyFloat_FromDouble(jg_seconds(microseconds));
}

PyMethodDef jg_python_following[] = {
    {"new_windows", new_windows, METH_NOARGS, NULL},
    {"feed_windows", feed_windows, METH_VARARGS, NULL},
    {"end_record", end_record, METH_VARARGS, NULL},
    {"parse_seconds", parse_seconds, METH_VARARGS, NULL},
    {0},
};
