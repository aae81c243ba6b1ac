/* The module `jobgauge._native`, and its functions that reach recorders and the engine's tables. */
#include "native.h"

#include "base/gpu_variables.h"
#include "base/text.h"
#include "base/units.h"
#include "marks/gauges.h"
#include "marks/recorders.h"
#include "marks/region.h"
#include "recorder/alerts/rules.h"

static PyObject *gauge(PyObject *Py_UNUSED(module), PyObject *arguments, PyObject *keywords)
{
    static char *names[] = {"name", "value", NULL};
    PyObject *name;
    double value;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "Od:gauge", names, &name, &value))
        return NULL;
    JG_AUTO_OBJECT bytes = jg_name_bytes(name, "gauge");
    if (!bytes)
        return NULL;
    jg_gauge_publish(PyBytes_AsString(bytes), value);
    Py_RETURN_NONE;
}

static PyObject *is_recorded(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    return PyBool_FromLong(jg_recorders_exist());
}

static PyObject *join(PyObject *Py_UNUSED(module), PyObject *address)
{
    const char *text = PyUnicode_AsUTF8AndSize(address, NULL);
    if (!text)
        return NULL;
    if (jg_recorders_add(text) && jg_region_get())
        jg_region_offer();
    Py_RETURN_NONE;
}

static PyObject *leave(PyObject *Py_UNUSED(module), PyObject *address)
{
    const char *text = PyUnicode_AsUTF8AndSize(address, NULL);
    if (!text)
        return NULL;
    jg_recorders_remove(text);
    Py_RETURN_NONE;
}

static PyObject *open_phases(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    return jg_calls_path(jg_calls_find(NULL));
}

static PyObject *publish_allocator(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *framework, *device, *uuid;
    long long given[JG_FIGURES];
    if (!PyArg_ParseTuple(arguments, "sssLLLLLLL", &framework, &device, &uuid, &given[0], &given[1],
                          &given[2], &given[3], &given[4], &given[5], &given[6]))
        return NULL;
    struct jg_allocator_identity identity = {0};
    jg_text_copy(identity.framework, sizeof identity.framework, framework);
    jg_text_copy(identity.device, sizeof identity.device, device);
    jg_text_copy(identity.uuid, sizeof identity.uuid, uuid);
    int64_t figures[JG_FIGURES];
    for (int i = 0; i < JG_FIGURES; i++)
        figures[i] = given[i];
    jg_allocator_publish(&identity, figures);
    Py_RETURN_NONE;
}

static PyObject *send_event(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *address, *name, *text;
    if (!PyArg_ParseTuple(arguments, "sss", &address, &name, &text))
        return NULL;
    if (strlen(text) > JG_EVENT_TEXT_BYTES)
        return PyErr_Format(PyExc_ValueError, "an event holds %d bytes at most, not %zu",
                            JG_EVENT_TEXT_BYTES, strlen(text));
    char cut[JG_GAUGE_NAME_BYTES];
    jg_marks_copy_name(cut, sizeof cut, name);
    return PyBool_FromLong(
        jg_recorders_send_to(address, JG_MARK_EVENT, 0, (const char *[]){cut, text, NULL}) == 0);
}

static PyObject *format_size(PyObject *Py_UNUSED(module), PyObject *size)
{
    double bytes = PyFloat_AsDouble(size);
    return PyErr_Occurred() ? NULL : PyUnicode_FromString(jg_format_size(bytes).text);
}

static PyObject *format_duration(PyObject *Py_UNUSED(module), PyObject *duration)
{
    double seconds = PyFloat_AsDouble(duration);
    return PyErr_Occurred() ? NULL : PyUnicode_FromString(jg_format_duration(seconds).text);
}

static PyObject *parse_size(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *text;
    int64_t bytes;
    struct jg_error error;
    if (!PyArg_ParseTuple(arguments, "s", &text))
        return NULL;
    return jg_parse_size(text, &bytes, &error) < 0
               ? PyErr_Format(PyExc_ValueError, "%s", error.text)
               : PyLong_FromLongLong(bytes);
}

static PyObject *is_gpu_variable(PyObject *Py_UNUSED(module), PyObject *name)
{
    const char *text = PyBytes_AsString(name), *const *known = jg_gpu_variables;
    while (text && *known && strcmp(*known, text) != 0)
        known++;
    return text ? PyBool_FromLong(*known != NULL) : NULL;
}

static PyObject *default_threshold(PyObject *Py_UNUSED(module), PyObject *alert)
{
    for (int i = 0; i < JG_RULES && PyUnicode_Check(alert); i++) {
        if (PyUnicode_CompareWithASCIIString(alert, jg_rules[i].name) == 0)
            return PyFloat_FromDouble(jg_rules[i].threshold);
    }
    return PyErr_Format(PyExc_ValueError, "there is no alert %R", alert);
}

static PyMethodDef functions[] = {
    {"gauge", (PyCFunction)(void (*)(void))gauge, METH_VARARGS | METH_KEYWORDS,
     "gauge(name, value)\n--\n\nSets a named level, such as a loss. Without a recorder it does "
     "nothing."},
    {"is_recorded", is_recorded, METH_NOARGS, NULL},
    {"join", join, METH_O, NULL},
    {"leave", leave, METH_O, NULL},
    {"measured", jg_python_measured, METH_VARARGS, NULL},
    {"set_gpu_probe", jg_python_set_gpu_probe, METH_O, NULL},
    {"count_calls", jg_python_count_calls, METH_NOARGS, NULL},
    {"open_phases", open_phases, METH_NOARGS, NULL},
    {"publish_allocator", publish_allocator, METH_VARARGS, NULL},
    {"send_event", send_event, METH_VARARGS, NULL},
    {"format_size", format_size, METH_O, NULL},
    {"format_duration", format_duration, METH_O, NULL},
    {"parse_size", parse_size, METH_VARARGS, NULL},
    {"is_gpu_variable", is_gpu_variable, METH_O, NULL},
    {"default_threshold", default_threshold, METH_O, NULL},
    {0},
};

PyMODINIT_FUNC PyInit__native(void);
PyMODINIT_FUNC PyInit__native(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "jobgauge._native",
                                     .m_size = -1, .m_methods = functions};
    JG_AUTO_OBJECT module = PyModule_Create(&definition);
    JG_AUTO_OBJECT phase = module && jg_calls_prepare() ? jg_phase_type() : NULL;
    JG_AUTO_OBJECT observed = phase ? jg_observed_type() : NULL;
    if (!observed || PyModule_AddObjectRef(module, "phase", phase) < 0 ||
        PyModule_AddObjectRef(module, "observed", observed) < 0 ||
        PyModule_AddFunctions(module, jg_python_following) < 0 ||
        PyModule_AddFunctions(module, jg_python_reading) < 0 ||
        PyModule_AddFunctions(module, jg_python_secrets) < 0 ||
        PyModule_AddFunctions(module, jg_python_sections) < 0 ||
        PyModule_AddFunctions(module, jg_python_portable) < 0 ||
        PyModule_AddStringConstant(module, "VERSION", JG_VERSION) < 0)
        return NULL;
    return Py_NewRef(module);
}
