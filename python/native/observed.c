/* The class `observed`, which tells an observer of each call of a function.
 * A wrapper in Python would have a frame, and so change the job's tracebacks and the lines that its
 * warnings name. */
#include "native.h"

struct observed {
    PyObject head;
    PyObject *function, *before;
};

static PyObject *method_type;

static PyObject *new_observed(PyTypeObject *type, PyObject *arguments,
                              PyObject *Py_UNUSED(keywords))
{
    PyObject *function, *before;
    if (!PyArg_UnpackTuple(arguments, "observed", 2, 2, &function, &before))
        return NULL;
    if (!method_type) {
        JG_AUTO_OBJECT types = PyImport_ImportModule("types");
        method_type = types ? PyObject_GetAttrString(types, "MethodType") : NULL;
    }
    struct observed *observed = method_type ? PyObject_New(struct observed, type) : NULL;
    if (observed) {
        observed->function = Py_NewRef(function);
        observed->before = Py_NewRef(before);
    }
    return (PyObject *)observed;
}

static void free_observed(PyObject *object)
{
    PyObject *type = (PyObject *)Py_TYPE(object);
    Py_DECREF(((struct observed *)object)->function);
    Py_DECREF(((struct observed *)object)->before);
    PyObject_Free(object);
    Py_DECREF(type);
}

/* An observer raises these in a framework whose internals differ, or without memory. Any other
 * exception may come from a signal handler of the job's, and must reach the job. */
static bool clear_observer_error(void)
{
    PyObject *const kinds[] = {PyExc_AttributeError, PyExc_TypeError, PyExc_ValueError,
                               PyExc_LookupError, PyExc_MemoryError};
    for (size_t i = 0; i < sizeof kinds / sizeof(PyObject *); i++) {
        if (PyErr_ExceptionMatches(kinds[i])) {
            PyErr_Clear();
            return true;
        }
    }
    return false;
}

static bool call_after(PyObject *after, PyObject *error)
{
    JG_AUTO_OBJECT answer = PyObject_CallFunctionObjArgs(after, error, NULL);
    return answer || clear_observer_error();
}

static void call_after_failure(PyObject *after)
{
    JG_AUTO_OBJECT kind = NULL;
    JG_AUTO_OBJECT error = NULL;
    JG_AUTO_OBJECT traceback = NULL;
    PyErr_Fetch(&kind, &error, &traceback);
    PyErr_NormalizeException(&kind, &error, &traceback);
    if (traceback)
        PyException_SetTraceback(error, traceback);
    if (call_after(after, error))
        PyErr_Restore(Py_NewRef(kind), Py_NewRef(error), Py_XNewRef(traceback));
}

static PyObject *call(PyObject *object, PyObject *arguments, PyObject *keywords)
{
    const struct observed *observed = (struct observed *)object;
    JG_AUTO_OBJECT after = PyObject_Call(observed->before, arguments, keywords);
    if (!after && !clear_observer_error())
        return NULL;
    JG_AUTO_OBJECT result = PyObject_Call(observed->function, arguments, keywords);
    if (!after || after == Py_None)
        return Py_XNewRef(result);
    if (result)
        return call_after(after, Py_None) ? Py_NewRef(result) : NULL;
    call_after_failure(after);
    return NULL;
}

static PyObject *bind_to(PyObject *object, PyObject *instance, PyObject *Py_UNUSED(type))
{
    if (!instance || instance == Py_None)
        return Py_NewRef(object);
    return PyObject_CallFunctionObjArgs(method_type, object, instance, NULL);
}

/* To `inspect` it is the function, since libraries read the signatures and source of methods. */
static PyObject *get_attribute(PyObject *object, PyObject *name)
{
    static const char *const own[] = {"__call__", "__get__", "__reduce__", "__reduce_ex__"};
    PyObject *function = ((struct observed *)object)->function;
    for (size_t i = 0; i < sizeof own / sizeof *own; i++) {
        if (PyUnicode_CompareWithASCIIString(name, own[i]) == 0)
            return PyObject_GenericGetAttr(object, name);
    }
    if (PyUnicode_CompareWithASCIIString(name, "__wrapped__") == 0)
        return Py_NewRef(function);
    return PyObject_GetAttr(function, name);
}

static int set_attribute(PyObject *object, PyObject *name, PyObject *value)
{
    return PyObject_SetAttr(((struct observed *)object)->function, name, value);
}

/* By name, as a function is, so that the pickle loads without jobgauge. */
static PyObject *reduce(PyObject *object, PyObject *Py_UNUSED(unused))
{
    return PyObject_GetAttrString(object, "__qualname__");
}

PyObject *jg_observed_type(void)
{
    static PyMethodDef methods[] = {{"__reduce__", reduce, METH_NOARGS, NULL}, {0}};
    static PyType_Slot slots[] = {
        {Py_tp_doc,
         "observed(function, before, /)\n--\n\n"
         "The function, but each call first calls `before` with the same arguments. That may\n"
         "return a function, which is called afterwards with the call's exception or None."},
        {Py_tp_new, (void *)new_observed},
        {Py_tp_dealloc, (void *)free_observed},
        {Py_tp_call, (void *)call},
        {Py_tp_descr_get, (void *)bind_to},
        {Py_tp_getattro, (void *)get_attribute},
        {Py_tp_setattro, (void *)set_attribute},
        {Py_tp_methods, methods},
        {0},
    };
    static PyType_Spec spec = {"jobgauge._native.observed", sizeof(struct observed), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_METHOD_DESCRIPTOR, slots};
    return PyType_FromSpec(&spec);
}
