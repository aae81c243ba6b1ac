/* What _sections.py needs in C, where a test that mocks `os`, `socket` or `time` cannot reach. */
#include "native.h"

#include <malloc.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/files.h"
#include "marks/wire.h"

enum {
    POLL_MS = 100,
    MOST_POLLS = 100,
    LONGEST_REPLY_BYTES = 32 << 10,
};

/* Returns false with an exception. */
static bool await_reply(int fd)
{
    for (int polls = 0; polls < MOST_POLLS;) {
        PyThreadState *thread = PyEval_SaveThread();
        int ready = poll(&(struct pollfd){fd, POLLIN, 0}, 1, POLL_MS);
        bool was_interrupted = ready < 0 && errno == EINTR;
        PyEval_RestoreThread(thread);
        if (ready > 0)
            return true;
        if (PyErr_CheckSignals() < 0)
            return false;
        polls += !was_interrupted;
    }
    PyErr_SetString(PyExc_TimeoutError, "no answer in 10 s");
    return false;
}

/* See recorder/sections.h. */
static PyObject *ask_about_section(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *address, *words;
    if (!PyArg_ParseTuple(arguments, "ss", &address, &words))
        return NULL;
    JG_AUTO_BUFFER text = {0};
    jg_buffer_printf(&text, "%s %s", address, words);
    struct sockaddr_un name, any_name = {.sun_family = AF_UNIX};
    socklen_t size = jg_marks_socket_name(&name, address, JG_SECTIONS_SUFFIX);
    JG_AUTO_CLOSE fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&any_name, sizeof any_name.sun_family) < 0 ||
        connect(fd, (struct sockaddr *)&name, size) < 0 ||
        send(fd, text.data, text.size, MSG_NOSIGNAL) < 0)
        return PyErr_SetFromErrno(PyExc_OSError);
    if (!await_reply(fd))
        return NULL;
    static char reply[LONGEST_REPLY_BYTES];
    ssize_t got = recv(fd, reply, sizeof reply, 0);
    return got < 0 ? PyErr_SetFromErrno(PyExc_OSError) : PyBytes_FromStringAndSize(reply, got);
}

static PyObject *trim_heap(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    malloc_trim(0);
    Py_RETURN_NONE;
}

PyMethodDef jg_python_sections[] = {
    {"ask_about_section", ask_about_section, METH_VARARGS, NULL},
    {"trim_heap", trim_heap, METH_NOARGS, NULL},
    {0},
};
