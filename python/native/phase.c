/* The class `jobgauge.phase`. One object may be open many times at once, in any threads. */
#include "native.h"

#include "marks/recorders.h"

struct phase {
    PyObject head;
    PyObject *name;                /* bytes */
    struct jg_python_call *latest; /* for an exit in another context than the entry's */
    Py_ssize_t open_count;
    bool is_function;
    char metadata[JG_METADATA_BYTES];
};

static bool read_metadata(struct phase *phase, PyObject *mapping, PyObject *keywords)
{
    if (mapping && mapping != Py_None && !PyDict_Check(mapping) &&
        !PyObject_HasAttrString(mapping, "items")) {
        PyErr_SetString(PyExc_TypeError, "the metadata of a phase must be a mapping");
        return false;
    }
    return (!mapping || mapping == Py_None || jg_metadata_add(phase->metadata, mapping)) &&
           (!keywords || jg_metadata_add(phase->metadata, keywords));
}

/* Takes an argument that was given by keyword out of the others. */
static PyObject *take_argument(PyObject *positional, PyObject *keywords, const char *key)
{
    PyObject *value =
        Py_XNewRef(positional || !keywords ? positional : PyDict_GetItemString(keywords, key));
    if (value && !positional)
        PyDict_DelItemString(keywords, key);
    return value;
}

static PyObject *new_phase(PyTypeObject *type, PyObject *arguments, PyObject *given_keywords)
{
    PyObject *first = NULL, *second = NULL;
    if (!PyArg_UnpackTuple(arguments, "phase", 0, 2, &first, &second))
        return NULL;
    JG_AUTO_OBJECT keywords = given_keywords ? PyDict_Copy(given_keywords) : NULL;
    JG_AUTO_OBJECT name = take_argument(first, keywords, "name");
    JG_AUTO_OBJECT mapping = take_argument(second, keywords, "metadata");
    if (!name || (!PyUnicode_Check(name) && PyCallable_Check(name)))
        return PyErr_Format(PyExc_TypeError,
                            "a phase needs a name: phase(\"load\"), also as a decorator");
    JG_AUTO_OBJECT name_bytes = jg_name_bytes(name, "phase");
    struct phase *phase = name_bytes ? PyObject_New(struct phase, type) : NULL;
    if (!phase)
        return NULL;
    phase->name = Py_NewRef(name_bytes);
    phase->latest = NULL;
    phase->open_count = 0;
    phase->is_function = false;
    phase->metadata[0] = '\0';
    JG_AUTO_OBJECT object = (PyObject *)phase;
    return read_metadata(phase, mapping, keywords) ? Py_NewRef(object) : NULL;
}

PyObject *jg_python_measured(PyObject *module, PyObject *arguments)
{
    PyObject *object = PyObject_CallMethod(module, "phase", "O", arguments);
    if (object)
        ((struct phase *)object)->is_function = true;
    return object;
}

static void free_phase(PyObject *object)
{
    struct phase *phase = (struct phase *)object;
    PyObject *type = (PyObject *)Py_TYPE(object);
    /* A later phase may get this address. */
    if (phase->latest)
        phase->latest->owner = NULL;
    Py_DECREF(phase->name);
    Py_XDECREF((PyObject *)phase->latest);
    PyObject_Free(object);
    Py_DECREF(type);
}

static PyObject *enter(PyObject *object, PyObject *Py_UNUSED(unused))
{
    struct phase *phase = (struct phase *)object;
    if (!jg_recorders_exist() && !phase->latest)
        return Py_NewRef(object);
    struct jg_python_call *call = jg_calls_begin(
        phase, phase->name, phase->metadata[0] ? phase->metadata : NULL, phase->is_function);
    if (!call) {
        PyErr_Clear();
        return Py_NewRef(object);
    }
    JG_AUTO_OBJECT earlier = (PyObject *)phase->latest;
    (void)earlier;
    phase->latest = call;
    phase->open_count++;
    return Py_NewRef(object);
}

static PyObject *call_helper(const char *module_name, const char *function, PyObject *arguments)
{
    JG_AUTO_OBJECT owned = arguments;
    JG_AUTO_OBJECT module = owned ? PyImport_ImportModule(module_name) : NULL;
    JG_AUTO_OBJECT helper = module ? PyObject_GetAttrString(module, function) : NULL;
    return helper ? PyObject_CallObject(helper, owned) : NULL;
}

static PyObject *leave(PyObject *object, PyObject *const *arguments, Py_ssize_t count)
{
    struct phase *phase = (struct phase *)object;
    bool is_in_doubt = phase->latest && (phase->open_count != 1 || !phase->latest->is_open);
    struct jg_python_call *call = is_in_doubt ? jg_calls_find(phase) : NULL;
    call = call ? call : phase->latest;
    if (!call || !call->is_open)
        Py_RETURN_NONE;
    phase->open_count--;
    bool has_failed = count == 3 && arguments[1] != Py_None;
    JG_AUTO_OBJECT path = has_failed ? jg_calls_path(call) : NULL;
    jg_calls_end(call);
    if (path)
        Py_XDECREF(call_helper("jobgauge._unwinding", "on_phase_exit",
                               Py_BuildValue("OOON", arguments[1], arguments[2], path,
                                             jg_python_count_calls(NULL, NULL))));
    if (has_failed && PyErr_ExceptionMatches(PyExc_KeyboardInterrupt))
        return NULL;
    PyErr_Clear();
    Py_RETURN_NONE;
}

static PyObject *decorate(PyObject *object, PyObject *arguments, PyObject *keywords)
{
    static char *names[] = {"", NULL};
    PyObject *function;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O:phase", names, &function))
        return NULL;
    return call_helper("jobgauge._decorating", "decorate", PyTuple_Pack(2, object, function));
}

/* A decorated function takes its phase along when cloudpickle sends it to a worker. */
static PyObject *reduce(PyObject *object, PyObject *Py_UNUSED(unused))
{
    const struct phase *phase = (struct phase *)object;
    return Py_BuildValue("O(s)(yi)", Py_TYPE(object), PyBytes_AsString(phase->name),
                         phase->metadata, phase->is_function);
}

static PyObject *set_state(PyObject *object, PyObject *state)
{
    const char *metadata;
    int is_function;
    if (!PyArg_ParseTuple(state, "yp", &metadata, &is_function))
        return NULL;
    ((struct phase *)object)->is_function = is_function;
    jg_marks_copy_name(((struct phase *)object)->metadata, JG_METADATA_BYTES, metadata);
    Py_RETURN_NONE;
}

static PyObject *get_name(PyObject *object, void *Py_UNUSED(unused))
{
    return PyUnicode_FromString(PyBytes_AsString(((struct phase *)object)->name));
}

PyObject *jg_phase_type(void)
{
    static PyMethodDef methods[] = {
        {"__enter__", enter, METH_NOARGS, NULL},
        {"__exit__", (PyCFunction)(void (*)(void))leave, METH_FASTCALL, NULL},
        {"__reduce__", reduce, METH_NOARGS, NULL},
        {"__setstate__", set_state, METH_O, NULL},
        {0},
    };
    static PyGetSetDef properties[] = {{"name", get_name, NULL, NULL, NULL}, {0}};
    static PyType_Slot slots[] = {
        {Py_tp_doc,
         "phase(name, metadata=None, **more)\n--\n\n"
         "A named part of the job, as a context manager or a decorator.\n\n"
         "Phases nest in each thread and asyncio task. Without a recorder they do nothing."},
        {Py_tp_new, (void *)new_phase},
        {Py_tp_dealloc, (void *)free_phase},
        {Py_tp_call, (void *)decorate},
        {Py_tp_methods, methods},
        {Py_tp_getset, properties},
        {0},
    };
    static PyType_Spec spec = {"jobgauge.phase", sizeof(struct phase), 0, Py_TPFLAGS_DEFAULT,
                               slots};
    return PyType_FromSpec(&spec);
}
