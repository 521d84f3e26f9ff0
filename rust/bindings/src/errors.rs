//! The engine's errors as Python's, which python/tokenwerk/_errors.py defines.

use std::io;

use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyOSError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use tokenwerk::{Error, IoError, Message, Part, Place};

use crate::objects::{self, Made, Object};

static MODULE: PyOnceLock<Py<PyModule>> = PyOnceLock::new();

/// Called at import, so that raising an error never has to import anything.
pub fn find_classes(py: Python) -> PyResult<()> {
    MODULE.get_or_try_init(py, || py.import("tokenwerk._errors").map(Bound::unbind)).map(drop)
}

/// The exception to raise for an error of the engine's.
#[cold]
pub fn error(error: Error) -> PyErr {
    match error {
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        Error::OutOfMemory => PyMemoryError::new_err("out of memory; give the process more, or give less to one call"),
        // A daemon thread that outlives the interpreter has nobody to tell.
        _ => Python::try_attach(|py| exception(py, error).map_or_else(|failure| failure, PyErr::from_value))
            .unwrap_or_else(|| PyKeyboardInterrupt::new_err(())),
    }
}

/// An `ArgumentError`.
#[cold]
pub fn wrong_value(message: Message) -> PyErr {
    error(Error::Argument(message))
}

/// An `ArgumentTypeError`.
#[cold]
pub fn wrong_type(message: Message) -> PyErr {
    error(Error::WrongType(message))
}

/// The name of the object's type, for a message.
pub fn type_name(object: &Bound<PyAny>) -> String {
    object.get_type().name().map(|name| name.to_string()).unwrap_or_default()
}

/// The error as a value, for a caller that may go on.
pub fn exception(py: Python<'_>, error: Error) -> Made<'_> {
    match error {
        Error::Argument(message) => new(py, "ArgumentError", &message),
        Error::WrongType(message) => new(py, "ArgumentTypeError", &message),
        Error::Template(message) => new(py, "TemplateError", &message),
        Error::Invalid(message) => new(py, "InputError", &message),
        Error::Unsupported { setting, message } => {
            let exception = new(py, "UnsupportedError", &message)?;
            exception.setattr("setting", setting.as_deref()).map(|()| exception)
        }
        Error::Limit { limit, amount, ref message } | Error::TemplateLimit { limit, amount, ref message } => {
            let kind = if matches!(error, Error::Limit { .. }) { "LimitError" } else { "TemplateLimitError" };
            let exception = new(py, kind, message)?;
            exception.setattr("limit", limit).and(exception.setattr("amount", amount)).map(|()| exception)
        }
        Error::Disallowed(token) => objects::call(&class(py, "SpecialTokenError")?, (token.as_str(),)),
        Error::UnassignedId(id) => objects::call(&class(py, "UnknownIdError")?, (id,)),
        Error::InFile(place, cause) => in_file(exception(py, *cause)?, &place),
        Error::Io(IoError(error)) => Ok(os_error(&error).into_value(py).into_bound(py).into_any()),
        Error::Interrupted | Error::OutOfMemory => Err(self::error(error)),
        _ => new(py, "InputError", &error.to_string().into()),
    }
}

fn class<'py>(py: Python<'py>, name: &str) -> Made<'py> {
    MODULE.get(py).expect("it was found at import").bind(py).getattr(name)
}

fn new<'py>(py: Python<'py>, kind: &str, message: &Message) -> Made<'py> {
    let parts = message.parts().iter().map(|part| match part {
        Part::Text(text) => text.as_str().object(py),
        Part::Keyword(name) => objects::call(&class(py, "Keyword")?, (*name,)),
    });
    objects::call(&class(py, kind)?, objects::list(py, parts)?.to_tuple())
}

/// An exception that the caller's own stream raised, such as `KeyboardInterrupt`, stays as it is.
fn in_file<'py>(exception: Bound<'py, PyAny>, Place { path, record }: &Place) -> Made<'py> {
    let (py, (unit, number)) = (exception.py(), record.unzip());
    let path = path.as_os_str().into_pyobject(py)?;
    if exception.is_instance(&class(py, "Error")?)? {
        objects::call(&exception.getattr("at")?, (path, number, unit.unwrap_or("line")))?;
    } else if exception.is_instance_of::<PyOSError>() {
        exception.setattr("filename", path)?;
    }
    Ok(exception)
}

/// PyO3's own conversion leaves `errno` unset, and callers tell a full disk by it.
pub fn os_error(error: &io::Error) -> PyErr {
    if let Some(raised) = error.get_ref().and_then(|inner| inner.downcast_ref::<PyErr>()) {
        return Python::attach(|py| raised.clone_ref(py));
    }
    let Some(code) = error.raw_os_error() else { return io::Error::new(error.kind(), error.to_string()).into() };
    let message = error.to_string().replace(&format!(" (os error {code})"), "");
    // The fourth argument is a Windows error code, from which Python derives `errno` there.
    PyOSError::new_err((code, message, None::<u8>, code))
}
