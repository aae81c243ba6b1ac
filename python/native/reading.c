/* Reads stored recordings, through the same code as `report` and `export`. */
#include "native.h"

#include "recording/place.h"
#include "views/export/samples.h"
#include "views/page/save.h"
#include "views/report.h"

static PyObject *fail_with(const struct jg_error *error)
{
    JG_AUTO_OBJECT text = PyUnicode_DecodeFSDefault(error->text);
    JG_AUTO_OBJECT details = text ? Py_BuildValue("iO", error->code, text) : NULL;
    if (details)
        PyErr_SetObject(error->code == EINVAL ? PyExc_ValueError : PyExc_OSError,
                        error->code == EINVAL ? text : details);
    return NULL;
}

/* Takes paths parted by NULs, or None for the usual folder. Returns the view, or saves it if a
 * file's name follows. */
static PyObject *view(jg_report *report, PyObject *arguments, const char *format)
{
    char *text;
    Py_ssize_t size;
    const char *file = NULL;
    if (!PyArg_ParseTuple(arguments, format, &text, &size, &file))
        return NULL;
    const struct jg_buffer names = {.data = text, .size = (size_t)size + 1};
    JG_AUTO_BUFFER paths = {0};
    JG_EACH_STRING (path, &names)
        jg_buffer_add(&paths, &path, sizeof path);
    if (!text)
        jg_buffer_add(&paths, &text, sizeof text);
    JG_AUTO_BUFFER out = {0};
    struct jg_error error;
    PyThreadState *thread = PyEval_SaveThread();
    int status =
        report(&out, JG_ITEMS(&paths, const char *), JG_ITEM_COUNT(&paths, const char *), &error);
    if (status == 0 && file)
        status = jg_page_save(file, &out, &error);
    PyEval_RestoreThread(thread);
    if (status < 0)
        return fail_with(&error);
    return file ? Py_NewRef(Py_None)
                : PyUnicode_DecodeUTF8(jg_buffer_text(&out), (Py_ssize_t)out.size, "replace");
}

static PyObject *summarise(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    return view(jg_report_json, arguments, "z#");
}

static PyObject *report_text(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    return view(jg_report_text, arguments, "y#");
}

static PyObject *page(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    return view(jg_report_page, arguments, "y#");
}

static PyObject *save_page(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    return view(jg_report_page, arguments, "y#y");
}

static PyObject *recording_folder(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    return PyUnicode_DecodeFSDefault(jg_recording_folder());
}

static PyObject *export_lines(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *path;
    struct jg_export export = {.format = JG_JSON_LINES};
    if (!PyArg_ParseTuple(arguments, "yi", &path, &export.fd))
        return NULL;
    struct jg_error error;
    PyThreadState *thread = PyEval_SaveThread();
    int status = jg_export_file(&export, path, &(struct jg_damage){0}, &error);
    PyEval_RestoreThread(thread);
    return status < 0 ? fail_with(&error) : Py_NewRef(Py_None);
}

PyMethodDef jg_python_reading[] = {
    {"summarise", summarise, METH_VARARGS, NULL},
    {"report_text", report_text, METH_VARARGS, NULL},
    {"page", page, METH_VARARGS, NULL},
    {"save_page", save_page, METH_VARARGS, NULL},
    {"recording_folder", recording_folder, METH_NOARGS, NULL},
    {"export", export_lines, METH_VARARGS, NULL},
    {0},
};
