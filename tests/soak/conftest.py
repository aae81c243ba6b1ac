import built_package  # noqa: F401
from isolation import empty_folder  # noqa: F401
